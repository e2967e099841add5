package dev.hindsight.capture.model;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.hindsight.capture.jdbc.Json;
import dev.hindsight.store.Image;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * A table's columns at one moment, in the order in which its images hold them.
 *
 * @param origin tells one physical table from another where column ids depend on that; else 0
 * @param key the names of the primary key's columns
 */
public record TableSchema(long origin, List<Column> columns, List<String> key) {
  /**
   * One column.
   *
   * @param type as its dialect spells it
   * @param id the database's own number for it, which a rename keeps; 0 where there is none
   * @param hidden whether it is excluded, so that images hold NULL in its place
   * @param generated whether the database computes it
   */
  public record Column(String name, String type, int id, boolean hidden, boolean generated) {}

  public List<String> names() {
    return columns.stream().map(Column::name).toList();
  }

  public TableSchema hiding(Collection<String> hidden) {
    return new TableSchema(
        origin,
        columns.stream()
            .map(
                c ->
                    new Column(
                        c.name(),
                        c.type(),
                        c.id(),
                        c.hidden() || hidden.contains(c.name()),
                        c.generated()))
            .toList(),
        key);
  }

  /** An excluded column of the primary key, without which no row could be told from another. */
  public Optional<String> hiddenKeyColumn() {
    return columns.stream()
        .filter(Column::hidden)
        .map(Column::name)
        .filter(key::contains)
        .findFirst();
  }

  /** The image without the values of excluded columns. */
  public @Nullable Image conceal(@Nullable Image image) {
    if (image == null || columns.stream().noneMatch(Column::hidden)) {
      return image;
    }
    return image.replacing(i -> columns.get(i).hidden(), null);
  }

  /** Names the shape in few bytes. */
  public long fingerprint() {
    return UUID.nameUUIDFromBytes(Json.write(this).getBytes(UTF_8)).getLeastSignificantBits()
        & Long.MAX_VALUE;
  }
}
