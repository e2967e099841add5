package dev.hindsight.capture.session;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.hindsight.capture.engine.Deadline;
import dev.hindsight.capture.engine.Engine;
import dev.hindsight.capture.engine.JobConnection;
import dev.hindsight.capture.jdbc.Errors;
import dev.hindsight.capture.log.History;
import dev.hindsight.capture.log.Rights;
import dev.hindsight.capture.model.Config;
import dev.hindsight.capture.model.TrackedTable;
import dev.hindsight.capture.spi.Connector;
import dev.hindsight.capture.spi.DatabaseLocation;
import dev.hindsight.capture.spi.LogWork;
import dev.hindsight.capture.spi.WriteCapture;
import dev.hindsight.store.StoreView;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Gives one connection fresh history, and runs the jobs for it on request. */
public final class HistoryReader {
  /** How long a write waits for its table's triggers to be renewed. */
  private static final int FOLLOW_SECONDS = 5;

  private final Connection connection;
  private final Connector connector;
  private final Engine engine;
  private final CurrentTransaction transaction;

  HistoryReader(
      Connection connection, Connector connector, Engine engine, CurrentTransaction transaction) {
    this.connection = connection;
    this.connector = connector;
    this.engine = engine;
    this.transaction = transaction;
  }

  /** The settings as they are now, with this connection's own changes; null if not enabled. */
  public @Nullable Config config() throws SQLException {
    return transaction.reloadConfig();
  }

  /** History with every commit that returned before this call; null if not enabled. */
  public @Nullable History history(Deadline deadline) throws SQLException {
    AtomicLong mark = new AtomicLong();
    AtomicBoolean behind = new AtomicBoolean();
    History history = fetch((jobs, rights) -> read(jobs, rights, mark, behind), deadline);
    while (behind.getAndSet(false)) {
      deadline.pause(
          "This connection is read-only, and no process that can write has run the capture job for the latest commits.");
      history = fetch((jobs, rights) -> read(jobs, rights, mark, behind), deadline);
    }
    if (history != null) {
      History first = history;
      history.view().mendBy(() -> reread(first));
    }
    return history;
  }

  private interface Read {
    @Nullable History from(Connection jobs, Rights rights) throws SQLException, IOException;
  }

  private @Nullable History fetch(Read read, Deadline deadline) throws SQLException {
    Handover handover = new Handover();
    try {
      onLog((jobs, rights) -> handover.put(read.from(jobs, rights)), deadline, true);
      return handover.take();
    } finally {
      handover.close();
    }
  }

  /** Null if the database is not enabled, or if somebody else has yet to number earlier commits. */
  private @Nullable History read(
      Connection jobs, Rights rights, AtomicLong mark, AtomicBoolean behind)
      throws SQLException, IOException {
    Config config = configOn(jobs);
    if (config != null && !engine.hasJobConnection()) {
      engine.watcher().poll(jobs, rights);
      config = configOn(jobs);
    }
    if (config == null) {
      return null;
    }
    if (config.isCapturing()
        && !(rights.runsJobs() && engine.sequencer().number(jobs, Map.of()))
        && engine.sequencer().waitsForOthers(jobs, mark)) {
      behind.set(true);
      return null;
    }
    try {
      return engine.materializer().read(jobs, rights, config);
    } catch (IOException e) {
      engine.diagnostics().failed("Writing the change tables", e);
      throw e;
    }
  }

  private @Nullable Config configOn(Connection jobs) throws SQLException {
    return jobs == connection ? transaction.reloadConfig() : engine.reloadConfig(jobs);
  }

  private StoreView reread(History damaged) throws IOException {
    try {
      return requireNonNull(
              fetch(
                  (jobs, rights) -> engine.materializer().reread(jobs, rights, damaged),
                  Deadline.standard()))
          .view();
    } catch (SQLException e) {
      throw new IOException(e);
    }
  }

  /**
   * Runs work that must see the latest commits and nothing uncommitted. Inside a transaction that
   * takes a second connection of the same user's.
   */
  public void withCommittedView(LogWork work) throws SQLException {
    DatabaseLocation site = engine.dialect().location();
    boolean alone = site.kind() == DatabaseLocation.Kind.SINGLE_WRITER && site.inMemory();
    if (alone && transaction.hasWritten()) {
      throw Errors.refusal(
          "Cannot read a table as it was while this transaction has changes: the database is in memory, and has no second connection. Commit first.");
    }
    try (Connection second = alone || !transaction.isInTransaction() ? null : connector.open()) {
      if (second == null && transaction.isInTransaction()) {
        work.run(connection);
      } else {
        engine.dialect().log().reading(requireNonNullElse(second, connection), work);
      }
    } catch (IOException e) {
      throw Errors.unreadable(e);
    }
  }

  /** Runs work that only reads the log, with the rights that this process has. */
  public void readLog(JobConnection.Work work, Deadline deadline) throws SQLException {
    onLog(work, deadline, true);
  }

  /** Numbers what is waiting, even if the capture job is stopped. */
  public void scan(Deadline deadline) throws SQLException {
    onLog(jobs -> engine.sequencer().number(jobs, Map.of()), deadline);
  }

  /**
   * Why recording has been defeated, by table id, where the log may not have that gap yet. The
   * capture job looks only once a second, and only in an owner's process.
   */
  public Map<Integer, String> unrecordedGaps(List<TrackedTable> tables) throws SQLException {
    Map<Integer, String> reasons = new ConcurrentHashMap<>();
    onLog(
        (jobs, rights) -> reasons.putAll(new UnrecordedGaps(engine, jobs).of(tables)),
        Deadline.standard(),
        true);
    return reasons;
  }

  /**
   * Has changes that were made outside the driver followed now, as far as rights and locks allow.
   * What is left, the capture job does later.
   *
   * @param names the lower-case names of the tables to look at; null for all
   */
  void followSchema(@Nullable Set<String> names) {
    try {
      onLog(
          (jobs, rights) -> {
            if (rights == Rights.OWNER) {
              engine.watcher().follow(jobs, names);
            }
          },
          new Deadline(FOLLOW_SECONDS, () -> false),
          true);
    } catch (SQLException e) {
      LoggerFactory.getLogger(HistoryReader.class).debug("Following a schema change is put off", e);
    }
  }

  /** Runs work on a connection that may use the log and is in no transaction. */
  public void onLog(LogWork work, Deadline deadline) throws SQLException {
    onLog((jobs, rights) -> work.run(jobs), deadline, false);
  }

  /** A pool may have no second connection to give, so this one is used if it can be. */
  private void onLog(JobConnection.Work work, Deadline deadline, boolean onlyReads)
      throws SQLException {
    WriteCapture capture = transaction.capture();
    try {
      if (!engine.hasJobConnection() && onlyReads) {
        capture.withLog(jobs -> work.run(jobs, Rights.OWNER));
      } else if (!engine.hasJobConnection()) {
        transaction.outsideTransaction(() -> runHere(work, Rights.OWNER));
      } else {
        Rights own =
            engine.jobConnection().isPooled() && !transaction.isInTransaction()
                ? engine.storage().rightsOf(connection)
                : Rights.NONE;
        if (suffice(own, onlyReads)) {
          runHere(work, own);
        } else {
          onJobConnection(work, deadline, onlyReads);
        }
      }
    } catch (IOException e) {
      throw Errors.unreadable(e);
    }
  }

  private static boolean suffice(Rights rights, boolean onlyReads) {
    return onlyReads ? rights != Rights.NONE : rights.runsJobs();
  }

  private void runHere(JobConnection.Work work, Rights rights) throws SQLException {
    transaction
        .capture()
        .runInternal(
            () -> {
              try {
                work.run(connection, rights);
              } catch (IOException e) {
                throw Errors.unreadable(e);
              }
            });
  }

  private void onJobConnection(JobConnection.Work work, Deadline deadline, boolean onlyReads)
      throws SQLException {
    AtomicBoolean denied = new AtomicBoolean();
    JobConnection.Work guarded =
        (jobs, rights) -> {
          denied.set(
              !suffice(rights, onlyReads)
                  && engine.dialect().log().existing(jobs).contains("config"));
          if (!denied.get()) {
            work.run(jobs, rights);
          }
        };
    engine.await(guarded, deadline);
    if (denied.get()) {
      engine.reconsiderRights();
      engine.await(guarded, deadline);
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
