package dev.hindsight.capture.log;

import static java.util.Objects.requireNonNull;

import dev.hindsight.capture.jdbc.Errors;
import dev.hindsight.capture.jdbc.Jdbc;
import dev.hindsight.store.Change;
import dev.hindsight.store.Cursor;
import dev.hindsight.store.codec.ChangeReader;
import dev.hindsight.store.codec.Compression;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads parts in the order of their blocks, a page at a time. Used by one thread. */
final class PartCursor {
  private static final int PAGE_ROWS = 1000;

  /** A payload up to this size comes along with its page. */
  private static final int INLINE_BYTES = 8192;

  private static final int BYTES_PER_FETCH = 4 << 20;

  private record Row(Part part, List<byte[]> inline) {}

  private final Connection connection;
  private final LogReader log;
  private final int table;
  private final long lastBlock;
  private final Deque<Row> page = new ArrayDeque<>();
  private long afterBlock;
  private int afterTable = Integer.MAX_VALUE;
  private boolean lastPage;
  private @Nullable Row current;

  /**
   * Reads the parts after one block, up to and with another.
   *
   * @param table 0 for all tables
   */
  PartCursor(Connection connection, LogReader log, int table, long afterBlock, long lastBlock) {
    this.connection = connection;
    this.log = log;
    this.table = table;
    this.afterBlock = afterBlock;
    this.lastBlock = lastBlock;
  }

  @Nullable Part next() throws SQLException {
    if (page.isEmpty() && !lastPage) {
      page.addAll(
          Jdbc.query(
              connection,
              "SELECT "
                  + Part.COLUMNS
                  + ", CASE WHEN stored_bytes <= "
                  + INLINE_BYTES
                  + " THEN payload END FROM "
                  + log.table("parts")
                  + " WHERE block >= ? AND block <= ? AND (block > ? OR table_id > ?) AND piece = 0"
                  + (table == 0
                      ? " ORDER BY block, table_id"
                      : " AND table_id = " + table + " ORDER BY table_id, block")
                  + log.limit(PAGE_ROWS),
              row ->
                  new Row(Part.read(row), Stream.ofNullable(row.getBytes(Part.WIDTH + 1)).toList()),
              afterBlock,
              lastBlock,
              afterBlock,
              afterTable));
      lastPage = page.size() < PAGE_ROWS;
    }
    Row row = page.poll();
    current = row;
    if (row == null) {
      return null;
    }
    afterBlock = row.part().block();
    afterTable = row.part().table();
    return row.part();
  }

  /** The changes of the part that {@link #next} gave last, checked against its hash. */
  List<Change> changes() throws SQLException, DamagedLogException {
    Row row = requireNonNull(current);
    Part part = row.part();
    ByteBuffer raw;
    try {
      raw = log.scratch().allocate(Math.max(0, part.payload().rawBytes()));
    } catch (IOException e) {
      throw Errors.noScratch(log.scratch(), e);
    }
    MessageDigest digest = Hashes.begin();
    Cursor<byte[]> pieces =
        (row.inline().isEmpty() ? new Pieces(part) : Cursor.of(row.inline()))
            .map(
                piece -> {
                  digest.update(piece);
                  return piece;
                });
    List<Change> changes;
    try {
      changes = onlyOwn(new ChangeReader(Compression.inflate(pieces, raw)).toList(), part);
    } catch (IOException e) {
      if (e.getCause() instanceof SQLException failure) {
        throw failure;
      }
      throw new DamagedLogException(part.table(), part.block(), String.valueOf(e.getMessage()));
    }
    if (!Hashes.end(digest).equals(part.payload().hash())) {
      throw new DamagedLogException(
          part.table(), part.block(), "its bytes do not match their hash");
    }
    return changes;
  }

  private static List<Change> onlyOwn(List<Change> changes, Part part) throws IOException {
    for (Change change : changes) {
      if (change.lsn() < part.firstLsn()
          || change.lsn() > part.lastLsn()
          || (SystemTable.isRowChange(change) && change.layout().table() != part.table())) {
        throw new IOException("it holds changes of another time or table");
      }
    }
    return changes;
  }

  /** The payloads of one part's rows, fetched a few at a time. */
  private final class Pieces implements Cursor<byte[]> {
    private final Part part;
    private final Deque<byte[]> fetched = new ArrayDeque<>();
    private int count;
    private boolean more = true;

    Pieces(Part part) {
      this.part = part;
    }

    @Override
    public byte @Nullable [] next() throws IOException {
      if (fetched.isEmpty() && more) {
        int limit = BYTES_PER_FETCH / log.pieceBytes();
        try {
          fetched.addAll(
              Jdbc.query(
                  connection,
                  "SELECT payload FROM "
                      + log.table("parts")
                      + " WHERE block = ? AND table_id = ? AND piece >= ? ORDER BY block, table_id, piece"
                      + log.limit(limit),
                  row -> row.getBytes(1),
                  part.block(),
                  part.table(),
                  count));
        } catch (SQLException e) {
          throw new IOException(e);
        }
        count += fetched.size();
        more = fetched.size() == limit;
      }
      return fetched.poll();
    }
  }
}
