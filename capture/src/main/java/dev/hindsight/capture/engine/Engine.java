package dev.hindsight.capture.engine;

import dev.hindsight.capture.jdbc.Errors;
import dev.hindsight.capture.log.Diagnostics;
import dev.hindsight.capture.log.LogStorage;
import dev.hindsight.capture.log.Materializer;
import dev.hindsight.capture.log.Rights;
import dev.hindsight.capture.log.Sequencer;
import dev.hindsight.capture.model.Config;
import dev.hindsight.capture.outbox.ChangeBuffer;
import dev.hindsight.capture.outbox.CommittedChunks;
import dev.hindsight.capture.spi.Connector;
import dev.hindsight.capture.spi.DatabaseLocation;
import dev.hindsight.capture.spi.Dialect;
import dev.hindsight.store.Scratch;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Capture for one database in this process: its ring, its jobs and its store. Thread-safe. */
public final class Engine {
  private static final Logger LOG = LoggerFactory.getLogger(Engine.class);
  public static final Duration DEFAULT_TIMEOUT = Duration.ofSeconds(30);

  /** The settings as last read, which may be that there are none. */
  public record Known(@Nullable Config config) {}

  private final Dialect dialect;
  private final LogStorage storage;
  private final Materializer materializer;
  private final Diagnostics diagnostics;
  private final Sequencer sequencer;
  private final JobConnection jobConnection;
  private final CleanupJob cleanupJob = new CleanupJob(this);
  private final CaptureStatus status = new CaptureStatus(this);
  private final SchemaWatcher watcher = new SchemaWatcher(this);
  private final ReentrantLock upgrading = new ReentrantLock();
  private final CaptureJob captureJob;
  private final StoreLocation store;
  private final Ring ring;
  private final Future<?> cleanupSchedule;
  private final List<Runnable> commitListeners = new CopyOnWriteArrayList<>();
  private final AtomicReference<@Nullable Known> known = new AtomicReference<>();

  Engine(Dialect dialect, @Nullable Path storeSetting) {
    this.store = StoreLocation.of(dialect.location(), storeSetting);
    this.dialect = dialect;
    this.storage = new LogStorage(dialect, new Scratch(store.folder()));
    this.materializer = new Materializer(storage, store.folder());
    this.diagnostics = new Diagnostics(dialect.location().name());
    this.sequencer = new Sequencer(storage, materializer, diagnostics);
    this.jobConnection = new JobConnection(storage);
    this.captureJob = new CaptureJob(this, jobConnection);
    this.ring = new Ring("cdc." + name() + "_capture", captureJob);
    this.cleanupSchedule =
        Engines.SCHEDULER.scheduleWithFixedDelay(
            cleanupJob::schedule,
            CleanupJob.FIRST_RUN_SECONDS,
            CleanupJob.PERIOD_SECONDS,
            TimeUnit.SECONDS);
    status.register();
  }

  public Dialect dialect() {
    return dialect;
  }

  public Diagnostics diagnostics() {
    return diagnostics;
  }

  public LogStorage storage() {
    return storage;
  }

  public Materializer materializer() {
    return materializer;
  }

  public Sequencer sequencer() {
    return sequencer;
  }

  public CleanupJob cleanupJob() {
    return cleanupJob;
  }

  public boolean hasJobConnection() {
    return dialect.location().kind() != DatabaseLocation.Kind.SINGLE_WRITER;
  }

  public JobConnection jobConnection() {
    return jobConnection;
  }

  public void offer(Connection sample, Connector connector) throws SQLException {
    jobConnection.offer(JobConnection.Login.of(sample), connector);
  }

  public void reconsiderRights() {
    jobConnection.reconsider();
  }

  /** The settings as last read, at most about a second ago; null if the database is not enabled. */
  public @Nullable Config config() {
    Known current = known.get();
    return current == null ? null : current.config();
  }

  public boolean knowsConfig() {
    return !upgrading.isLocked() && known.get() != null;
  }

  /**
   * Upgrades the database from format 2. The settings that are saved on the way are not yet for
   * other connections.
   */
  public void upgrade(Connection connection, TableTracker tracker) throws SQLException {
    upgrading.lock();
    try {
      new Format2Upgrade(connection, this, tracker).run();
    } finally {
      forgetConfig();
      upgrading.unlock();
    }
  }

  public void forgetConfig() {
    known.set(null);
  }

  /** Reads the settings on a connection that sees the latest commits and has not changed them. */
  public @Nullable Config reloadConfig(Connection connection) throws SQLException {
    Known before = known.get();
    Config config = storage.settings().read(connection);
    Config old = before == null ? null : before.config();
    // What somebody adopted during the read may be newer.
    if ((before == null || !Objects.equals(old, config))
        && known.compareAndSet(before, new Known(config))) {
      changed(old, config);
    }
    return config;
  }

  /** Takes settings that this process has just committed. */
  public void adopt(@Nullable Config config) {
    Known before = known.getAndSet(new Known(config));
    changed(before == null ? null : before.config(), config);
  }

  private void changed(@Nullable Config old, @Nullable Config now) {
    jobConnection.reconsider();
    if (old != null && now == null) {
      deleteStore();
    }
  }

  public void deleteStore() {
    try {
      materializer.delete();
    } catch (IOException e) {
      diagnostics.failed("Deleting the store", e);
    }
  }

  /** Tells the capture job of a commit. This never waits, and cannot fail. */
  public void publish(CommittedChunks committed) {
    if (hasJobConnection() && !ring.offer(new RingEvent.Commit(committed))) {
      ring.offer(new RingEvent.Commit(new CommittedChunks(0, List.of())));
    }
    commitListeners.forEach(Runnable::run);
  }

  /** How many transactions have brought their changes to the capture job on the ring. */
  public long ringTransactions() {
    return captureJob.transactionsWithChunks();
  }

  /** A buffer whose chunks go to the outbox on this connection. */
  public ChangeBuffer newBuffer(Connection connection) {
    return new ChangeBuffer(
        dialect.traits().pieceBytes(),
        (transaction, chunk) -> dialect.outbox().append(connection, transaction, chunk));
  }

  public SchemaWatcher watcher() {
    return watcher;
  }

  /** The database's name, fit for a log line. */
  public String name() {
    return Errors.printable(dialect.location().name());
  }

  /** The listener runs on each thread that commits changes, so it must neither block nor throw. */
  public void addCommitListener(Runnable listener) {
    commitListeners.add(listener);
  }

  public void removeCommitListener(Runnable listener) {
    commitListeners.remove(listener);
  }

  /** Queues work for the jobs' connection; a failure goes to the diagnostics. */
  public void post(String doing, JobConnection.Work work) {
    CompletableFuture<Boolean> done = new CompletableFuture<>();
    done.exceptionally(
        failure -> {
          jobFailed(doing, failure);
          return false;
        });
    ring.offer(new RingEvent.Request(work, done));
  }

  /** Reports a job's failure, unless the database was disabled while the job ran. */
  void jobFailed(String doing, Throwable cause) {
    try {
      if (cause instanceof SQLException
          && hasJobConnection()
          && jobConnection.use((connection, rights) -> reloadConfig(connection))
          && config() == null) {
        LOG.debug("{} was cut short by sp_cdc_disable_db", doing, cause);
        return;
      }
    } catch (SQLException | IOException | RuntimeException e) {
      LOG.debug("The settings cannot be read either", e);
    }
    diagnostics.failed(doing, cause);
  }

  /** Runs work on the jobs' connection, behind all that is on the ring. */
  public void await(JobConnection.Work work, Deadline wait) throws SQLException {
    CompletableFuture<Boolean> done = new CompletableFuture<>();
    try {
      while (!ring.offer(new RingEvent.Request(work, done))) {
        ring.hurry();
        wait.poll(done);
      }
      ring.hurry();
      while (!wait.poll(done)) {
        ring.hurry();
      }
      if (!done.join()) {
        throw new SQLException(
            "The connection was closed while its statement waited for the capture job", "08003");
      }
    } finally {
      done.cancel(false);
    }
  }

  /**
   * For a database whose jobs have no connection of their own: does their work on the
   * application's.
   */
  public void runJobs(Connection connection) {
    try {
      Config config = reloadConfig(connection);
      if (config != null) {
        watcher.poll(connection, Rights.OWNER);
        if (config.isCapturing() && sequencer.number(connection, Map.of())) {
          cleanupJob.runIfDue(connection);
        }
      }
    } catch (SQLException e) {
      diagnostics.failed("Capturing changes", e);
    }
  }

  public void stop() {
    status.unregister();
    cleanupSchedule.cancel(false);
    ring.stop();
    ring.hurry();
  }

  public void stopped() {
    try {
      materializer.close();
      if (hasTemporaryStore()) {
        materializer.delete();
      }
    } catch (IOException e) {
      LOG.warn("Cannot close the store", e);
    }
  }

  /** Whether the store must not outlast the process. */
  boolean hasTemporaryStore() {
    return store.temporary();
  }
}
