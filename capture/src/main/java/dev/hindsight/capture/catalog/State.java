package dev.hindsight.capture.catalog;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * What numbering has learnt. It is one JSON document beside the log's head, and changes only in a
 * transaction that holds the head's lock.
 *
 * @param versions the shapes that each table has had, by table id
 * @param starts where each instance's history begins, by instance id
 * @param floor the log has no changes below this LSN any more
 */
public record State(Map<Integer, List<Version>> versions, Map<Integer, Start> starts, long floor) {
  public static final State EMPTY = new State(Map.of(), Map.of(), 0);

  /**
   * The beginning of an instance's history.
   *
   * @param lsn the transaction that enabled it
   * @param floor cleanup has removed its changes below this LSN
   * @param version the table's version when it was enabled
   */
  public record Start(long lsn, long floor, int version) {}

  public List<Version> versionsOf(int table) {
    return versions.getOrDefault(table, List.of());
  }

  public Optional<Version> latest(int table) {
    List<Version> all = versionsOf(table);
    return all.isEmpty() ? Optional.empty() : Optional.of(all.get(all.size() - 1));
  }

  public State with(int table, Version version) {
    Map<Integer, List<Version>> changed = new TreeMap<>(versions);
    changed.put(table, Stream.concat(versionsOf(table).stream(), Stream.of(version)).toList());
    return new State(changed, starts, floor);
  }

  public State with(int instance, Start start) {
    Map<Integer, Start> changed = new TreeMap<>(starts);
    changed.put(instance, start);
    return new State(versions, changed, floor);
  }

  public State withFloor(long newFloor) {
    return new State(versions, starts, Math.max(floor, newFloor));
  }
}
