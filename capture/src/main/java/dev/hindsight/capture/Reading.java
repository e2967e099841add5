package dev.hindsight.capture;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.hindsight.capture.catalog.Config;
import dev.hindsight.capture.dialect.Recorder;
import dev.hindsight.capture.dialect.Site;
import dev.hindsight.capture.jdbc.Errors;
import dev.hindsight.capture.log.Cleanup;
import dev.hindsight.capture.log.History;
import dev.hindsight.capture.sql.Plan;
import dev.hindsight.store.StoreView;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Gives one connection fresh history, and runs the jobs for it on request. */
public final class Reading {
  private final Connection connection;
  private final Connector connector;
  private final Engine engine;
  private final Recorder recorder;
  private final Transactions transactions;

  Reading(
      Connection connection,
      Connector connector,
      Engine engine,
      Recorder recorder,
      Transactions transactions) {
    this.connection = connection;
    this.connector = connector;
    this.engine = engine;
    this.recorder = recorder;
    this.transactions = transactions;
  }

  /** Work on the log. */
  public interface LogWork {
    void run(Connection connection) throws SQLException, IOException;
  }

  /** The settings as they are now, with this connection's own changes; null if not enabled. */
  public @Nullable Config config() throws SQLException {
    return transactions.reloadConfig();
  }

  /** History with every commit that returned before this call; null if not enabled. */
  public @Nullable History history(Wait wait) throws SQLException {
    AtomicLong mark = new AtomicLong();
    AtomicBoolean behind = new AtomicBoolean();
    History history = fetch(jobs -> read(jobs, mark, behind), wait);
    while (behind.getAndSet(false)) {
      wait.pause(
          "This connection is read-only, and no process that can write has run the capture job for the latest commits.");
      history = fetch(jobs -> read(jobs, mark, behind), wait);
    }
    if (history != null) {
      History first = history;
      history.view().mendBy(() -> reread(first));
    }
    return history;
  }

  private interface Read {
    @Nullable History from(Connection jobs) throws SQLException, IOException;
  }

  private @Nullable History fetch(Read read, Wait wait) throws SQLException {
    Handover handover = new Handover();
    try {
      onLog(jobs -> handover.put(read.from(jobs)), wait, true);
      return handover.take();
    } finally {
      handover.close();
    }
  }

  private @Nullable History read(Connection jobs, AtomicLong mark, AtomicBoolean behind)
      throws SQLException, IOException {
    Config config = jobs == connection ? transactions.reloadConfig() : engine.reloadConfig(jobs);
    if (config == null) {
      return null;
    }
    if (config.isCapturing()
        && (jobs != connection || !recorder.inTransaction())
        && !number(jobs)
        && engine.pump().waitsForOthers(jobs, mark)) {
      behind.set(true);
      return null;
    }
    try {
      return engine.materializer().read(jobs, config);
    } catch (IOException e) {
      engine.diagnostics().failed("Writing the change tables", e);
      throw e;
    }
  }

  private StoreView reread(History damaged) throws IOException {
    try {
      return requireNonNull(
              fetch(jobs -> engine.materializer().reread(jobs, damaged), Wait.standard()))
          .view();
    } catch (SQLException e) {
      throw new IOException(e);
    }
  }

  private boolean number(Connection jobs) throws SQLException {
    if (jobs != connection) {
      return engine.pump().number(jobs, Map.of());
    }
    AtomicBoolean done = new AtomicBoolean();
    recorder.quietly(() -> done.set(engine.pump().number(jobs, Map.of())));
    return done.get();
  }

  /** A single writer's RELEASE can commit, and cannot be known beforehand to do so. */
  void numberLeftovers(Plan plan) throws SQLException {
    Config config = engine.config();
    if (!engine.hasJobConnection()
        && plan.sql().is(0, "RELEASE")
        && config != null
        && config.isCapturing()
        && !recorder.inTransaction()) {
      number(connection);
    }
  }

  /**
   * Runs work that must see the latest commits and nothing uncommitted. Inside a transaction that
   * takes a second connection of the same user's.
   */
  public void withCommittedView(LogWork work) throws SQLException {
    Site site = engine.dialect().site();
    boolean alone = site.kind() == Site.Kind.SINGLE_WRITER && site.inMemory();
    if (alone && transactions.hasChanges()) {
      throw Errors.refusal(
          "Cannot read a table as it was while this transaction has changes: the database is in memory, and has no second connection. Commit first.");
    }
    try (Connection second = alone || !recorder.inTransaction() ? null : connector.open()) {
      if (second == null && recorder.inTransaction()) {
        work.run(connection);
      } else {
        engine.dialect().log().reading(requireNonNullElse(second, connection), work::run);
      }
    } catch (IOException e) {
      throw Errors.unreadable(e);
    }
  }

  /** Numbers what is waiting, even if the capture job is stopped. */
  public void scan(Wait wait) throws SQLException {
    onLog(this::number, wait, false);
  }

  /** Runs the cleanup job once. */
  public void cleanUp(Wait wait) throws SQLException {
    onLog(engine.cleanupJob()::run, wait, false);
  }

  /** Gives up one instance's history below an LSN. */
  public void cleanUp(Config config, int instance, long floor, Wait wait) throws SQLException {
    onLog(
        jobs -> {
          Cleanup cleanup = new Cleanup(jobs, engine.tables());
          engine
              .dialect()
              .log()
              .headTransaction(
                  jobs, () -> cleanup.expireBelow(cleanup.raiseFloor(config, instance, floor)));
          engine.cleanupJob().deleteExpired(jobs);
        },
        wait,
        false);
  }

  /** Runs work on a connection that may use the log and is in no transaction. */
  public void onLog(LogWork work, Wait wait) throws SQLException {
    onLog(work, wait, false);
  }

  /** A pool may have no second connection to give, so this one is used if it can be. */
  private void onLog(LogWork work, Wait wait, boolean onlyReads) throws SQLException {
    try {
      if (!engine.hasJobConnection()) {
        if (onlyReads) {
          recorder.withLatestView(work::run);
        } else {
          transactions.outsideTransaction(() -> recorder.quietly(() -> unchecked(work)));
        }
      } else if (engine.jobConnection().isPooled()
          && !recorder.inTransaction()
          && engine.dialect().access().mayReadLog(connection)) {
        work.run(connection);
      } else {
        onJobConnection(work, wait);
      }
    } catch (IOException e) {
      throw Errors.unreadable(e);
    }
  }

  private void unchecked(LogWork work) throws SQLException {
    try {
      work.run(connection);
    } catch (IOException e) {
      throw Errors.unreadable(e);
    }
  }

  private void onJobConnection(LogWork work, Wait wait) throws SQLException {
    AtomicBoolean denied = new AtomicBoolean();
    JobConnection.Work guarded =
        (jobs, rights) -> {
          denied.set(
              rights == JobConnection.Rights.NONE
                  && engine.dialect().log().existing(jobs).contains("config"));
          if (!denied.get()) {
            work.run(jobs);
          }
        };
    engine.await(guarded, wait);
    if (denied.get()) {
      engine.reconsiderRights();
      engine.await(guarded, wait);
    }
    if (denied.get()) {
      throw Errors.numbered(
          Errors.NO_PERMISSION,
          "Cannot read history: no database user of this process may read the log. The owner can allow it with EXEC sys.sp_cdc_grant @user.");
    }
  }

  /** Passes a view from the job's thread to a reader that may have stopped waiting for it. */
  private static final class Handover {
    private @Nullable History history;
    private boolean closed;

    synchronized void put(@Nullable History read) {
      history = read;
      if (closed) {
        close();
      }
    }

    synchronized @Nullable History take() {
      History taken = history;
      history = null;
      return taken;
    }

    synchronized void close() {
      closed = true;
      if (history != null) {
        history.close();
      }
    }
  }
}
