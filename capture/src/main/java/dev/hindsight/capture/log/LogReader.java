package dev.hindsight.capture.log;

import dev.hindsight.capture.jdbc.Jdbc;
import dev.hindsight.capture.model.LogFact;
import dev.hindsight.capture.model.LogState;
import dev.hindsight.capture.spi.Dialect;
import dev.hindsight.capture.spi.LogTables;
import dev.hindsight.store.LogPosition;
import dev.hindsight.store.Scratch;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Reads the log: all of it from its tables, or through the views what the user was granted.
 * Thread-safe.
 */
final class LogReader {
  /** Without a LIMIT of its own, a query may get one from the application's session settings. */
  static final int ALL = Integer.MAX_VALUE;

  private final Dialect dialect;
  private final Scratch scratch;
  private final String prefix;
  private final LogState empty;

  /** The head that was read last, so that only newer facts are fetched. */
  private volatile @Nullable Head known;

  private LogReader(Dialect dialect, Scratch scratch, String prefix, LogState empty) {
    this.dialect = dialect;
    this.scratch = scratch;
    this.prefix = prefix;
    this.empty = empty;
  }

  static LogReader ofTables(Dialect dialect, Scratch scratch) {
    return new LogReader(dialect, scratch, "log_", LogState.EMPTY);
  }

  static LogReader ofViews(Dialect dialect, Scratch scratch) {
    return new LogReader(dialect, scratch, "granted_", LogState.EMPTY_PARTIAL);
  }

  LogTables sql() {
    return dialect.log();
  }

  /** The qualified name of {@code head}, {@code tables}, {@code parts} or {@code facts}. */
  String table(String name) {
    return dialect.log().table(prefix + name);
  }

  /** What ends a query after so many rows. */
  String limit(int rows) {
    return dialect.log().limit(rows);
  }

  Scratch scratch() {
    return scratch;
  }

  int pieceBytes() {
    return dialect.traits().pieceBytes();
  }

  Head head(Connection connection, boolean lock) throws SQLException {
    Head bare =
        Jdbc.first(
                connection,
                "SELECT block, block_id, lsn, last_lsn, facts, link, expiry, trusted_time, doubted_time FROM "
                    + table("head")
                    + " WHERE id = 1"
                    + (lock ? dialect.traits().forUpdate() : ""),
                row ->
                    new Head(
                        new LogPosition(row.getLong(1), row.getLong(2), row.getLong(3)),
                        row.getLong(4),
                        new FactLink(row.getLong(5), row.getString(6)),
                        row.getLong(7),
                        new TrustedTime(row.getLong(8), row.getLong(9)),
                        empty))
            .orElseThrow(
                () ->
                    new SQLException(
                        "The row in "
                            + table("head")
                            + " has been deleted. Restore it from a backup.",
                        DamagedLogException.SQL_STATE));
    Head head =
        new Head(
            bare.position(),
            bare.lastLsn(),
            bare.facts(),
            bare.expiry(),
            bare.time(),
            stateAt(connection, bare));
    known = head;
    return head;
  }

  /**
   * Notes a head that this process has written. If it is rolled back, its hashes will not match.
   */
  void remember(Head head) {
    known = head;
  }

  private LogState stateAt(Connection connection, Head head) throws SQLException {
    Head last = known;
    if (last != null && last.hasStateOf(head)) {
      return last.state();
    }
    // A grant or a revoke changes which of the old facts a view shows.
    LogState state =
        last == null || empty.isPartial() ? null : withNewFacts(connection, last, head);
    if (last != null && state != null && last.expiry() == head.expiry()) {
      return state;
    }
    if (state == null) {
      state = empty.with(parse(stateFacts(connection, 0, head)));
    }
    return state.withExpired(
        tables(connection, "floor_lsn > 0").stream()
            .collect(Collectors.toMap(TableLog::table, TableLog::expired)));
  }

  /** Null if the head does not follow from the last one, as after a restore. */
  private @Nullable LogState withNewFacts(Connection connection, Head last, Head head)
      throws SQLException {
    if (last.facts().equals(head.facts())) {
      return last.state();
    }
    List<StoredFact> facts = stateFacts(connection, last.facts().number(), head);
    return !facts.isEmpty() && facts.get(0).link().equals(last.facts())
        ? last.state().with(parse(facts.subList(1, facts.size())))
        : null;
  }

  /** The fact with the first number, whatever its kind, and the state's facts after it. */
  private List<StoredFact> stateFacts(Connection connection, long first, Head head)
      throws SQLException {
    return facts(
        connection,
        "fact >= ? AND fact <= ? AND (fact = ? OR kind IN (" + StoredFact.STATE_KINDS + "))",
        first,
        head.facts().number(),
        first);
  }

  private static List<LogFact> parse(List<StoredFact> stored) throws SQLException {
    List<LogFact> facts = new ArrayList<>();
    for (StoredFact fact : stored) {
      facts.add(fact.fact());
    }
    return facts;
  }

  List<StoredFact> facts(Connection connection, String condition, Object... values)
      throws SQLException {
    return facts(connection, ALL, condition, values);
  }

  /** The first facts that meet the condition, in order. */
  List<StoredFact> facts(Connection connection, int limit, String condition, Object... values)
      throws SQLException {
    return Jdbc.query(
        connection,
        "SELECT "
            + StoredFact.COLUMNS
            + " FROM "
            + table("facts")
            + " WHERE "
            + condition
            + " ORDER BY fact"
            + limit(limit),
        StoredFact::read,
        values);
  }

  List<TableLog> tables(Connection connection, String condition, Object... values)
      throws SQLException {
    return tables(connection, ALL, condition, values);
  }

  /** The first tables that meet the condition, in the order of their ids. */
  List<TableLog> tables(Connection connection, int limit, String condition, Object... values)
      throws SQLException {
    return Jdbc.query(
        connection,
        "SELECT table_id, "
            + String.join(", ", TableLog.COLUMNS)
            + " FROM "
            + table("tables")
            + " WHERE "
            + condition
            + " ORDER BY table_id"
            + limit(limit),
        TableLog::read,
        values);
  }

  List<TableLog> tables(Connection connection) throws SQLException {
    return tables(connection, "table_id > 0");
  }

  /** Whether the log that has this head is known to have come through the position. */
  boolean passedThrough(Connection connection, Head head, LogPosition position)
      throws SQLException {
    if (position.block() == 0 || position.block() >= head.position().block()) {
      return position.block() == 0 || position.isAt(head.position());
    }
    return Jdbc.query(
            connection,
            "SELECT block, block_id, previous_id FROM "
                + table("parts")
                + " WHERE block >= ? AND block <= ? ORDER BY block"
                + limit(1),
            row -> row.getLong(row.getLong(1) == position.block() ? 2 : 3),
            position.block(),
            position.block() + 1)
        .contains(position.id());
  }
}
