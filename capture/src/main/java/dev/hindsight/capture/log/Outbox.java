package dev.hindsight.capture.log;

import static java.util.stream.Collectors.joining;

import dev.hindsight.capture.dialect.LogSql;
import dev.hindsight.capture.jdbc.Jdbc;
import dev.hindsight.store.Image;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Reads and empties the outbox. Only the holder of the head's lock does. */
public final class Outbox {
  private static final int PAGE_ROWS = 2000;
  private static final long PAGE_BYTES = 8 << 20;
  private static final String COLUMNS =
      "txn, seq, part, kind, table_id, ref, note, image, after_image";

  private final Connection connection;
  private final LogSql sql;
  private final String table;

  /** A committed transaction that waits for its LSN. */
  record Waiting(
      long txn, long rows, long bytes, long beginMicros, long commitMicros, @Nullable String user) {
    boolean isSmall() {
      return rows <= PAGE_ROWS && bytes <= PAGE_BYTES;
    }
  }

  Outbox(Connection connection, LogSql sql) {
    this.connection = connection;
    this.sql = sql;
    this.table = sql.table("outbox");
  }

  /** For a database in this process, whose clock is the driver's. */
  public static void insert(
      Connection connection, LogSql sql, long txn, long stamp, String userSql, Chunk chunk)
      throws SQLException {
    Jdbc.update(
        connection,
        "INSERT INTO "
            + sql.table("outbox")
            + " (txn, seq, part, stamp, micros, db_user, bytes, kind, image) VALUES (?, 0, ?, ?, ?, "
            + userSql
            + ", ?, 0, ?)",
        txn,
        chunk.part(),
        stamp,
        sql.now(connection),
        chunk.bytes().length,
        chunk.bytes());
  }

  boolean isEmpty() throws SQLException {
    return Jdbc.strings(connection, "SELECT txn FROM " + table + " LIMIT 1").isEmpty();
  }

  /**
   * The first transactions in commit order. A stamp is taken while the rows' locks are held, so a
   * transaction's last stamp is above those of all that it waited for or read; and those are in any
   * snapshot that shows it. One statement gives one snapshot.
   *
   * <p>A stamp that this server has not reached yet came from another, with a dump or a failover,
   * and so before all of this one's.
   */
  List<Waiting> list(int limit) throws SQLException {
    String latest = sql.latestStamp();
    return Jdbc.query(
        connection,
        "SELECT txn, COUNT(*), SUM(bytes), MIN(micros), MAX(micros), MAX(db_user) FROM "
            + table
            + " GROUP BY txn ORDER BY "
            + (latest == null ? "" : "MAX(stamp) <= " + latest + ", ")
            + "MAX(stamp), txn LIMIT "
            + limit,
        row ->
            new Waiting(
                row.getLong(1),
                row.getLong(2),
                row.getLong(3),
                row.getLong(4),
                row.getLong(5),
                row.getString(6) == null ? null : sql.userName(row.getString(6))));
  }

  /** How many of the transactions, from the first, can be read in one go. */
  static int fitting(List<Waiting> transactions) {
    long rows = 0;
    long bytes = 0;
    int count = 0;
    for (Waiting waiting : transactions) {
      rows += waiting.rows();
      bytes += waiting.bytes();
      if (rows > PAGE_ROWS || bytes > PAGE_BYTES) {
        break;
      }
      count++;
    }
    return count;
  }

  Map<Long, List<OutboxRow>> read(List<Waiting> transactions) throws SQLException {
    return transactions.isEmpty()
        ? Map.of()
        : select("txn IN (" + ids(transactions) + ") ORDER BY txn, seq, part").stream()
            .collect(Collectors.groupingBy(OutboxRow::txn));
  }

  /** The rows of a large transaction that follow the given one, as many as fit in memory. */
  List<OutboxRow> readAfter(long txn, @Nullable OutboxRow last) throws SQLException {
    String rest =
        "txn = "
            + txn
            + (last == null
                ? ""
                : " AND seq >= "
                    + last.seq()
                    + " AND (seq > "
                    + last.seq()
                    + " OR part > "
                    + last.part()
                    + ")")
            + " ORDER BY txn, seq, part LIMIT ";
    long bytes = 0;
    int count = 0;
    for (long size :
        Jdbc.query(
            connection,
            "SELECT bytes FROM " + table + " WHERE " + rest + PAGE_ROWS,
            row -> row.getLong(1))) {
      bytes += size;
      count += count == 0 || bytes <= PAGE_BYTES ? 1 : 0;
    }
    return count == 0 ? List.of() : select(rest + count);
  }

  private List<OutboxRow> select(String condition) throws SQLException {
    return Jdbc.query(
        connection,
        "SELECT " + COLUMNS + " FROM " + table + " WHERE " + condition,
        row ->
            new OutboxRow(
                row.getLong(1),
                row.getLong(2),
                row.getInt(3),
                row.getInt(4),
                row.getInt(5),
                row.getLong(6),
                row.getString(7),
                new Image(new byte[][] {row.getBytes(8), row.getBytes(9)})));
  }

  /** Whether {@link #delete(List)} needs to be told of every row. */
  boolean deletesByRow() {
    return sql.deletesByRow();
  }

  void delete(List<OutboxRow> rows) throws SQLException {
    sql.deleteRows(connection, rows);
  }

  /** Deletes what {@link #readAfter} gave. H2 holds all the rows of a DELETE on the heap. */
  void deletePage(List<OutboxRow> rows) throws SQLException {
    OutboxRow last = rows.get(rows.size() - 1);
    Jdbc.update(
        connection,
        "DELETE FROM "
            + table
            + " WHERE txn = ? AND seq BETWEEN ? AND ? AND (seq < ? OR part <= ?)",
        last.txn(),
        rows.get(0).seq(),
        last.seq(),
        last.seq(),
        last.part());
  }

  void deleteWhole(List<Waiting> transactions) throws SQLException {
    Jdbc.run(connection, "DELETE FROM " + table + " WHERE txn IN (" + ids(transactions) + ")");
  }

  private static String ids(List<Waiting> transactions) {
    return transactions.stream().map(waiting -> Long.toString(waiting.txn())).collect(joining(","));
  }
}
