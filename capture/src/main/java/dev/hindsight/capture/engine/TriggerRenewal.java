package dev.hindsight.capture.engine;

import static java.util.Objects.requireNonNull;

import dev.hindsight.capture.engine.SchemaSurvey.Finding;
import dev.hindsight.capture.jdbc.Action;
import dev.hindsight.capture.jdbc.Errors;
import dev.hindsight.capture.model.CaptureInstance;
import dev.hindsight.capture.model.Config;
import dev.hindsight.capture.model.HistoryEvent;
import dev.hindsight.capture.model.TableName;
import dev.hindsight.capture.model.TableSchema;
import dev.hindsight.capture.model.TrackedTable;
import dev.hindsight.capture.model.TrackingRules;
import dev.hindsight.capture.outbox.ChangeBuffer;
import dev.hindsight.capture.outbox.RecordedSchema;
import dev.hindsight.capture.spi.CaptureInstaller.Installation;
import dev.hindsight.capture.spi.Dialect;
import dev.hindsight.capture.sql.Ddl;
import dev.hindsight.capture.sql.ParsedSql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Acts on one {@link SchemaSurvey}: brings the triggers and the settings in line with the tables,
 * and tells the log what has happened. The caller holds the tables' locks.
 *
 * <p>Where schema changes commit by themselves the order is: the settings, the triggers, the log's
 * entries, and last the new seals. A table whose seal is not saved is found by the next survey, so
 * a crash in between loses no gap.
 */
final class TriggerRenewal {
  private static final Logger LOG = LoggerFactory.getLogger(TriggerRenewal.class);
  private static final String OUTSIDE = "-- changed outside the driver: ";

  private final Connection connection;
  private final Dialect dialect;
  private final TableTracker tracker;
  private final ChangeBuffer buffer;
  private final @Nullable ParsedSql ddl;
  private final Map<Integer, TableSchema> schemas = new HashMap<>();

  /**
   * The statement is the one that made the changes, or null if they were made outside the driver.
   */
  TriggerRenewal(
      Connection connection,
      Dialect dialect,
      TableTracker tracker,
      ChangeBuffer buffer,
      @Nullable ParsedSql ddl) {
    this.connection = connection;
    this.dialect = dialect;
    this.tracker = tracker;
    this.buffer = buffer;
    this.ddl = ddl;
  }

  /**
   * Does it.
   *
   * @param stored the settings as the database has them
   * @param surveyed the same, or with a table or an instance that is being enabled
   */
  void run(Config stored, Config surveyed, SchemaSurvey survey) throws SQLException {
    List<Finding> findings = new ArrayList<>(survey.findings());
    Config config = surveyed;
    for (Finding finding : findings) {
      config = config.with(finding.located());
    }
    for (TableName name : survey.wanted()) {
      Optional<String> obstacle = dialect.installer().obstacle(connection, name);
      if (obstacle.isPresent()) {
        tracker.warnOnce("Not tracking " + name + ": " + obstacle.get());
      } else {
        TrackedTable table = TrackedTable.of(config.newId(), name, true);
        config = withInstance(config.with(table), table);
        findings.add(new Finding(table, table, null));
      }
    }
    for (Finding finding : findings) {
      config = config.with(examine(finding, config.rules()));
    }
    List<CaptureInstance> added =
        findings.stream()
            .map(finding -> finding.stored().id())
            .map(config::instancesOf)
            .flatMap(List::stream)
            .filter(instance -> !stored.instancesOf(instance.table()).contains(instance))
            .toList();
    // Nothing would show that a second instance of a sealed table lacks its start, so it is saved
    // last.
    List<CaptureInstance> later =
        added.stream().filter(instance -> stored.table(instance.table()).isPresent()).toList();
    Config saved = tracker.save(later.isEmpty() ? config : config.without(later));
    try {
      saved = renew(saved, findings, survey.strayTriggers());
    } catch (SQLException e) {
      if (!dialect.traits().transactionalDdl() && !added.isEmpty()) {
        Action.cleanUp(e, () -> tracker.save(requireNonNull(tracker.config()).without(added)));
      }
      throw e;
    }
    for (CaptureInstance instance : later) {
      saved = saved.with(instance);
    }
    for (Finding finding : findings) {
      tell(finding, config, added);
    }
    buffer.flush();
    tracker.save(saved);
  }

  private Config withInstance(Config config, TrackedTable table) throws SQLException {
    String base = table.name().schema() + "_" + table.name().name();
    String name = base;
    for (int number = 2; config.instance(name).isPresent(); number++) {
      name = base + "_" + number;
    }
    boolean hasKey = !schema(table, config.rules()).key().isEmpty();
    return config.with(
        new CaptureInstance(config.newId(), name, table.id(), hasKey, null, null, null, null));
  }

  /**
   * The table's columns, with the excluded ones marked. A key with an excluded column is no key.
   */
  private TableSchema schema(TrackedTable table, TrackingRules rules) throws SQLException {
    TableSchema schema = schemas.get(table.id());
    if (schema == null) {
      schema = rules.apply(table, dialect.catalog().shape(connection, table.name()));
      if (schema.hiddenKeyColumn().isPresent()) {
        tracker.warnOnce(
            "A column of the primary key of "
                + table.name()
                + " is excluded, so its history cannot tell its rows apart");
        schema = new TableSchema(schema.origin(), schema.columns(), List.of());
      }
      schemas.put(table.id(), schema);
    }
    return schema;
  }

  /** The table as it is now, with the gap that it is owed. */
  private TrackedTable examine(Finding finding, TrackingRules rules) throws SQLException {
    TrackedTable table = finding.located();
    if (!finding.isPresent()) {
      return table;
    }
    return table
        .excluding(rules.excludedIn(table))
        .seenAs(schema(table, rules))
        .withPendingGap(gap(finding));
  }

  private @Nullable String gap(Finding finding) throws SQLException {
    TrackedTable stored = finding.stored();
    Installation triggers = finding.triggers();
    if (stored.pendingGap() != null || stored.seal() == null) {
      return stored.pendingGap();
    } else if (triggers == null || !finding.keepsTriggers()) {
      return isReplaced(finding)
          ? "Another table took this one's name; the difference between their rows was not recorded"
          : "The table's triggers were dropped, or the table was replaced, outside the driver";
    }
    return triggers.seal().equals(stored.seal())
        ? null
        : dialect.installer().gap(connection, stored, triggers, ddl).orElse(null);
  }

  /** Whether its history is known to go on in another physical table than before. */
  private boolean isReplaced(Finding finding) {
    return finding.isPresent()
        && finding.stored().seal() != null
        && !finding.keepsTriggers()
        && (finding.triggers() != null
            || finding.hasMoved()
            || (ddl != null && Ddl.object(ddl).equals("table")));
  }

  /**
   * Returns the settings with the new seals. All removing comes first, since tables may have
   * swapped names.
   */
  private Config renew(Config saved, List<Finding> findings, Map<Integer, TableName> strayTriggers)
      throws SQLException {
    for (Map.Entry<Integer, TableName> stray : strayTriggers.entrySet()) {
      dialect.installer().remove(connection, stray.getKey(), stray.getValue());
    }
    for (Finding finding : findings) {
      Installation triggers = finding.triggers();
      if (!finding.keepsTriggers() && (triggers != null || finding.stored().seal() != null)) {
        dialect
            .installer()
            .remove(connection, finding.stored().id(), triggers == null ? null : triggers.table());
      }
    }
    Config sealed = saved;
    for (Finding finding : findings) {
      if (finding.isPresent()) {
        TrackedTable table = saved.table(finding.stored().id()).orElseThrow();
        sealed =
            sealed.with(
                table.sealed(
                    dialect.installer().install(connection, table, schema(table, saved.rules()))));
      }
    }
    return sealed;
  }

  /**
   * A CREATE TABLE alters nothing: it has found the table there, or has made it just before another
   * connection began to track it.
   */
  private static boolean alters(ParsedSql ddl, TrackedTable table) {
    return !ddl.sql().is(ddl.verb(), "CREATE") && Ddl.isAbout(ddl, table.name().name());
  }

  /** Puts the table's schema change, its gap and its instances' starts in the buffer. */
  private void tell(Finding finding, Config config, List<CaptureInstance> added)
      throws SQLException {
    TrackedTable table = config.table(finding.stored().id()).orElseThrow();
    RecordedSchema schema =
        finding.isPresent() ? RecordedSchema.of(table.id(), schema(table, config.rules())) : null;
    boolean moved = finding.hasMoved() || isReplaced(finding);
    boolean isNew = finding.stored().seal() == null;
    if (ddl != null && !isNew && (moved || (schema != null && alters(ddl, table)))) {
      buffer.ddl(table.id(), schema, ddl.sql().text().strip(), Ddl.renamedColumns(ddl.sql()));
    } else if (moved) {
      buffer.ddl(
          table.id(),
          schema,
          OUTSIDE
              + (schema == null
                  ? "DROP TABLE "
                  : isReplaced(finding) ? "CREATE TABLE " : "RENAME TO ")
              + table.name(),
          Map.of());
    }
    if (schema != null && table.pendingGap() != null) {
      LOG.warn(
          "The history of {} has a gap: {}", table.name(), Errors.printable(table.pendingGap()));
      buffer.gap(table.id(), table.pendingGap());
    }
    for (CaptureInstance instance : config.instancesOf(table.id())) {
      if (schema != null && (isNew || added.contains(instance))) {
        buffer.start(instance.id(), schema);
      }
      if (added.contains(instance)) {
        buffer.event(
            new HistoryEvent(
                "enable", instance.name(), instance.id(), null, table.name().toString()));
      }
    }
  }
}
