package dev.hindsight.capture.log;

import dev.hindsight.store.Change;
import dev.hindsight.store.LogPosition;
import dev.hindsight.store.codec.ChangeWriter;
import dev.hindsight.store.codec.LogBlock;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/** Packs numbered changes into blocks and stores them, inside the numbering transaction. */
final class BlockWriter {
  private static final int BLOCK_BYTES = 512 * 1024;
  private static final int KEPT_BYTES = 8 << 20;

  private final Connection connection;
  private final LogTables tables;
  private final List<LogBlock> kept = new ArrayList<>();
  private ChangeWriter changes = new ChangeWriter();
  private LogPosition position;
  private long wholeLsn;
  private long lastLsn;
  private long bytes;

  BlockWriter(Connection connection, LogTables tables, LogPosition start) {
    this.connection = connection;
    this.tables = tables;
    this.position = start;
    this.wholeLsn = start.lsn();
  }

  /** The last transaction that has been written whole. */
  long lsn() {
    return wholeLsn;
  }

  void add(Change change) throws SQLException {
    if (changes.size() >= BLOCK_BYTES) {
      store();
    }
    changes.add(change);
    lastLsn = change.lsn();
  }

  void endTransaction() {
    wholeLsn = lastLsn;
  }

  LogPosition finish() throws SQLException {
    if (changes.size() > 0) {
      store();
    }
    return position;
  }

  /** The first blocks written, which the store can take without reading them back. */
  List<LogBlock> kept() {
    return kept;
  }

  private void store() throws SQLException {
    LogPosition end =
        new LogPosition(position.block() + 1, ThreadLocalRandom.current().nextLong(), wholeLsn);
    LogBlock block = new LogBlock(end, position.id(), changes.toArray());
    changes = new ChangeWriter();
    tables.writeBlock(connection, block, lastLsn);
    position = end;
    bytes += block.size();
    if (bytes <= KEPT_BYTES) {
      kept.add(block);
    }
  }
}
