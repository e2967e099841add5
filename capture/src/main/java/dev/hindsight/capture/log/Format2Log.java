package dev.hindsight.capture.log;

import static java.util.Objects.requireNonNull;

import dev.hindsight.capture.jdbc.Jdbc;
import dev.hindsight.capture.jdbc.Json;
import dev.hindsight.capture.model.CaptureInstance;
import dev.hindsight.capture.model.Config;
import dev.hindsight.capture.model.LogFact;
import dev.hindsight.capture.model.LogState;
import dev.hindsight.capture.model.SchemaVersion;
import dev.hindsight.store.Change;
import dev.hindsight.store.Cursor;
import dev.hindsight.store.LogPosition;
import dev.hindsight.store.codec.ChangeReader;
import dev.hindsight.store.codec.Compression;
import dev.hindsight.store.codec.Decoder;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.LongStream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Copies a log of format 2, whose blocks hold all tables together, into the present tables. Each
 * step is one transaction that ends after a whole transaction of history, so after a kill it goes
 * on from the last LSN copied.
 *
 * <p>A block of format 2 is:
 *
 * <pre>
 * 1 (1) | number (8) | id (8) | previous id (8) | LSN (8) | length of the changes (4) |
 * the changes, deflated | CRC-32C of all before (4)
 * </pre>
 */
public final class Format2Log {
  private static final Logger LOG = LoggerFactory.getLogger(Format2Log.class);
  private static final int LENGTH_OFFSET = 33;
  private static final int HEADER_BYTES = 37;
  private static final int CHANGES_PER_STEP = 100_000;
  private static final int ROWS_PER_READ = 32;

  /** The JSON beside format 2's head. */
  private record OldState(
      Map<Integer, List<SchemaVersion>> versions,
      Map<Integer, LogState.Start> starts,
      long floor) {}

  private record OldHead(long firstBlock, long lastBlock, long lsn, OldState state) {}

  private record Piece(long block, ByteBuffer bytes) {}

  private final Connection connection;
  private final LogStorage storage;
  private final OldHead old;

  /** By LSN, the tables that got a version or an instance there, which the blocks do not say. */
  private final Map<Long, Set<Integer>> touched = new HashMap<>();

  /** No block before this one holds anything that is still to be copied. */
  private long resumeAt;

  private Format2Log(Connection connection, LogStorage storage) throws SQLException {
    this.connection = connection;
    this.storage = storage;
    this.old =
        Jdbc.first(
                connection,
                "SELECT first_block, block, lsn, state FROM " + storage.sql().table("head"),
                row ->
                    new OldHead(
                        row.getLong(1),
                        row.getLong(2),
                        row.getLong(3),
                        Json.read(row.getString(4), OldState.class)))
            .orElseThrow(
                () ->
                    new SQLException(
                        "The row in "
                            + storage.sql().table("head")
                            + " has been deleted. Restore it from a backup.",
                        DamagedLogException.SQL_STATE));
    this.resumeAt = old.firstBlock();
  }

  /**
   * Copies whatever has not been copied yet. The connection is in no transaction, the present
   * tables are installed, and nothing writes the old log any more.
   */
  public static void convert(Connection connection, LogStorage storage) throws SQLException {
    new Format2Log(connection, storage)
        .copy(requireNonNull(storage.settings().readExisting(connection)));
  }

  private void copy(Config config) throws SQLException {
    // Format 2 kept the history of disabled tables, and only hid it.
    old.state().versions().keySet().removeIf(table -> config.table(table).isEmpty());
    List<LogFact> facts = facts(config);
    storage.update(connection, update -> copyState(update, facts));
    for (long done = 0; done <= old.lastBlock(); ) {
      done = storage.update(connection, this::copySome);
      resumeAt = done;
    }
  }

  private List<LogFact> facts(Config config) {
    List<LogFact> facts = new ArrayList<>();
    old.state()
        .versions()
        .forEach(
            (table, versions) ->
                versions.forEach(
                    version -> {
                      facts.add(new LogFact.Version(table, version));
                      touched.computeIfAbsent(version.since(), lsn -> new HashSet<>()).add(table);
                    }));
    for (CaptureInstance instance : config.instances()) {
      LogState.Start start = old.state().starts().get(instance.id());
      if (start != null) {
        facts.add(new LogFact.Start(instance.table(), instance.id(), start.lsn(), start.version()));
        if (start.floor() > start.lsn()) {
          facts.add(new LogFact.Floor(instance.table(), instance.id(), start.floor()));
        }
        touched.computeIfAbsent(start.lsn(), lsn -> new HashSet<>()).add(instance.table());
      }
    }
    return facts;
  }

  private boolean copyState(LogUpdate update, List<LogFact> facts) throws SQLException {
    boolean first = update.state().tables().isEmpty();
    if (first) {
      for (LogFact fact : facts) {
        update.record(fact);
      }
      update.load(old.state().versions().keySet());
      for (int table : old.state().versions().keySet()) {
        update.put(update.table(table).with(new LogState.Expired(0, old.state().floor()), 0));
      }
      // The clock of the process that happens to upgrade has no more credit than any other.
      update.believe(old.lsn() == 0 ? update.head().time() : new TrustedTime(old.lsn(), 0));
    }
    return first;
  }

  /** Copies some transactions, and returns the block to go on from. */
  private long copySome(LogUpdate update) throws SQLException {
    long after = Math.max(update.position().lsn(), old.state().floor() - 1);
    Copier copier = new Copier(new BlockWriter(update), after);
    long block =
        Jdbc.first(
                connection,
                "SELECT block FROM "
                    + storage.sql().table("log")
                    + " WHERE block >= ? AND lsn <= ? ORDER BY block DESC LIMIT 1",
                row -> row.getLong(1) + 1,
                resumeAt,
                resumeAt == old.firstBlock() ? after : 0)
            .orElse(resumeAt);
    while (block <= old.lastBlock() && after < old.lsn()) {
      for (List<byte[]> pieces : readBlocks(block)) {
        if (!copier.copy(block, pieces)) {
          copier.out.finish();
          return block;
        }
        block++;
      }
    }
    copier.end(old.lsn());
    LogPosition end = update.position();
    update.moveTo(new LogPosition(end.block(), end.id(), Math.max(end.lsn(), old.lsn())));
    return old.lastBlock() + 1;
  }

  /** The pieces of this block and of some that follow. A missing block has none. */
  private List<List<byte[]>> readBlocks(long first) throws SQLException {
    String select = "SELECT block, payload FROM " + storage.sql().table("log") + " WHERE ";
    Jdbc.Row<Piece> reader = row -> new Piece(row.getLong(1), ByteBuffer.wrap(row.getBytes(2)));
    List<Piece> rows =
        Jdbc.query(
            connection,
            select + "block >= ? ORDER BY block, part LIMIT " + ROWS_PER_READ,
            reader,
            first);
    // The last block of a full page may have more pieces.
    long last =
        rows.size() < ROWS_PER_READ ? old.lastBlock() : rows.get(rows.size() - 1).block() - 1;
    List<Piece> whole =
        last < first
            ? Jdbc.query(connection, select + "block = ? ORDER BY part", reader, first)
            : rows;
    return LongStream.rangeClosed(first, Math.max(first, last))
        .mapToObj(
            block ->
                whole.stream()
                    .filter(piece -> piece.block() == block)
                    .map(piece -> piece.bytes().array())
                    .toList())
        .toList();
  }

  private static List<Change> decode(List<byte[]> pieces) throws IOException {
    ByteBuffer stored = ByteBuffer.allocate(pieces.stream().mapToInt(piece -> piece.length).sum());
    pieces.forEach(stored::put);
    byte[] block = Decoder.withoutChecksum(stored.array());
    return new ChangeReader(
            Compression.inflate(
                Cursor.of(List.of(Arrays.copyOfRange(block, HEADER_BYTES, block.length))),
                ByteBuffer.allocate(stored.getInt(LENGTH_OFFSET))))
        .toList();
  }

  /** Writes the changes of one step. */
  private final class Copier {
    private final BlockWriter out;
    private final long after;
    private long lsn;
    private int commandId;
    private int count;
    private boolean lost;

    Copier(BlockWriter out, long after) {
      this.out = out;
      this.after = after;
    }

    /** Says whether it took the whole block; if not, it has stopped between two transactions. */
    boolean copy(long block, List<byte[]> pieces) throws SQLException {
      List<Change> changes;
      try {
        changes = decode(pieces);
      } catch (IOException e) {
        LOG.error("Block {} of the old log is missing or damaged. History gets a gap.", block, e);
        lost = true;
        return true;
      }
      for (Change change : changes) {
        if (change.lsn() > after) {
          if (change.lsn() != lsn && count >= CHANGES_PER_STEP && !lost) {
            return false;
          }
          moveTo(change.lsn());
          add(change);
        }
      }
      return true;
    }

    /** Ends a transaction whose own row was lost, and puts the gap in the first after the loss. */
    private void moveTo(long next) throws SQLException {
      if (next != lsn) {
        endTransaction();
        lsn = next;
        commandId = 0;
        touched.getOrDefault(lsn, Set.of()).forEach(out::touch);
      }
      if (lost) {
        lost = false;
        gapInAll("A block of the log was missing or damaged when it was upgraded");
      }
    }

    private void add(Change change) throws SQLException {
      count++;
      commandId = change.commandId();
      if (SystemTable.GAPS.has(change) && SystemTable.firstField(change) == 0) {
        gapInAll(String.valueOf(change.image().text(1)));
      } else if (isWanted(change)) {
        out.add(change);
      }
    }

    private boolean isWanted(Change change) {
      if (SystemTable.TRANSACTIONS.has(change) || SystemTable.STATEMENTS.has(change)) {
        return out.isTouched();
      }
      return old.state()
          .versions()
          .containsKey(
              SystemTable.isRowChange(change)
                  ? change.layout().table()
                  : SystemTable.firstField(change));
    }

    private void gapInAll(String reason) throws SQLException {
      for (int table : old.state().versions().keySet()) {
        out.add(SystemTable.GAPS.row(lsn, commandId, table, reason));
      }
    }

    private void endTransaction() throws SQLException {
      if (out.isTouched()) {
        out.add(SystemTable.TRANSACTIONS.row(lsn, commandId, "", lsn, 0));
      }
    }

    void end(long lastLsn) throws SQLException {
      if (lost) {
        moveTo(lastLsn);
      }
      endTransaction();
      out.finish();
    }
  }
}
