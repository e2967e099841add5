package dev.hindsight.capture.session;

import dev.hindsight.capture.engine.Engine;
import dev.hindsight.capture.model.Config;
import dev.hindsight.capture.model.TrackedTable;
import dev.hindsight.capture.sql.ParsedSql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * What one connection has found out about the tables that its writes name and that are not tracked.
 */
final class WriteTargets {
  private static final int MAX_NAMES = 1000;

  private final Connection connection;
  private final Engine engine;
  private final Map<String, Boolean> spreading = new HashMap<>();
  private final Set<String> examined = new HashSet<>();
  private long generation;

  WriteTargets(Connection connection, Engine engine) {
    this.connection = connection;
    this.engine = engine;
  }

  /** Whether the write names a tracked table, or may set off changes to one. */
  boolean reachesTrackedTable(ParsedSql write, Config config) throws SQLException {
    if (!config.tablesAmong(write.names()).isEmpty()) {
      return true;
    }
    String name = target(write);
    Boolean spreads = spreading.get(name);
    if (spreads == null) {
      spreads = engine.dialect().catalog().spreadsWrites(connection, name);
      spreading.put(name, spreads);
    }
    return spreads;
  }

  /**
   * The lower-case name of the write's table, if {@code cdc.tables} wants that and it is not
   * tracked, as when it was created outside the driver a moment ago. Each name is given once.
   */
  Optional<String> newTable(ParsedSql write, Config config) throws SQLException {
    String name = target(write);
    boolean isNew =
        config.everNamed(name).stream()
                .noneMatch(table -> table.status() == TrackedTable.Status.PRESENT)
            && examined.add(name)
            && config.rules().mayWant(name)
            && engine.dialect().catalog().tables(connection, Set.of(name)).stream()
                .anyMatch(config.rules()::wants);
    return isNew ? Optional.of(name) : Optional.empty();
  }

  private String target(ParsedSql write) {
    long now = engine.watcher().generation();
    if (now != generation || spreading.size() + examined.size() > MAX_NAMES) {
      generation = now;
      spreading.clear();
      examined.clear();
    }
    return write.targetName();
  }
}
