package dev.hindsight.capture.session;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import dev.hindsight.capture.engine.Deadline;
import dev.hindsight.capture.engine.Engine;
import dev.hindsight.capture.engine.TableTracker;
import dev.hindsight.capture.jdbc.Action;
import dev.hindsight.capture.model.Config;
import dev.hindsight.capture.model.TrackedTable;
import dev.hindsight.capture.spi.Execution;
import dev.hindsight.capture.spi.TransactionStatus;
import dev.hindsight.capture.spi.WriteCapture;
import dev.hindsight.capture.sql.Ddl;
import dev.hindsight.capture.sql.ParsedSql;
import java.sql.SQLException;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** Runs the application's schema changes, and has capture follow each before it returns. */
final class SchemaChanges {
  /**
   * What can be dropped or altered, and so change a table, without that table's name in the text.
   */
  private static final Set<String> REACH_UNNAMED_TABLES =
      Set.of("schema", "index", "trigger", "type", "");

  private final Engine engine;
  private final CurrentTransaction transaction;
  private final CaptureManager manager;
  private final ConnectionSetup setup;

  SchemaChanges(
      Engine engine,
      CurrentTransaction transaction,
      CaptureManager manager,
      ConnectionSetup setup) {

    this.engine = engine;
    this.transaction = transaction;
    this.manager = manager;
    this.setup = setup;
  }

  void run(ParsedSql ddl, Execution execution) throws SQLException {
    WriteCapture capture = transaction.capture();
    if (!Ddl.isLasting(ddl) || capture.status() == TransactionStatus.FAILED) {
      capture.execute(ddl, execution);
      return;
    }
    try {
      Set<String> names =
          ddl.sql().isAny(ddl.verb(), "DROP", "ALTER")
                  && REACH_UNNAMED_TABLES.contains(Ddl.object(ddl))
              ? null
              : ddl.names();
      List<TrackedTable> named = prepare(ddl, names);
      if (named == null) {
        capture.execute(ddl, execution);
      } else if (engine.dialect().traits().transactionalDdl()) {
        transaction.atomically(
            () -> capture.changeSchema(ddl, execution, named, () -> followOrRollBack(ddl, names)));
      } else {
        // The lock keeps other processes from taking the change for one that was made outside.
        TableTracker tracker = manager.tracker(Deadline.standard());
        AtomicReference<Action> release = new AtomicReference<>();
        Set<String> locked = named.stream().map(table -> table.name().lowerName()).collect(toSet());
        tracker.patiently(() -> release.set(tracker.lock(locked)));
        Action.runThen(
            () -> capture.changeSchema(ddl, execution, named, () -> followCommitted(ddl, names)),
            requireNonNull(release.get()));
      }
    } finally {
      engine.watcher().schemaChanged();
    }
  }

  /**
   * Follows what was changed outside the driver before, so that it is not put down to this
   * statement.
   *
   * @return the tracked tables that the statement names; null if it is left to the capture job, or
   *     concerns no table
   */
  private @Nullable List<TrackedTable> prepare(ParsedSql ddl, @Nullable Set<String> names)
      throws SQLException {
    if (ddl.sql().find("CONCURRENTLY") >= 0
        || Set.of("database", "user", "role").contains(Ddl.object(ddl))) {
      return null;
    }
    // A single writer that has read cannot wait for the write lock any more, so it takes that
    // first.
    if (!engine.hasJobConnection() && transaction.isInTransaction()) {
      manager.tracker(Deadline.standard()).lock(TableTracker.SETTINGS).run();
    }
    try {
      Config config = transaction.reloadConfig();
      if (config == null) {
        // A migration tool's clean may have taken the capture tables along with the rest.
        return setup.asksForCapture()
                && ddl.sql().is(ddl.verb(), "CREATE")
                && Ddl.object(ddl).equals("table")
            ? List.of()
            : null;
      }
      boolean tracked =
          names == null || names.stream().anyMatch(name -> !config.everNamed(name).isEmpty());
      boolean wanted =
          Ddl.object(ddl).equals("table") && ddl.names().stream().anyMatch(config.rules()::mayWant);
      if (!(tracked || wanted) || !manager.isOwner()) {
        return null;
      }
      if (!tracked) {
        return List.of();
      }
      manager.tracker(Deadline.standard()).follow(names, null);
      // Not the engine's copy, which another connection may just have replaced by an older one.
      return requireNonNullElse(transaction.reloadConfig(), config).tablesAmong(ddl.names());
    } catch (SQLException e) {
      if (transaction.capture().status() == TransactionStatus.FAILED) {
        throw e;
      }
      engine.diagnostics().failed("Following a schema change", e);
      return null;
    }
  }

  private void followOrRollBack(ParsedSql ddl, @Nullable Set<String> names) throws SQLException {
    try {
      follow(ddl, names);
    } catch (SQLException e) {
      transaction.markRollbackOnly(e);
      throw e;
    }
  }

  /**
   * The change stands whatever happens here. The capture job then takes it for one made outside the
   * driver.
   */
  private void followCommitted(ParsedSql ddl, @Nullable Set<String> names) {
    try {
      transaction.outsideTransaction(() -> follow(ddl, names));
    } catch (SQLException e) {
      engine.diagnostics().failed("Following a schema change", e);
    }
  }

  private void follow(ParsedSql ddl, @Nullable Set<String> names) throws SQLException {
    if (transaction.config() == null) {
      setup.applyOptions();
    } else {
      manager.tracker(Deadline.standard()).follow(names, ddl);
    }
  }
}
