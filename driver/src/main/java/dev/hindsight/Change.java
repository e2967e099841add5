package dev.hindsight;

import static java.util.Objects.requireNonNull;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What happened to one row. A change of the key is a delete and an insert.
 *
 * @param before null for an insert and for a snapshot's row
 * @param after null for a delete
 */
public record Change(Operation operation, @Nullable Row before, @Nullable Row after) {
  /** The kinds of change. */
  public enum Operation {
    /** The row was there when the subscription, or the table's history, began. */
    SNAPSHOT,
    INSERT,
    UPDATE,
    DELETE
  }

  /** The row that the change leaves or, for a delete, removes. */
  public Row row() {
    return after != null ? after : requireNonNull(before);
  }

  public Table table() {
    return row().table();
  }

  /** Whether an update gave the column another value; true for the other operations. */
  public boolean changed(String column) {
    return before == null
        || after == null
        || !Objects.deepEquals(before.get(column), after.get(column));
  }
}
