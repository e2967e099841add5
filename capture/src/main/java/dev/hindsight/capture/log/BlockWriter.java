package dev.hindsight.capture.log;

import dev.hindsight.store.Change;
import dev.hindsight.store.Image;
import dev.hindsight.store.LogPosition;
import dev.hindsight.store.Scratch;
import dev.hindsight.store.codec.ChangeWriter;
import dev.hindsight.store.codec.LogBlock;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Packs numbered changes into blocks, with a part for each table. A part also gets the rows about
 * the transactions and statements that changed its table, so that it makes sense alone.
 */
final class BlockWriter {
  private static final int BLOCK_BYTES = 512 * 1024;
  private static final long KEPT_WEIGHT = 16 << 20;

  /** Parts expire whole, so one must not hold commits that are far apart. */
  private static final long BLOCK_MICROS = TimeUnit.MINUTES.toMicros(1);

  private final LogUpdate update;
  private final List<LogBlock> kept = new ArrayList<>();

  /** The tables of the open transaction, each with the command id of its last change. */
  private final Map<Integer, Integer> lastCommands = new HashMap<>();

  private Map<Integer, OpenPart> parts = new TreeMap<>();
  private List<Change> changes = new ArrayList<>();
  private int size;
  private long firstLsn;
  private long wholeLsn;
  private long weight;
  private @Nullable Closed closed;

  /** A table's changes in the block that is being filled. */
  private static final class OpenPart {
    private final ChangeWriter encoded = new ChangeWriter();
    private long firstLsn;
    private long lastLsn;
    private int rowChanges;

    Payload compress(Scratch scratch) {
      try {
        return Payload.of(encoded, rowChanges, scratch);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  /** A block that is not yet stored, with a payload for each part in order. */
  private record Closed(
      LogPosition end,
      long previousId,
      Map<Integer, OpenPart> parts,
      CompletableFuture<List<Payload>> payloads) {}

  BlockWriter(LogUpdate update) {
    this.update = update;
    this.wholeLsn = update.position().lsn();
  }

  /** Gives the table a row for the open transaction, although that may change none of its rows. */
  void touch(int table) {
    lastCommands.putIfAbsent(table, 0);
  }

  /** Whether the open transaction is of any table's concern. */
  boolean isTouched() {
    return !lastCommands.isEmpty();
  }

  /**
   * Takes changes in order. A transaction ends with its row of {@link SystemTable#TRANSACTIONS}.
   */
  void add(Change change) throws SQLException {
    long changeWeight = weight(change.before()) + weight(change.after());
    // A large row gets a block of its own, so that no other is copied along with it.
    if (size > 0
        && (size >= BLOCK_BYTES
            || changeWeight >= BLOCK_BYTES
            || change.lsn() - firstLsn > BLOCK_MICROS)) {
      close();
    }
    firstLsn = size == 0 ? change.lsn() : firstLsn;
    weight += changeWeight;
    if (weight <= KEPT_WEIGHT) {
      changes.add(change);
    }
    if (SystemTable.isRowChange(change)) {
      lastCommands.put(change.layout().table(), change.commandId());
      addTo(change.layout().table(), change).rowChanges++;
    } else if (SystemTable.TRANSACTIONS.has(change)) {
      lastCommands.keySet().forEach(table -> addTo(table, change));
      lastCommands.clear();
      wholeLsn = change.lsn();
    } else if (SystemTable.STATEMENTS.has(change)) {
      int firstCommand = SystemTable.firstField(change);
      lastCommands.forEach(
          (table, lastCommand) -> {
            if (lastCommand >= firstCommand) {
              addTo(table, change);
            }
          });
    } else {
      touch(SystemTable.firstField(change));
      addTo(SystemTable.firstField(change), change);
    }
  }

  static long weight(@Nullable Image image) {
    return image == null ? 0 : image.weight();
  }

  private OpenPart addTo(int table, Change change) {
    OpenPart part = parts.computeIfAbsent(table, id -> new OpenPart());
    part.firstLsn = part.firstLsn == 0 ? change.lsn() : part.firstLsn;
    part.lastLsn = change.lsn();
    size -= part.encoded.size();
    part.encoded.add(change);
    size += part.encoded.size();
    return part;
  }

  /** Hands the last blocks to the update. */
  void finish() throws SQLException {
    if (size > 0) {
      close();
    }
    store();
  }

  /** The first blocks written, which the store can take without reading them back. */
  List<LogBlock> kept() {
    return kept;
  }

  /**
   * Compressing is half of the work, so for a full block it goes on beside the filling of the next.
   */
  private void close() throws SQLException {
    boolean inBackground = size >= BLOCK_BYTES;
    boolean large = size >= 2 * BLOCK_BYTES;
    LogPosition previous = update.position();
    LogPosition end =
        new LogPosition(previous.block() + 1, ThreadLocalRandom.current().nextLong(), wholeLsn);
    Map<Integer, OpenPart> full = parts;
    Scratch scratch = update.scratch();
    CompletableFuture<List<Payload>> payloads =
        CompletableFuture.supplyAsync(
            () -> full.values().stream().map(part -> part.compress(scratch)).toList(),
            inBackground ? BlockWriter::inAnotherThread : Runnable::run);
    if (weight <= KEPT_WEIGHT) {
      Map<Integer, Long> firstLsns = new HashMap<>();
      full.forEach((table, part) -> firstLsns.put(table, part.firstLsn));
      kept.add(new LogBlock(end, previous.id(), firstLsns, changes, size));
    }
    parts = new TreeMap<>();
    changes = new ArrayList<>();
    size = 0;
    store();
    closed = new Closed(end, previous.id(), full, payloads);
    update.moveTo(end);
    // Two large rows at once may not fit in the heap.
    if (large) {
      store();
    }
  }

  private static void inAnotherThread(Runnable work) {
    Thread thread = new Thread(null, work, "cdc.compress", 0, false);
    thread.setDaemon(true);
    thread.start();
  }

  private void store() throws SQLException {
    Closed block = closed;
    closed = null;
    if (block == null) {
      return;
    }
    try {
      update.load(block.parts().keySet());
      Iterator<Payload> payloads = update.await(block.payloads()).iterator();
      for (Map.Entry<Integer, OpenPart> open : block.parts().entrySet()) {
        Payload payload = payloads.next();
        TableLog table = update.table(open.getKey());
        Part part =
            new Part(
                table.table(),
                block.end().block(),
                block.end().id(),
                block.previousId(),
                table.end(),
                open.getValue().firstLsn,
                open.getValue().lastLsn,
                payload.summary());
        update.insert(part, payload);
        update.put(table.then(part));
      }
    } catch (RuntimeException e) {
      // Unchecked, it would pass for an unreadable outbox row, and the round would go on without
      // the block.
      throw new SQLException("Cannot store a block of the log: " + e, e);
    }
  }
}
