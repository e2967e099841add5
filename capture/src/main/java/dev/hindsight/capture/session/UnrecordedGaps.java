package dev.hindsight.capture.session;

import dev.hindsight.capture.engine.Engine;
import dev.hindsight.capture.model.Config;
import dev.hindsight.capture.model.TrackedTable;
import dev.hindsight.capture.spi.CaptureInstaller;
import dev.hindsight.capture.spi.CaptureInstaller.Installation;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Compares tables' triggers with their seals, to find the gaps that the log does not have yet. */
record UnrecordedGaps(Engine engine, Connection connection) {
  private static final int ATTEMPTS = 3;

  /**
   * The reasons, by table id. Against an older seal, Hindsight's own work since then would look
   * like a defeat, so it looks again if a suspect's settings have changed meanwhile.
   */
  Map<Integer, String> of(List<TrackedTable> tables) throws SQLException {
    Config config = engine.storage().settings().read(connection);
    for (int attempt = 1; ; attempt++) {
      Config used = config;
      Map<Integer, String> reasons = compare(tables, used);
      Config newest = reasons.isEmpty() ? used : engine.storage().settings().read(connection);
      if (attempt == ATTEMPTS
          || reasons.keySet().stream()
              .allMatch(id -> Objects.equals(stored(used, id), stored(newest, id)))) {
        return reasons;
      }
      config = newest;
    }
  }

  private static @Nullable TrackedTable stored(@Nullable Config config, int id) {
    return config == null ? null : config.table(id).orElse(null);
  }

  private Map<Integer, String> compare(List<TrackedTable> tables, @Nullable Config config)
      throws SQLException {
    TrackedTable only = tables.size() == 1 ? stored(config, tables.get(0).id()) : null;
    Map<Integer, Installation> installed =
        installer().installed(connection, only == null ? null : Set.of(only.name().lowerName()));
    Map<Integer, String> reasons = new HashMap<>();
    for (TrackedTable table : tables) {
      reason(stored(config, table.id()), installed.get(table.id()))
          .ifPresent(reason -> reasons.put(table.id(), reason));
    }
    return reasons;
  }

  private Optional<String> reason(@Nullable TrackedTable table, @Nullable Installation found)
      throws SQLException {
    if (table == null) {
      return Optional.of("Capture of the table was disabled while this statement ran");
    } else if (table.pendingGap() != null) {
      return Optional.of(table.pendingGap());
    }
    return table.status() == TrackedTable.Status.PRESENT
            && table.seal() != null
            && !new Installation(table.name(), table.seal()).equals(found)
        ? installer().gap(connection, table, found, null)
        : Optional.empty();
  }

  private CaptureInstaller installer() {
    return engine.dialect().installer();
  }
}
