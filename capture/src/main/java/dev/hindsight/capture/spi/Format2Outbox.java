package dev.hindsight.capture.spi;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.hindsight.capture.jdbc.Jdbc;
import dev.hindsight.capture.model.ChangeOrigin;
import dev.hindsight.capture.outbox.Chunk;
import dev.hindsight.capture.outbox.ChunkCodec;
import dev.hindsight.capture.outbox.CommittedChunks;
import dev.hindsight.capture.outbox.OutboxRow;
import dev.hindsight.store.Image;
import dev.hindsight.store.codec.Encoder;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Reads and empties the outbox of format 2, whose columns were the same on every database. A vendor
 * adds what its triggers wrote there.
 */
public abstract class Format2Outbox implements Outbox {
  private static final int TRANSACTIONS_PER_ROUND = 5000;
  private static final int PAGE_ROWS = 2000;
  private static final long PAGE_BYTES = 8 << 20;
  private static final String COLUMNS =
      "txn, seq, part, kind, table_id, ref, note, image, after_image";

  private final String table;

  /** A committed transaction that waits for its LSN. */
  record Waiting(
      long txn, long rows, long bytes, long beginMicros, long commitMicros, @Nullable String user) {
    TransactionSink.Commit commit() {
      return new TransactionSink.Commit(txn, beginMicros, commitMicros, user, false);
    }

    boolean isSmall() {
      return rows <= PAGE_ROWS && bytes <= PAGE_BYTES;
    }
  }

  /** Turns one transaction's rows that triggers wrote, given in order, into entries. */
  public interface RowDecoder {
    void read(OutboxRow row) throws IOException, SQLException;
  }

  protected Format2Outbox(String table) {
    this.table = table;
  }

  /** A decoder for one transaction. Chunks do not pass through it. */
  protected RowDecoder triggerRows(Connection connection, TransactionSink sink) {
    return row -> {
      throw new IOException("Unknown kind of outbox row: " + row.kind());
    };
  }

  /**
   * An expression that is at least every stamp that this server has given out; null where stamps
   * travel with the data.
   */
  protected @Nullable String latestStamp() {
    return null;
  }

  /** The user's name, from what the outbox has in {@code db_user}. */
  protected String userName(String recorded) {
    return recorded;
  }

  @Override
  public final long append(Connection connection, long transaction, Chunk chunk) {
    throw new UnsupportedOperationException("Format 2 is only read");
  }

  @Override
  public final void admit(Connection connection, String user, boolean admitted) {
    throw new UnsupportedOperationException("Format 2 is only read");
  }

  @Override
  public boolean isEmpty(Connection connection) throws SQLException {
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
  List<Waiting> list(Connection connection, int limit) throws SQLException {
    String latest = latestStamp();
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
                row.getString(6) == null ? null : userName(row.getString(6))));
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

  Map<Long, List<OutboxRow>> read(Connection connection, List<Waiting> transactions)
      throws SQLException {
    return transactions.isEmpty()
        ? Map.of()
        : select(connection, "txn IN (" + ids(transactions) + ") ORDER BY txn, seq, part").stream()
            .collect(Collectors.groupingBy(OutboxRow::txn));
  }

  /** The rows of a large transaction that follow the given one, as many as fit in memory. */
  List<OutboxRow> readAfter(Connection connection, long txn, @Nullable OutboxRow last)
      throws SQLException {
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
    return count == 0 ? List.of() : select(connection, rest + count);
  }

  private List<OutboxRow> select(Connection connection, String condition) throws SQLException {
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

  /** Deletes what {@link #readAfter} gave. H2 holds all the rows of a DELETE on the heap. */
  void deletePage(Connection connection, List<OutboxRow> rows) throws SQLException {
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

  void deleteWhole(Connection connection, List<Waiting> transactions) throws SQLException {
    Jdbc.run(connection, "DELETE FROM " + table + " WHERE txn IN (" + ids(transactions) + ")");
  }

  private static String ids(List<Waiting> transactions) {
    return transactions.stream().map(waiting -> Long.toString(waiting.txn())).collect(joining(","));
  }

  @Override
  public boolean drain(
      Connection connection, Map<Long, CommittedChunks> published, TransactionSink sink)
      throws SQLException {
    List<Waiting> waiting = list(connection, TRANSACTIONS_PER_ROUND);
    for (int done = 0; done < waiting.size(); ) {
      List<Waiting> group =
          waiting.subList(done, done + Math.max(1, fitting(waiting.subList(done, waiting.size()))));
      if (group.get(0).isSmall()) {
        moveSmall(connection, group, sink);
      } else {
        moveLarge(connection, group.get(0), sink);
      }
      done += group.size();
    }
    return waiting.size() == TRANSACTIONS_PER_ROUND;
  }

  private void moveSmall(Connection connection, List<Waiting> group, TransactionSink sink)
      throws SQLException {
    Map<Long, List<OutboxRow>> read = read(connection, group);

    for (Waiting waiting : group) {
      List<OutboxRow> rows = requireNonNull(read.get(waiting.txn()));
      sink.begin(waiting.commit());
      decode(rows, sink, triggerRows(connection, sink));
      sink.end();
    }
    deleteWhole(connection, group);
  }

  private void moveLarge(Connection connection, Waiting waiting, TransactionSink sink)
      throws SQLException {
    RowDecoder triggerRows = triggerRows(connection, sink);
    sink.begin(waiting.commit());
    for (List<OutboxRow> rows = readAfter(connection, waiting.txn(), null);
        !rows.isEmpty();
        rows = readAfter(connection, waiting.txn(), rows.get(rows.size() - 1))) {
      decode(rows, sink, triggerRows);
      deletePage(connection, rows);
    }
    sink.end();
  }

  private static void decode(List<OutboxRow> rows, TransactionSink sink, RowDecoder triggerRows)
      throws SQLException {
    boolean afterChunk = false;
    for (OutboxRow row : rows) {
      try {
        if (row.kind() == OutboxRow.CHUNK) {
          ChunkCodec.replay(ByteBuffer.wrap(requireNonNull(row.images().get(0))), sink);
        } else {
          // What a trigger records after a chunk is not the work of the chunk's last statement.
          if (afterChunk) {
            sink.label(ChangeOrigin.NONE);
          }
          triggerRows.read(row);
        }
      } catch (IOException | RuntimeException e) {
        sink.unreadable(
            row.table(),
            new Encoder()
                .number(row.kind())
                .number(row.ref())
                .text(row.note())
                .images(row.images(), null)
                .slices(),
            e);
      }
      afterChunk = row.kind() == OutboxRow.CHUNK;
    }
  }
}
