package dev.hindsight.capture.log;

import static java.util.Objects.requireNonNull;

import dev.hindsight.capture.jdbc.Jdbc;
import dev.hindsight.capture.model.HistoryEvent;
import dev.hindsight.capture.model.LogFact;
import dev.hindsight.capture.model.LogState;
import dev.hindsight.store.LogPosition;
import dev.hindsight.store.Scratch;
import dev.hindsight.store.codec.Pieces;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One transaction that changes the log. It holds the head's lock, so any process may run one, and a
 * crash undoes it. What it is told is gathered, and written with few statements.
 */
final class LogUpdate {
  private static final int TABLES_PER_STATEMENT = 100;

  private final Connection connection;
  private final LogReader log;
  private final Head start;
  private final RowInserter parts;
  private final RowInserter facts;
  private final Map<Integer, TableLog> storedTables = new HashMap<>();
  private final Map<Integer, TableLog> tables = new TreeMap<>();
  private LogPosition position;
  private long lastLsn;
  private FactLink lastFact;
  private TrustedTime time;
  private LogState state;
  private long expiry;

  /** Takes the lock, in a transaction that sees the latest commits. */
  LogUpdate(Connection connection, LogReader log) throws SQLException {
    this.connection = connection;
    this.log = log;
    this.start = log.head(connection, true);
    this.parts =
        new RowInserter(
            connection, log.sql(), log.table("parts"), Part.COLUMNS + ", piece, payload");
    this.facts = new RowInserter(connection, log.sql(), log.table("facts"), StoredFact.COLUMNS);
    this.position = start.position();
    this.lastLsn = start.lastLsn();
    this.lastFact = start.facts();
    this.time = start.time();
    this.state = start.state();
    this.expiry = start.expiry();
  }

  Connection connection() {
    return connection;
  }

  Scratch scratch() {
    return log.scratch();
  }

  /** The head as it will be. Its state does not know yet what this update has expired. */
  Head head() {
    return new Head(position, lastLsn, lastFact, expiry, time, state);
  }

  /** The head as it was when the lock was taken. */
  Head start() {
    return start;
  }

  LogState state() {
    return state;
  }

  LogPosition position() {
    return position;
  }

  void moveTo(LogPosition end) {
    position = end;
    useLsn(end.lsn());
  }

  void believe(TrustedTime newTime) {
    time = newTime;
  }

  /** The LSN for something that happened at this time. It stays free until {@link #useLsn}. */
  long nextLsn(long micros, long now) throws SQLException {
    // A time from the future would hold for every later transaction too.
    long past = Math.min(micros, now);
    Optional<LogFact.Era> era = state.clock().eraFor(lastLsn, past, now);
    if (era.isPresent() && !time.isAheadOf(now)) {
      record(era.get());
      useLsn(era.get().lsn());
    }
    return state.clock().next(lastLsn, past);
  }

  void useLsn(long lsn) {
    lastLsn = Math.max(lastLsn, lsn);
  }

  void record(LogFact fact) throws SQLException {
    StoredFact stored = StoredFact.after(lastFact, fact);
    facts.add(stored.values());
    lastFact = stored.link();
    state = fact instanceof LogFact.OfState ? state.with(List.of(fact)) : state;
  }

  /**
   * Records an event under the next free LSN. One of the present time would push back the times of
   * commits that still wait.
   */
  void record(int table, @Nullable String user, HistoryEvent event, long now) throws SQLException {
    record(new LogFact.Event(table, ++lastLsn, now, user, event));
  }

  /** Has every store refill what it took from the table's parts between two blocks. */
  void startEpoch(int table, long firstBlock, long lastBlock) throws SQLException {
    record(
        new LogFact.Epoch(
            table, firstBlock, lastBlock, ThreadLocalRandom.current().nextLong(1, Long.MAX_VALUE)));
  }

  /** Reads the rows of these tables together, ahead of {@link #table}. */
  void load(Collection<Integer> ids) throws SQLException {
    for (List<Integer> some : groups(ids.stream().filter(id -> !tables.containsKey(id)).toList())) {
      log.tables(connection, "table_id IN (" + RowInserter.marks(some.size()) + ")", some.toArray())
          .forEach(table -> storedTables.put(table.table(), table));
      some.forEach(id -> tables.put(id, storedTables.getOrDefault(id, TableLog.empty(id))));
    }
  }

  TableLog table(int id) throws SQLException {
    if (!tables.containsKey(id)) {
      load(List.of(id));
    }
    return requireNonNull(tables.get(id));
  }

  void put(TableLog table) throws SQLException {
    if (!table(table.table()).expired().equals(table.expired())) {
      expiry = ThreadLocalRandom.current().nextLong();
    }
    tables.put(table.table(), table);
  }

  void insert(Part part, Payload payload) throws SQLException {
    Pieces pieces = new Pieces(List.of(payload.stored()), log.pieceBytes());
    for (int piece = 0; pieces.hasNext(); piece++) {
      parts.add(part.values(piece, pieces.next()));
    }
  }

  /** Puts a part in the place of one that had this payload; the table's chain stays as it is. */
  void replace(Payload.Summary old, Part part, Payload payload) throws SQLException {
    Jdbc.update(
        connection,
        "DELETE FROM " + log.table("parts") + " WHERE block = ? AND table_id = ?",
        part.block(),
        part.table());
    insert(part, payload);
    expiry = ThreadLocalRandom.current().nextLong();
    TableLog table = table(part.table());
    put(table.with(table.kept().minus(old).plus(payload.summary())));
  }

  /**
   * A server ends a transaction that is silent for a few seconds, to free the lock of a process
   * that was paused.
   */
  void keepAlive() throws SQLException {
    Jdbc.number(connection, "SELECT block FROM " + log.table("head"));
  }

  /** Waits for work on another thread, and keeps the transaction alive. */
  <T> T await(Future<T> work) throws SQLException {
    while (true) {
      try {
        return work.get(1, TimeUnit.SECONDS);
      } catch (TimeoutException stillRunning) {
        keepAlive();
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw new SQLException("Interrupted while writing the log", "57014", e);
      } catch (ExecutionException e) {
        throw new SQLException("Cannot write the log: " + e.getCause(), e);
      }
    }
  }

  /** Writes all that is left to write. The caller then commits. */
  void finish() throws SQLException {
    parts.flush();
    facts.flush();
    writeTables();
    if (!head().equals(start)) {
      Jdbc.update(
          connection,
          "UPDATE "
              + log.table("head")
              + " SET block = ?, block_id = ?, lsn = ?, last_lsn = ?, facts = ?, link = ?, expiry = ?, trusted_time = ?, doubted_time = ? WHERE id = 1",
          position.block(),
          position.id(),
          position.lsn(),
          lastLsn,
          lastFact.number(),
          lastFact.hash(),
          expiry,
          time.trusted(),
          time.doubted());
      // With the old mark of expiry, so that the next reader fetches the new floors.
      log.remember(new Head(position, lastLsn, lastFact, start.expiry(), time, state));
    }
  }

  private void writeTables() throws SQLException {
    RowInserter added =
        new RowInserter(
            connection,
            log.sql(),
            log.table("tables"),
            "table_id, " + String.join(", ", TableLog.COLUMNS));
    List<TableLog> changed = new ArrayList<>();
    for (TableLog table : tables.values()) {
      TableLog stored = storedTables.get(table.table());
      if (stored == null) {
        added.add(Stream.concat(Stream.of(table.table()), table.values().stream()).toList());
      } else if (!stored.equals(table)) {
        changed.add(table);
      }
    }
    added.flush();
    for (List<TableLog> some : groups(changed)) {
      update(some);
    }
  }

  /** One statement for many rows, which sets the columns that have changed in any of them. */
  private void update(List<TableLog> changed) throws SQLException {
    List<String> assignments = new ArrayList<>();
    List<Object> values = new ArrayList<>();
    for (int i = 0; i < TableLog.COLUMNS.size(); i++) {
      int column = i;
      if (changed.stream()
          .anyMatch(
              table ->
                  !table
                      .values()
                      .get(column)
                      .equals(
                          requireNonNull(storedTables.get(table.table())).values().get(column)))) {
        String name = TableLog.COLUMNS.get(column);
        assignments.add(
            name
                + " = CASE"
                + " WHEN table_id = ? THEN ?".repeat(changed.size())
                + " ELSE "
                + name
                + " END");
        changed.forEach(
            table -> Collections.addAll(values, table.table(), table.values().get(column)));
      }
    }
    changed.forEach(table -> values.add(table.table()));
    Jdbc.update(
        connection,
        "UPDATE "
            + log.table("tables")
            + " SET "
            + String.join(", ", assignments)
            + " WHERE table_id IN ("
            + RowInserter.marks(changed.size())
            + ")",
        values.toArray());
  }

  private static <T> List<List<T>> groups(List<T> all) {
    return IntStream.iterate(0, from -> from < all.size(), from -> from + TABLES_PER_STATEMENT)
        .mapToObj(from -> all.subList(from, Math.min(all.size(), from + TABLES_PER_STATEMENT)))
        .toList();
  }
}
