package dev.hindsight.capture;

import dev.hindsight.capture.catalog.Config;
import dev.hindsight.capture.catalog.Job;
import dev.hindsight.capture.dialect.LogSql;
import dev.hindsight.capture.jdbc.Errors;
import dev.hindsight.capture.log.Cleanup;
import dev.hindsight.store.Lsn;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Expires history on a schedule. */
final class CleanupJob {
  private static final Logger LOG = LoggerFactory.getLogger(CleanupJob.class);
  static final long FIRST_RUN_SECONDS = 1;
  static final long PERIOD_SECONDS = 60;

  private final Engine engine;
  private final long startMicros = Lsn.micros(Instant.now());
  private final long startNanos = System.nanoTime();
  private final AtomicBoolean due = new AtomicBoolean(true);
  private volatile String heldBy = "";

  CleanupJob(Engine engine) {
    this.engine = engine;
  }

  /** The scheduler's part: it puts a request on the ring, or leaves the work to the next commit. */
  void schedule() {
    Config config = engine.config();
    Job job = config == null ? null : config.effectiveCleanup();
    if (job == null || !job.running()) {
      return;
    }
    if (!engine.hasJobConnection()) {
      due.set(true);
      engine.dropExpiredFromStore();
      return;
    }
    engine.post(
        "Cleaning up",
        (connection, rights) -> {
          if (rights != JobConnection.Rights.NONE
              && !engine.dialect().log().isReadOnly(connection)) {
            run(connection);
          }
        });
  }

  /** One run, on a connection that is in no transaction. */
  void run(Connection connection) throws SQLException, IOException {
    LogSql log = engine.dialect().log();
    Cleanup cleanup = new Cleanup(connection, engine.tables());
    log.headTransaction(connection, () -> expire(connection, cleanup));
    deleteExpired(connection);
  }

  void deleteExpired(Connection connection) throws SQLException, IOException {
    Cleanup cleanup = new Cleanup(connection, engine.tables());
    boolean deleted = false;
    while (cleanup.deleteSome()) {
      deleted = true;
    }
    if (deleted) {
      engine.dialect().log().tidy(connection);
    }
    engine.materializer().catchUp(connection);
  }

  /** A bounded run inside a single writer's commit, if one is due. */
  void runIfDue(Connection connection) throws SQLException {
    Config config = engine.config();
    Job job = config == null ? null : config.effectiveCleanup();
    if (job != null && job.running() && due.getAndSet(false)) {
      Cleanup cleanup = new Cleanup(connection, engine.tables());
      expire(connection, cleanup);
      due.set(cleanup.deleteSome());
    }
  }

  /** Two clocks must agree that history is old, so that a jump of one erases nothing. */
  private void expire(Connection connection, Cleanup cleanup) throws SQLException {
    Config config = engine.reloadConfig(connection);
    Job job = config == null ? null : config.effectiveCleanup();
    if (job == null || job.retentionMinutes() >= Job.FOREVER) {
      return;
    }
    long now =
        Math.min(
            engine.dialect().log().now(connection),
            startMicros + (System.nanoTime() - startNanos) / 1000);
    String holder =
        cleanup
            .expireBelow(now - TimeUnit.MINUTES.toMicros(job.retentionMinutes()))
            .map(Cleanup.Reader::name)
            .orElse("");
    if (!holder.isEmpty() && !holder.equals(heldBy)) {
      LOG.warn(
          "Database {}: cleanup keeps expired history because subscription {} has not read it. Drop it with sp_cdc_drop_subscription if it is no longer used.",
          Errors.printable(engine.dialect().site().name()),
          Errors.printable(holder));
    }
    heldBy = holder;
  }
}
