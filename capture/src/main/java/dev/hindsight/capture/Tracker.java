package dev.hindsight.capture;

import static java.util.Objects.requireNonNull;

import dev.hindsight.capture.catalog.Config;
import dev.hindsight.capture.catalog.Instance;
import dev.hindsight.capture.catalog.Job;
import dev.hindsight.capture.catalog.Relocation;
import dev.hindsight.capture.catalog.Rules;
import dev.hindsight.capture.catalog.Shape;
import dev.hindsight.capture.catalog.State;
import dev.hindsight.capture.catalog.TableName;
import dev.hindsight.capture.catalog.TrackedTable;
import dev.hindsight.capture.dialect.Dialect;
import dev.hindsight.capture.dialect.LogSql;
import dev.hindsight.capture.dialect.SchemaSql;
import dev.hindsight.capture.jdbc.Action;
import dev.hindsight.capture.jdbc.Errors;
import dev.hindsight.capture.log.Chunk;
import dev.hindsight.capture.log.LogTables;
import dev.hindsight.capture.log.Source;
import dev.hindsight.capture.log.TransactionBuffer;
import dev.hindsight.capture.sql.Ddl;
import dev.hindsight.capture.sql.Plan;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Changes what is tracked, and keeps the settings and the schema's markers in step. It works on an
 * owner's connection, and tells the log through the given buffer.
 *
 * <p>Where schema changes commit by themselves, the order is: settings, markers, log entries. Each
 * later step can be made up for by {@link #follow}, so a crash between them loses nothing.
 */
public final class Tracker {
  private static final Logger LOG = LoggerFactory.getLogger(Tracker.class);

  private final Connection connection;
  private final SchemaSql schema;
  private final LogTables tables;
  private final TransactionBuffer buffer;
  private final Consumer<@Nullable Config> onSave;

  Tracker(
      Connection connection,
      Dialect dialect,
      LogTables tables,
      TransactionBuffer buffer,
      Consumer<@Nullable Config> onSave) {
    this.onSave = onSave;
    this.connection = connection;
    this.schema = dialect.schema();
    this.tables = tables;
    this.buffer = buffer;
  }

  public @Nullable Config config() throws SQLException {
    return tables.readConfig(connection);
  }

  /** Enables the database if need be. */
  public Config enableDatabase() throws SQLException {
    Config config = config();
    if (config == null || !tables.sql().existing(connection).containsAll(LogSql.TABLES)) {
      tables.install(connection);
      config = requireNonNull(config());
      onSave.accept(config);
      LOG.info(
          "Change data capture is enabled. History is kept for {} minutes unless cdc.retention says otherwise.",
          Job.CLEANUP.retentionMinutes());
    }
    return config;
  }

  public void disableDatabase() throws SQLException {
    schema.arm(connection, Rules.NONE, Map.of());
    tables.sql().uninstall(connection);
    onSave.accept(null);
  }

  /** Saves changed settings and brings the schema in line with them. */
  public void change(Config before, Config wanted) throws SQLException {
    Config saved = save(wanted);
    try {
      follow(null, saved, before);
    } catch (SQLException e) {
      if (!schema.isTransactional()) {
        ((Action) () -> undo(before)).after(e);
      }
      throw e;
    }
  }

  private void undo(Config before) throws SQLException {
    Config now = requireNonNull(config());
    Config restored =
        new Config(
            now.id(),
            now.version(),
            now.lastId(),
            before.tables(),
            before.instances(),
            before.rules(),
            before.feeders(),
            before.capture(),
            before.cleanup());
    follow(null, save(restored), before);
  }

  /** Saves changed settings that the schema does not depend on. */
  public Config save(Config wanted) throws SQLException {
    Config saved = tables.writeConfig(connection, wanted);
    onSave.accept(saved);
    return saved;
  }

  /**
   * Finds each tracked table again after a schema change.
   *
   * @param ddl the statement, or null if the change was made outside the driver
   */
  public void follow(@Nullable Plan ddl) throws SQLException {
    Config config = tables.sql().existing(connection).containsAll(LogSql.TABLES) ? config() : null;
    if (config != null) {
      follow(ddl, config, config);
    }
  }

  private void follow(@Nullable Plan ddl, Config saved, Config before) throws SQLException {
    List<TableName> existing = schema.tables(connection);
    Relocation moves = new Relocation(saved, schema.markers(connection), existing);
    Config config = trackWanted(moves.config(), existing);
    Map<TrackedTable, Shape> shapes = new LinkedHashMap<>();
    for (TrackedTable table : config.tables()) {
      if (table.status() == TrackedTable.Status.PRESENT) {
        Shape shape = concealed(config, table);
        config = config.with(table.seenAs(shape));
        shapes.put(table.seenAs(shape), shape);
      }
    }
    Config withTables = config;
    config =
        config.withFeeders(
            shapes.isEmpty()
                ? List.of()
                : schema
                    .feeders(connection, shapes.keySet().stream().map(TrackedTable::name).toList())
                    .stream()
                    .filter(name -> withTables.tablesAmong(Set.of(name)).isEmpty())
                    .distinct()
                    .sorted()
                    .toList());
    if (!config.equals(saved)) {
      config = save(config);
    }
    schema.arm(connection, config.rules(), shapes);
    buffer.follow(Chunk.LAST);
    State state = tables.readHead(connection, false).state();
    for (TrackedTable table : config.tables()) {
      Source source = shapes.containsKey(table) ? Source.of(table.id(), shapes.get(table)) : null;
      before
          .table(table.id())
          .ifPresent(
              old ->
                  tell(
                      ddl,
                      old,
                      table,
                      source,
                      moves.wasReplaced(table.id()) && state.latest(table.id()).isPresent()));
      for (Instance instance : config.instancesOf(table.id())) {
        if (source != null && !state.starts().containsKey(instance.id())) {
          buffer.start(instance.id(), source);
        }
      }
    }
    buffer.flush();
  }

  private Shape concealed(Config config, TrackedTable table) throws SQLException {
    Shape shape = schema.shape(connection, table.name());
    Shape marked = config.rules().apply(table, shape);
    for (Shape.Column column : marked.columns()) {
      if (column.hidden() && marked.key().contains(column.name())) {
        throw Errors.refusal(
            "Cannot exclude "
                + Errors.printable(column.name())
                + " of "
                + table.name()
                + ": it is part of the primary key. Narrow cdc.exclude.");
      }
    }
    return marked;
  }

  private void tell(
      @Nullable Plan ddl,
      TrackedTable old,
      TrackedTable now,
      @Nullable Source source,
      boolean replaced) {
    boolean moved = !old.name().equals(now.name()) || old.status() != now.status() || replaced;
    if (ddl != null && (moved || (source != null && Ddl.isAbout(ddl, now.name().name())))) {
      buffer.ddl(now.id(), source, ddl.sql().text().strip(), Ddl.renamedColumns(ddl.sql()));
    } else if (moved) {
      buffer.ddl(
          now.id(),
          source,
          "-- changed outside the driver: "
              + (source == null ? "DROP TABLE " : replaced ? "CREATE TABLE " : "RENAME TO ")
              + now.name(),
          Map.of());
    }
    // A table that is renamed into a tracked one's place is a migration's copy of its rows.
    if (replaced && (ddl == null || ddl.sql().is(ddl.verb(), "CREATE"))) {
      buffer.gap(
          now.id(),
          "The table was dropped and created again; its rows were not recorded as deleted");
    } else if (ddl != null && Ddl.isAbout(ddl, now.name().name()) && Ddl.movesPartitions(ddl)) {
      buffer.gap(now.id(), "Rows came or went with a partition");
    }
  }

  /** Adds the tables that {@code cdc.tables} asks for. */
  private Config trackWanted(Config start, List<TableName> existing) throws SQLException {
    Config config = start;
    for (TableName name : existing) {
      if (config.rules().wants(name)
          && config.table(name).isEmpty()
          && (config.rules().names(name) || !schema.isPartOfAnother(connection, name))) {
        Optional<String> obstacle = schema.obstacle(connection, name);
        if (obstacle.isPresent()) {
          LOG.warn("Not tracking {}: {}", name, obstacle.get());
          continue;
        }
        TrackedTable table = TrackedTable.of(config.nextId(), name, true);
        config = config.with(table);
        boolean hasKey = !schema.shape(connection, name).key().isEmpty();
        config =
            config.with(
                new Instance(
                    config.nextId(),
                    freeName(config, name),
                    table.id(),
                    hasKey,
                    null,
                    null,
                    null,
                    null));
      }
    }
    return config;
  }

  private static String freeName(Config config, TableName table) {
    String base = table.schema() + "_" + table.name();
    String name = base;
    for (int number = 2; config.instance(name).isPresent(); number++) {
      name = base + "_" + number;
    }
    return name;
  }
}
