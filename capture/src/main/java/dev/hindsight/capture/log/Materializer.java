package dev.hindsight.capture.log;

import dev.hindsight.capture.jdbc.Json;
import dev.hindsight.capture.model.Config;
import dev.hindsight.capture.model.LogFact;
import dev.hindsight.capture.model.LogState;
import dev.hindsight.capture.spi.DatabaseLocation;
import dev.hindsight.store.ChangeStore;
import dev.hindsight.store.LogPosition;
import dev.hindsight.store.StoreView;
import dev.hindsight.store.codec.LogBlock;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps the local store equal to the log. What was erased is dropped before the next read. What has
 * expired is hidden by its table's floor, and is dropped in short steps between reads. Thread-safe.
 */
public final class Materializer {
  private static final Logger LOG = LoggerFactory.getLogger(Materializer.class);
  private static final long BYTES_PER_STEP = 2 << 20;

  /** The oldest segment is rebuilt whenever something expires, so it is kept small. */
  private static final long EXPIRING_SEGMENT_BYTES = 4 << 20;

  private final LogStorage storage;
  private final Path folder;
  private @Nullable ChangeStore store;
  private StoreBasis basis = StoreBasis.of(LogState.EMPTY);

  /** A head with the state that the basis was made from; null until the store has been checked. */
  private @Nullable Head based;

  private boolean mayHoldExpired;
  private ChangeStore.@Nullable Rebuild expiring;
  private boolean closed;

  public Materializer(LogStorage storage, Path folder) {
    this.storage = storage;
    this.folder = folder;
  }

  private ChangeStore store() throws IOException {
    if (closed) {
      throw new IOException("The store is closed");
    }
    if (store != null && !store.exists()) {
      closeStore();
    }
    if (store == null) {
      store = ChangeStore.open(folder);
      basis =
          store.basis().isEmpty()
              ? StoreBasis.of(LogState.EMPTY)
              : Json.read(store.basis(), StoreBasis.class);
    }
    return store;
  }

  /** Stores committed blocks if they are the next ones; otherwise {@link #catchUp} will. */
  public synchronized void offer(List<LogBlock> blocks) throws IOException {
    for (LogBlock block : blocks) {
      if (block.follows(store().position()) && basis.tables() == null) {
        store().append(block);
      }
    }
  }

  /**
   * Brings the store to the log's present end, drops some of what has expired, and says whether
   * more of that may be left.
   */
  public synchronized boolean catchUp(Connection connection, Rights rights)
      throws SQLException, IOException {
    untilSteady(connection, storage.reader(rights), true);
    return mayHoldExpired;
  }

  /**
   * As {@link #catchUp}, but only if the store may hold something that has been removed. It is for
   * an application's commit, which must not wait for a store that nobody reads.
   */
  public synchronized boolean dropRemoved(Connection connection) throws SQLException, IOException {
    if ((store == null && !Files.exists(folder)) || store().position().block() == 0) {
      return false;
    }
    Head head = storage.reader(Rights.LOG).head(connection, false);
    return (based == null || !based.hasStateOf(head) || mayHoldExpired)
        && catchUp(connection, Rights.LOG);
  }

  /** A view of all that is committed, as the connection sees it. */
  public synchronized History read(Connection connection, Rights rights, Config config)
      throws SQLException, IOException {
    LogReader log = storage.reader(rights);
    // Without a connection of their own, the jobs do not run in a process that only reads.
    boolean readsClean = storage.dialect().location().kind() == DatabaseLocation.Kind.SINGLE_WRITER;
    while (true) {
      Head head = untilSteady(connection, log, readsClean);
      StoreView view = store().view(head.position().lsn());
      // A reader may have found damage, or the folder may have been deleted, a moment ago.
      if (view.position().equals(head.position())) {
        return new History(config, head.state(), view);
      }
      view.close();
    }
  }

  /** As {@link #read}, for a view that must stand in for a damaged one. */
  public synchronized History reread(Connection connection, Rights rights, History damaged)
      throws SQLException, IOException {
    LogReader log = storage.reader(rights);
    History fresh = read(connection, rights, damaged.config());
    if (!StoreBasis.of(damaged.state()).equals(StoreBasis.of(fresh.state()))
        || !log.passedThrough(connection, log.head(connection, false), damaged.view().position())) {
      fresh.close();
      throw new IOException(
          "A store file was damaged, and the log has been cleaned or replaced since the query began. Run it again.");
    }
    return fresh;
  }

  /**
   * Parts are read without a lock, so a pass counts only if none was removed or rewritten
   * meanwhile.
   */
  private Head untilSteady(Connection connection, LogReader log, boolean dropsExpired)
      throws SQLException, IOException {
    Head head = log.head(connection, false);
    while (true) {
      DamagedLogException damage = null;
      try {
        boolean readParts = follow(connection, log, head);
        readParts |= dropsExpired && dropSomeExpired(connection, log, head);
        if (!readParts) {
          return head;
        }
      } catch (DamagedLogException e) {
        damage = e;
      }
      Head later = log.head(connection, false);
      if (later.hasPartsOf(head)) {
        if (damage != null) {
          throw damage;
        }
        return head;
      }
      head = later;
    }
  }

  /** Brings the store to the head, and says whether that took any parts from the log. */
  private boolean follow(Connection connection, LogReader log, Head head)
      throws SQLException, IOException {
    ChangeStore target = store();
    boolean behind = !target.position().isAt(head.position());
    LogPosition stored = behind ? target.resume() : head.position();
    boolean opened = based == null;
    boolean newState =
        based == null
            || !based.hasStateOf(head)
            || based.state().isPartial() != head.state().isPartial();
    if ((newState && !basis.leadsTo(head.state()))
        || (behind && !log.passedThrough(connection, head, stored))) {
      LOG.debug("The store in {} does not match the database's log and is refilled", folder);
      target.clear();
      rebase(StoreBasis.of(head.state()));
      stored = target.resume();
      behind = true;
    }
    boolean rebuilt = newState && dropErased(connection, log, head);
    based = head;
    mayHoldExpired |= newState;
    while (opened && mayHoldExpired) {
      rebuilt |= dropSomeExpired(connection, log, head);
    }
    if (behind) {
      copy(
          new BlockReader(connection, log, head.state(), stored.block(), head.position().block()),
          target::append,
          Long.MAX_VALUE);
    }

    target.reach(head.position());
    return behind || rebuilt;
  }

  /**
   * Rebuilds the segments that the epochs since the basis have outdated, and says whether there
   * were any.
   */
  private boolean dropErased(Connection connection, LogReader log, Head head)
      throws SQLException, IOException {
    List<LogFact.Epoch> epochs = basis.epochsUntil(head.state());
    if (!epochs.isEmpty()) {
      stopExpiring();
      for (long done = 0; done < Long.MAX_VALUE; ) {
        long after = done;
        try (ChangeStore.Rebuild rebuild =
            store()
                .rebuild(
                    span ->
                        span.lastBlock() > after
                            && epochs.stream()
                                .anyMatch(
                                    epoch ->
                                        epoch.table() == span.table()
                                            && epoch.firstBlock() <= span.lastBlock()
                                            && epoch.lastBlock() >= span.firstBlock()),
                    Long.MAX_VALUE)) {
          done = rebuild == null ? Long.MAX_VALUE : rebuild.lastBlock();
          if (rebuild != null) {
            advance(rebuild, connection, log, head, Long.MAX_VALUE);
          }
        }
      }
      // Folders that no process holds might not be opened again for a long time.
      ChangeStore.delete(folder);
    }
    rebase(StoreBasis.of(head.state()));
    return !epochs.isEmpty();
  }

  /** One short step; false if there was nothing to do. */
  private boolean dropSomeExpired(Connection connection, LogReader log, Head head)
      throws SQLException, IOException {
    if (mayHoldExpired && expiring == null) {
      expiring =
          store()
              .rebuild(
                  span -> span.firstLsn() < head.state().expired(span.table()).floor(),
                  EXPIRING_SEGMENT_BYTES);
    }
    ChangeStore.Rebuild rebuild = expiring;
    mayHoldExpired = rebuild != null;
    if (rebuild == null) {
      return false;
    }
    boolean goesOn = false;
    try {
      goesOn = !advance(rebuild, connection, log, head, BYTES_PER_STEP);
    } finally {
      if (!goesOn) {
        stopExpiring();
      }
    }
    return true;
  }

  private void stopExpiring() {
    if (expiring != null) {
      expiring.close();
      expiring = null;
    }
  }

  /** Copies about so many bytes of changes into the rebuild, and says whether that finished it. */
  private boolean advance(
      ChangeStore.Rebuild rebuild, Connection connection, LogReader log, Head head, long bytes)
      throws SQLException, IOException {
    boolean finished =
        copy(
            new BlockReader(connection, log, head.state(), rebuild.filledTo(), rebuild.lastBlock()),
            rebuild::append,
            bytes);
    if (finished) {
      rebuild.finish();
    }
    return finished;
  }

  private interface Target {
    void append(LogBlock block) throws IOException;
  }

  /** Says whether the blocks ended before the limit was reached. */
  private boolean copy(BlockReader blocks, Target target, long limitBytes)
      throws SQLException, IOException {
    for (long bytes = 0; bytes < limitBytes; ) {
      LogBlock block = blocks.next();
      if (block == null) {
        return true;
      }
      target.append(block);
      bytes += block.size();
    }
    return false;
  }

  private void rebase(StoreBasis next) throws IOException {
    if (!next.equals(basis)) {
      store().rebase(Json.write(next));
      basis = next;
    }
  }

  /** Deletes the store, as when capture is disabled. */
  public synchronized void delete() throws IOException {
    closeStore();
    ChangeStore.delete(folder);
  }

  public synchronized void close() throws IOException {
    closed = true;
    closeStore();
  }

  private void closeStore() throws IOException {
    stopExpiring();
    based = null;
    ChangeStore open = store;
    store = null;
    if (open != null) {
      open.close();
    }
  }
}
