package dev.hindsight.capture.log;

import dev.hindsight.capture.model.LogState;
import dev.hindsight.store.Change;
import dev.hindsight.store.LogPosition;
import dev.hindsight.store.codec.LogBlock;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Puts the parts of the log together again as blocks, and notices any that are missing. Used by one
 * thread.
 */
final class BlockReader {
  /** The order in which numbering wrote the changes, before they were dealt out to their tables. */
  private static final Comparator<Change> ORDER =
      Comparator.comparingLong(Change::lsn)
          .thenComparingInt(Change::commandId)
          .thenComparingInt(BlockReader::rank);

  private final Connection connection;
  private final LogReader log;
  private final LogState state;
  private final long afterBlock;
  private final long lastBlock;
  private final PartCursor parts;
  private final Map<Integer, Long> lastSeen = new HashMap<>();
  private @Nullable Part part;

  /** Reads the blocks after one, up to and with another. */
  BlockReader(Connection connection, LogReader log, LogState state, long afterBlock, long lastBlock)
      throws SQLException {
    this.connection = connection;
    this.log = log;
    this.state = state;
    this.afterBlock = afterBlock;
    this.lastBlock = lastBlock;
    this.parts = new PartCursor(connection, log, 0, afterBlock, lastBlock);
    this.part = parts.next();
  }

  /** The next block that has anything above its tables' floors; null at the end. */
  @Nullable LogBlock next() throws SQLException, DamagedLogException {
    while (part != null) {
      LogBlock block = readBlock(part);
      if (!block.changes().isEmpty()) {
        return block;
      }
    }
    checkEnd();
    return null;
  }

  private LogBlock readBlock(Part first) throws SQLException, DamagedLogException {
    List<Change> changes = new ArrayList<>();
    Map<Integer, Long> firstLsns = new HashMap<>();
    int size = 0;
    long lsn = 0;
    for (; part != null && part.block() == first.block(); part = parts.next()) {
      checkSeen(part.table(), part.previous().block());
      lastSeen.put(part.table(), part.block());
      List<Change> own = parts.changes();
      // A transaction that began in an expired part has expired as a whole.
      long floor = state.expired(part.table()).floor();
      own =
          part.firstLsn() >= floor
              ? own
              : own.stream().filter(change -> change.lsn() >= floor).toList();
      if (!own.isEmpty()) {
        changes.addAll(own);
        firstLsns.put(part.table(), own.get(0).lsn());
        size += part.payload().rawBytes();
        lsn = Math.max(lsn, part.lastLsn());
      }
    }
    return new LogBlock(
        new LogPosition(first.block(), first.blockId(), lsn),
        first.previousId(),
        firstLsns,
        firstLsns.size() > 1 ? merged(changes) : changes,
        size);
  }

  /** No later part tells of a table's last one, or of a log that is only half restored. */
  private void checkEnd() throws SQLException, DamagedLogException {
    for (TableLog table :
        log.tables(connection, "block > ? AND block <= ?", afterBlock, lastBlock)) {
      checkSeen(table.table(), table.end().block());
    }
    if (lastBlock > afterBlock
        && !state.isPartial()
        && !lastSeen.containsValue(lastBlock)
        && state.tables().stream().noneMatch(table -> state.expired(table).block() >= lastBlock)) {
      throw new DamagedLogException("Block " + lastBlock + " of the log is missing");
    }
  }

  /** The table is known to have had a part in this block, and none since. */
  private void checkSeen(int table, long block) throws DamagedLogException {
    if (block > Math.max(lastSeen.getOrDefault(table, afterBlock), state.expired(table).block())) {
      throw new DamagedLogException(table, block, "it is missing");
    }
  }

  /** Each part has its own copy of the rows about its transactions and statements. */
  private static List<Change> merged(List<Change> changes) {
    changes.sort(ORDER);
    List<Change> merged = new ArrayList<>(changes.size());
    Change last = null;
    for (Change change : changes) {
      boolean shared = SystemTable.TRANSACTIONS.has(change) || SystemTable.STATEMENTS.has(change);
      if (!shared || last == null || ORDER.compare(last, change) != 0) {
        merged.add(change);
      }
      last = change;
    }
    return merged;
  }

  private static int rank(Change change) {
    if (SystemTable.isRowChange(change)) {
      return 0;
    }
    return SystemTable.STATEMENTS.has(change) ? 1 : SystemTable.TRANSACTIONS.has(change) ? 3 : 2;
  }
}
