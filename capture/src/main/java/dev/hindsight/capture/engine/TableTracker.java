package dev.hindsight.capture.engine;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.hindsight.capture.jdbc.Action;
import dev.hindsight.capture.model.CaptureInstance;
import dev.hindsight.capture.model.Config;
import dev.hindsight.capture.model.HistoryEvent;
import dev.hindsight.capture.model.JobSettings;
import dev.hindsight.capture.model.TableName;
import dev.hindsight.capture.model.TableSchema;
import dev.hindsight.capture.model.TrackedTable;
import dev.hindsight.capture.model.TrackingRules;
import dev.hindsight.capture.outbox.ChangeBuffer;
import dev.hindsight.capture.spi.CaptureInstaller;
import dev.hindsight.capture.spi.Dialect;
import dev.hindsight.capture.spi.TableBusyException;
import dev.hindsight.capture.sql.Ddl;
import dev.hindsight.capture.sql.ParsedSql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Changes what is tracked, on an owner's connection. It works in steps that each lock as few tables
 * as they can and wait only a moment, so that the application's traffic goes on beside it.
 */
public final class TableTracker {
  /** The name under which the database's own settings are locked. */
  public static final Set<String> SETTINGS = Set.of("");

  private static final Logger LOG = LoggerFactory.getLogger(TableTracker.class);

  /** The connection's side of the work. */
  public interface Host {
    /**
     * Runs the work as one transaction where schema changes can be part of one, and else in
     * autocommit mode.
     */
    void atomically(Action work) throws SQLException;

    /** Where entries for the log go. */
    ChangeBuffer buffer();

    /** Hears of settings that were saved; null once the database is disabled. */
    void saved(@Nullable Config config);

    /** Waits before a step is tried again, or throws if it should not be. */
    void pause(TableBusyException busy) throws SQLException;
  }

  /** Turns the present settings into the wanted ones. It may be called again. */
  public interface Edit {
    Config apply(Config config) throws SQLException;
  }

  private final Connection connection;
  private final Engine engine;
  private final Dialect dialect;
  private final Host host;

  /** The settings that were last read or saved here, from which the next save starts. */
  private @Nullable Config current;

  public TableTracker(Connection connection, Engine engine, Host host) {
    this.connection = connection;
    this.engine = engine;
    this.dialect = engine.dialect();
    this.host = host;
  }

  /**
   * Runs the work atomically, while nobody else manages these tables. It is repeated while a table
   * is busy.
   */
  public void step(Set<String> names, Action work) throws SQLException {
    patiently(() -> host.atomically(() -> Action.runThen(work, lock(names))));
  }

  /** Repeats the work while a table is busy. */
  public void patiently(Action work) throws SQLException {
    while (true) {
      try {
        work.run();
        return;
      } catch (TableBusyException busy) {
        host.pause(busy);
      }
    }
  }

  /** Takes all of the names' locks or none, and returns how to give them back. */
  public Action lock(Set<String> names) throws SQLException {
    List<Action> releases = new ArrayList<>();
    Action release =
        () -> {
          for (Action one : releases) {
            one.run();
          }
        };
    for (String name : new TreeSet<>(names)) {
      Action one = dialect.installer().tryLock(connection, name);
      if (one == null) {
        release.run();
        throw new TableBusyException(name.isEmpty() ? "the table of settings" : name, null);
      }
      releases.add(one);
    }
    return release;
  }

  /** Reads the settings; null if the database is not enabled. */
  public @Nullable Config config() throws SQLException {
    current = engine.storage().settings().readUnchecked(connection);
    return current;
  }

  /**
   * Saves settings that were made from the last {@link #config}. Triggers follow them only by
   * {@link #follow}.
   */
  public Config save(Config wanted) throws SQLException {
    Config before = requireNonNull(current);
    Config saved =
        wanted.equals(before)
            ? before
            : engine.storage().settings().write(connection, before, wanted);
    current = saved;
    host.saved(saved);
    return saved;
  }

  /** Adds a row to {@code cdc.events}, within a step. */
  public void event(HistoryEvent event) throws SQLException {
    host.buffer().event(event);
    host.buffer().flush();
  }

  /** Enables the database, unless it is enabled. The edit makes its first settings. */
  public void enableDatabase(Edit first) throws SQLException {
    if (config() != null) {
      return;
    }
    step(
        SETTINGS,
        () -> {
          if (config() == null) {
            engine.storage().install(connection);
            Config config = save(first.apply(requireNonNull(config())));
            event(new HistoryEvent("enable", null, null, null));
            LOG.info(
                "Change data capture is enabled. History is kept for {} minutes.",
                requireNonNullElse(config.cleanup(), JobSettings.CLEANUP).retentionMinutes());
          }
        });
  }

  /** Forgets the tables first, so that nobody puts back the triggers that are being removed. */
  public void disableDatabase() throws SQLException {
    step(
        SETTINGS,
        () -> {
          Config config = config();
          if (config != null) {
            save(config.with(TrackingRules.NONE).without(config.instances()).withJobs(null, null));
          }
        });
    for (Map.Entry<Integer, CaptureInstaller.Installation> triggers :
        dialect.installer().installed(connection, null).entrySet()) {
      TableName table = triggers.getValue().table();
      step(
          Set.of(table.lowerName()),
          () -> dialect.installer().remove(connection, triggers.getKey(), table));
    }
    step(
        SETTINGS,
        () -> {
          dialect.log().uninstall(connection);
          host.saved(null);
        });
  }

  /**
   * Renews a table's triggers for the edited settings, and starts any instance that the edit adds.
   */
  public void enable(TableName table, Edit edit) throws SQLException {
    Set<String> names = Set.of(table.lowerName());
    follow(names, null);
    step(names, () -> renew(edit, names, tracked -> tracked.name().equals(table), null));
  }

  /** Keeps the values of one more column out of a tracked table's history, from now on. */
  public void exclude(TrackedTable table, String column) throws SQLException {
    if (table.status() == TrackedTable.Status.PRESENT) {
      enable(
          table.name(),
          config -> {
            TrackedTable stored = config.table(table.id()).orElseThrow();
            TableSchema schema =
                config.rules().apply(stored, dialect.catalog().shape(connection, stored.name()));
            return config.with(stored.seenAs(schema.hiding(List.of(column))));
          });
    }
  }

  /** Ends the instances that the edit takes from this table. */
  public void disable(TableName table, Edit edit) throws SQLException {
    Set<String> names = Set.of(table.lowerName());
    List<Integer> ended = new ArrayList<>();
    step(
        names,
        () -> {
          Config stored = requireNonNull(config());
          Config saved = save(edit.apply(stored));
          for (CaptureInstance instance : stored.instances()) {
            if (!saved.instancesOf(instance.table()).contains(instance)) {
              event(
                  new HistoryEvent(
                      "disable", instance.name(), instance.id(), null, table.toString()));
              if (saved.table(instance.table()).isEmpty()) {
                ended.add(instance.table());
              }
            }
          }
        });
    step(
        names,
        () -> {
          Map<Integer, CaptureInstaller.Installation> installed =
              dialect.installer().installed(connection, names);
          for (int id : ended) {
            dialect
                .installer()
                .remove(
                    connection, id, installed.containsKey(id) ? installed.get(id).table() : null);
          }
        });
  }

  /**
   * Brings the triggers and the settings in line with the tables. A table that fails does not keep
   * the others from their turn.
   *
   * @param names the lower-case names of the tables to look at; null for all
   * @param ddl the statement that has changed them, or null if that was done outside the driver
   */
  public void follow(@Nullable Set<String> names, @Nullable ParsedSql ddl) throws SQLException {
    Config config = config();
    if (config == null) {
      return;
    }
    Predicate<TrackedTable> altered = table -> ddl != null && Ddl.isAbout(ddl, table.name().name());
    SQLException failure = null;
    for (Set<String> group :
        new SchemaSurvey(connection, dialect, config, names, altered).groups()) {
      try {
        step(group, () -> renew(stored -> stored, group, altered, ddl));
      } catch (SQLException e) {
        failure = requireNonNullElse(failure, e);
      }
    }
    if (failure != null) {
      throw failure;
    }
  }

  /**
   * Acts on the tables whose names are locked. They may turn out to concern others, as when one is
   * a tracked table that is just being renamed. Then it locks those too, and looks again.
   */
  private void renew(
      Edit edit, Set<String> locked, Predicate<TrackedTable> chosen, @Nullable ParsedSql ddl)
      throws SQLException {
    Config stored = config();
    if (stored == null) {
      return;
    }
    Config wanted = edit.apply(stored);
    SchemaSurvey survey = new SchemaSurvey(connection, dialect, wanted, locked, chosen);
    Set<String> concerned = new HashSet<>(locked);
    survey.groups().forEach(concerned::addAll);
    if (concerned.equals(locked)) {
      new TriggerRenewal(connection, dialect, this, host.buffer(), ddl).run(stored, wanted, survey);
    } else {
      Action.runThen(() -> renew(edit, concerned, chosen, ddl), lock(concerned));
    }
  }

  public void warnOnce(String message) {
    engine.watcher().warnOnce(message);
  }
}
