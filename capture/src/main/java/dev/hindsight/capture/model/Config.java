package dev.hindsight.capture.model;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What the database's owner has asked for: its settings, its tracked tables and their capture
 * instances. Every user may read it, and only the owner may change it. Immutable.
 */
public final class Config {
  /** Lower ids belong to the log's own tables. */
  private static final int FIRST_ID = 16;

  private static final int ID_LIMIT = 1 << 30;

  private final DatabaseSettings settings;
  private final Map<Integer, TrackedTable> byId = new LinkedHashMap<>();
  private final Map<String, List<TrackedTable>> byAnyName = new HashMap<>();
  private final Map<Integer, List<CaptureInstance>> instancesByTable;
  private final List<TrackedTable> tables;
  private final List<CaptureInstance> instances;

  public Config(
      DatabaseSettings settings,
      Collection<TrackedTable> tables,
      Collection<CaptureInstance> instances) {
    this.settings = settings;
    this.tables =
        tables.stream()
            .sorted(
                Comparator.comparingLong(TrackedTable::since).thenComparingInt(TrackedTable::id))
            .toList();
    this.instancesByTable =
        instances.stream().collect(Collectors.groupingBy(CaptureInstance::table));
    for (TrackedTable table : this.tables) {
      byId.put(table.id(), table);
      if (table.status() != TrackedTable.Status.MERGED) {
        table
            .names()
            .forEach(
                name ->
                    byAnyName
                        .computeIfAbsent(name.lowerName(), key -> new ArrayList<>(1))
                        .add(table));
      }
    }
    this.instances =
        this.tables.stream().flatMap(table -> instancesOf(table.id()).stream()).toList();
  }

  public static Config initial() {
    return new Config(
        new DatabaseSettings(UUID.randomUUID().toString(), TrackingRules.NONE, null, null),
        List.of(),
        List.of());
  }

  public DatabaseSettings settings() {
    return settings;
  }

  public String id() {
    return settings.id();
  }

  public TrackingRules rules() {
    return settings.rules();
  }

  public @Nullable JobSettings capture() {
    return settings.capture();
  }

  public @Nullable JobSettings cleanup() {
    return settings.cleanup();
  }

  /** The tracked tables, the oldest first. */
  public List<TrackedTable> tables() {
    return tables;
  }

  public List<CaptureInstance> instances() {
    return instances;
  }

  public Optional<TrackedTable> table(int tableId) {
    return Optional.ofNullable(byId.get(tableId));
  }

  /**
   * The tracked table that has this name, or else a dropped one that such a table would replace.
   */
  public Optional<TrackedTable> table(TableName name) {
    return everNamed(name.lowerName()).stream()
        .filter(
            table ->
                table.name().equals(name)
                    || (table.status() == TrackedTable.Status.DROPPED
                        && table.formerNames().contains(name)))
        .min(
            Comparator.comparing((TrackedTable table) -> !table.name().equals(name))
                .thenComparing(TrackedTable::status));
  }

  /** The tracked tables that have, or once had, this lower-case name. */
  public List<TrackedTable> everNamed(String name) {
    return byAnyName.getOrDefault(name, List.of());
  }

  /** The tracked tables that a statement with these lower-case names might mean. */
  public List<TrackedTable> tablesAmong(Set<String> names) {
    List<TrackedTable> found = new ArrayList<>(0);
    for (String name : names) {
      for (TrackedTable table : everNamed(name)) {
        if (table.name().lowerName().equals(name) && !found.contains(table)) {
          found.add(table);
        }
      }
    }
    return found;
  }

  public Optional<CaptureInstance> instance(String name) {
    return instances.stream().filter(instance -> instance.name().equalsIgnoreCase(name)).findAny();
  }

  public List<CaptureInstance> instancesOf(int tableId) {
    return instancesByTable.getOrDefault(tableId, List.of());
  }

  public boolean isCapturing() {
    return settings.capture() == null ? instances.isEmpty() : settings.capture().running();
  }

  /**
   * The cleanup job; a database without instances gets rid of what they left by the default one.
   */
  public @Nullable JobSettings effectiveCleanup() {
    return cleanup() == null && instances.isEmpty() ? JobSettings.CLEANUP : cleanup();
  }

  /**
   * An id for a new table or instance. It is random, so that two connections need not agree on it.
   */
  public int newId() {
    int id = ThreadLocalRandom.current().nextInt(FIRST_ID, ID_LIMIT);
    return byId.containsKey(id) || instances.stream().anyMatch(instance -> instance.id() == id)
        ? newId()
        : id;
  }

  /** Adds the table, or replaces the one with its id. */
  public Config with(TrackedTable table) {
    Map<Integer, TrackedTable> changed = new LinkedHashMap<>(byId);
    changed.put(table.id(), table);
    return new Config(settings, changed.values(), instances);
  }

  /**
   * Adds the instance to its table, or replaces the one with its id. The first brings both jobs.
   */
  public Config with(CaptureInstance instance) {
    Map<Integer, CaptureInstance> changed = new LinkedHashMap<>();
    instances.forEach(old -> changed.put(old.id(), old));
    changed.put(instance.id(), instance);
    return new Config(
        (instances.isEmpty() ? withBothJobs() : this).settings, tables, changed.values());
  }

  public Config with(TrackingRules newRules) {
    return new Config(
        new DatabaseSettings(id(), newRules, capture(), cleanup()), tables, instances);
  }

  /** Removes the instances, and each table that is left without one. */
  public Config without(Collection<CaptureInstance> removed) {
    List<CaptureInstance> left =
        instances.stream().filter(instance -> !removed.contains(instance)).toList();
    Set<Integer> kept = left.stream().map(CaptureInstance::table).collect(toSet());
    return new Config(
        settings, tables.stream().filter(table -> kept.contains(table.id())).toList(), left);
  }

  /** Adds each job that is missing, with its default settings. */
  public Config withBothJobs() {
    return withJobs(
        requireNonNullElse(capture(), JobSettings.CAPTURE),
        requireNonNullElse(cleanup(), JobSettings.CLEANUP));
  }

  public Config withJobs(@Nullable JobSettings newCapture, @Nullable JobSettings newCleanup) {
    return new Config(
        new DatabaseSettings(id(), rules(), newCapture, newCleanup), tables, instances);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return this == other
        || (other instanceof Config config
            && settings.equals(config.settings)
            && tables.equals(config.tables)
            && instances.equals(config.instances));
  }

  @Override
  public int hashCode() {
    return Objects.hash(settings, tables, instances);
  }
}
