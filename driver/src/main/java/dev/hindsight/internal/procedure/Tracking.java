package dev.hindsight.internal.procedure;

import dev.hindsight.capture.engine.TableTracker;
import dev.hindsight.capture.jdbc.Errors;
import dev.hindsight.capture.model.CaptureInstance;
import dev.hindsight.capture.model.Config;
import dev.hindsight.capture.model.TableName;
import dev.hindsight.capture.model.TrackedTable;
import dev.hindsight.capture.session.CaptureManager;
import dev.hindsight.capture.session.Session;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Enables and disables the database, and disables tables. */
final class Tracking {
  private Tracking() {}

  /** Runs work that waits for busy tables as long as the statement may. */
  static void manage(Invocation call, CaptureManager.Work work) throws SQLException {
    call.session().manageInSteps("call sys." + call.name(), call.request().deadline(), work);
  }

  static void enableDatabase(Invocation call) throws SQLException {
    boolean enabled = call.viewer().settings() != null;
    if (enabled) {
      call.request()
          .warn(
              new SQLWarning(
                  "Change data capture is already enabled for this database", "01000", 22905));
    }
    // For the owner, enabling again also mends what was changed outside the driver.
    if (!enabled || call.viewer().isOwner()) {
      manage(
          call,
          tracker -> {
            tracker.enableDatabase(config -> config);
            tracker.follow(null, null);
          });
    }
  }

  static void disableDatabase(Invocation call) throws SQLException {
    if (call.session().dialect().log().existing(call.connection()).isEmpty()) {
      call.request().warn(new SQLWarning(call.notEnabled(), "01000", Invocation.NOT_ENABLED));
    } else {
      manage(call, TableTracker::disableDatabase);
    }
  }

  static void disableTable(Invocation call) throws SQLException {
    String name = call.arguments().required("capture_instance");
    call.config();
    manage(
        call,
        tracker -> {
          TableName table = tracked(call, call.enabled(tracker.config()));
          tracker.disable(table, config -> without(call, config, table, name));
        });
    Session session = call.session();
    // In a transaction that may yet be rolled back, the history is left to the cleanup job.
    if (!session.dialect().traits().transactionalDdl() || !session.inTransaction()) {
      call.purge();
    }
  }

  private static Config without(Invocation call, Config config, TableName table, String name)
      throws SQLException {
    List<CaptureInstance> instances =
        config.tables().stream()
            .filter(each -> each.name().equals(table))
            .flatMap(each -> config.instancesOf(each.id()).stream())
            .toList();
    Optional<CaptureInstance> named = call.viewer().find(config, name).filter(instances::contains);
    if (named.isEmpty() && !name.equalsIgnoreCase("all")) {
      throw Errors.numbered(
          22960,
          table
              + " has no capture instance "
              + Errors.printable(name)
              + ". Name one of "
              + Errors.printable(instances.stream().map(CaptureInstance::name).toList())
              + ", or 'all'.");
    }
    Config changed = config.without(named.map(List::of).orElse(instances));
    // As in SQL Server, the last instance takes the jobs along; but not those that came with
    // cdc.tables, which can add a table at any moment.
    if (changed.instances().isEmpty() && config.rules().tables().isEmpty()) {
      changed = changed.withJobs(null, null);
    }
    boolean gone = changed.table(table).isEmpty();
    return gone && config.rules().wants(table)
        ? changed.with(config.rules().declining(table))
        : changed;
  }

  /** The tracked table that the arguments name; it may have been dropped. */
  static TableName tracked(Invocation call, Config config) throws SQLException {
    Set<TableName> tracked =
        config.tables().stream().map(TrackedTable::name).collect(Collectors.toSet());
    Optional<TableName> table =
        call.table(
            Stream.concat(
                    tracked.stream(),
                    call.session().dialect().catalog().tables(call.connection(), null).stream())
                .distinct()
                .toList());
    if (table.isEmpty()) {
      throw Errors.numbered(EnableTable.NO_SUCH_TABLE, "There is no table " + call.writtenTable());
    } else if (!tracked.contains(table.get())) {
      throw Errors.numbered(22985, table.get() + " is not tracked");
    }
    return table.get();
  }
}
