package dev.hindsight.capture.log;

import static java.util.Objects.requireNonNull;

import dev.hindsight.capture.catalog.Config;
import dev.hindsight.capture.dialect.LogSql;
import dev.hindsight.store.LogPosition;
import dev.hindsight.store.codec.LogBlock;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Moves committed transactions from the outbox to the log and gives each its LSN. The move is one
 * database transaction under the head's lock, so any process may do it, and a crash undoes it.
 */
public final class Numberer {
  static final int TRANSACTIONS_PER_ROUND = 5000;
  private static final Logger LOG = LoggerFactory.getLogger(Numberer.class);

  private final Connection connection;
  private final LogTables tables;
  private final Outbox outbox;
  private final Map<Long, Committed> heard;

  /**
   * What a round did.
   *
   * @param blocks the first of the blocks that it wrote
   * @param full whether more transactions may have been waiting
   */
  public record Round(
      List<LogBlock> blocks,
      int transactions,
      long changes,
      int schemaChanges,
      long firstLsn,
      long lastLsn,
      boolean full) {
    static final Round NOTHING = new Round(List.of(), 0, 0, 0, 0, 0, false);
  }

  /** Takes the chunks of the transactions in {@code heard} from there, and reads back the rest. */
  public Numberer(Connection connection, LogTables tables, Map<Long, Committed> heard) {
    this.connection = connection;
    this.tables = tables;
    this.outbox = new Outbox(connection, tables.sql());
    this.heard = heard;
  }

  boolean hasWork() throws SQLException {
    return !outbox.isEmpty();
  }

  /** Runs in the caller's transaction, which must see the latest commits. */
  public Round round() throws SQLException {
    Head head = tables.readHead(connection, true);
    List<Outbox.Waiting> waiting = outbox.list(TRANSACTIONS_PER_ROUND);
    // Read after the listing, the settings are at least as new as every transaction in it.
    Config config = waiting.isEmpty() ? null : tables.readExistingConfig(connection);
    if (config == null) {
      return Round.NOTHING;
    }
    BlockWriter blocks = new BlockWriter(connection, tables, head.position());
    Transcriber transcriber =
        new Transcriber(config, head.state(), blocks, tables.sql().now(connection));
    for (int done = 0; done < waiting.size(); ) {
      List<Outbox.Waiting> group =
          waiting.subList(
              done, done + Math.max(1, Outbox.fitting(waiting.subList(done, waiting.size()))));
      if (group.get(0).isSmall()) {
        moveSmall(group, transcriber);
      } else {
        moveLarge(group.get(0), transcriber);
      }

      done += group.size();
    }
    LogPosition end = blocks.finish();
    if (!end.equals(head.position())) {
      tables.writeHead(connection, head, head.at(end, transcriber.state()));
    }
    return new Round(
        blocks.kept(),
        waiting.size(),
        transcriber.changes(),
        transcriber.schemaChanges(),
        head.position().lsn() + 1,
        end.lsn(),
        waiting.size() == TRANSACTIONS_PER_ROUND);
  }

  private void moveSmall(List<Outbox.Waiting> group, Transcriber transcriber) throws SQLException {
    Map<Long, List<OutboxRow>> read =
        outbox.read(group.stream().filter(waiting -> !wasHeardWhole(waiting)).toList());
    List<OutboxRow> moved = new ArrayList<>();
    for (Outbox.Waiting waiting : group) {
      List<OutboxRow> rows =
          read.containsKey(waiting.txn())
              ? read.get(waiting.txn())
              : requireNonNull(heard.get(waiting.txn())).rows();
      transcriber.begin(waiting);
      transcribe(rows, transcriber, tables.sql().triggerRows(connection, transcriber));
      transcriber.end(waiting);
      moved.addAll(rows);
    }
    if (outbox.deletesByRow()) {
      outbox.delete(moved);
    } else {
      outbox.deleteWhole(group);
    }
  }

  /** Triggers may have added rows of which the driver knows nothing. */
  private boolean wasHeardWhole(Outbox.Waiting waiting) {
    Committed committed = heard.get(waiting.txn());
    return committed != null
        && committed.chunks().size() == waiting.rows()
        && committed.size() == waiting.bytes();
  }

  private void moveLarge(Outbox.Waiting waiting, Transcriber transcriber) throws SQLException {
    LogSql.RowReader triggerRows = tables.sql().triggerRows(connection, transcriber);
    transcriber.begin(waiting);
    for (List<OutboxRow> rows = outbox.readAfter(waiting.txn(), null);
        !rows.isEmpty();
        rows = outbox.readAfter(waiting.txn(), rows.get(rows.size() - 1))) {
      transcribe(rows, transcriber, triggerRows);
      if (outbox.deletesByRow()) {
        outbox.delete(rows);
      } else {
        outbox.deletePage(rows);
      }
    }
    transcriber.end(waiting);
  }

  /** Every writer can append, so a row that makes no sense becomes a gap and holds nobody up. */
  private static void transcribe(
      List<OutboxRow> rows, Transcriber transcriber, LogSql.RowReader triggerRows)
      throws SQLException {
    for (OutboxRow row : rows) {
      try {
        transcriber.beginRow(row.kind() == OutboxRow.CHUNK);
        if (row.kind() == OutboxRow.CHUNK) {
          ChunkCodec.replay(requireNonNull(row.images().get(0)), transcriber);
        } else {

          triggerRows.read(row);
        }

      } catch (IOException | RuntimeException e) {
        LOG.error("An outbox row of transaction {} cannot be read; recording a gap", row.txn(), e);
        transcriber.gap(row.table(), "An outbox row could not be read");
      }
    }
  }
}
