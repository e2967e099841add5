package dev.hindsight;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A row as the database stored it. A column's name matches exactly first, then in any case; an
 * unknown one gives an {@link IllegalArgumentException}.
 *
 * @param values one for each of the table's columns, of the class that its {@link Table.Type} names
 */
public record Row(Table table, List<@Nullable Object> values) {
  public Row {
    values = Collections.unmodifiableList(new ArrayList<>(values));
  }

  public @Nullable Object get(String column) {
    return values.get(table.position(column));
  }

  /**
   * The value as the given class.
   *
   * @throws ClassCastException if it has another
   */
  public <T> @Nullable T get(String column, Class<T> type) {
    return type.cast(get(column));
  }

  /** The values of the table's key. */
  public List<@Nullable Object> key() {
    List<@Nullable Object> key = new ArrayList<>();
    table.key().forEach(column -> key.add(get(column.name())));
    return key;
  }
}
