package dev.hindsight.internal.undo;

import static java.util.Objects.requireNonNull;

import dev.hindsight.store.Image;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/**
 * A row in its table's present columns. Each value keeps the type that it was recorded in, and a
 * column that was not recorded at the time has none.
 */
final class RowValues {
  private final Image image;
  private final @Nullable String[] types;

  RowValues(Image image, @Nullable String[] types) {
    this.image = image;
    this.types = types;
  }

  Image image() {
    return image;
  }

  boolean has(int column) {
    return types[column] != null;
  }

  String type(int column) {
    return requireNonNull(types[column]);
  }

  /** This row with the other one's values in these columns. */
  RowValues with(BitSet columns, RowValues other) {
    @Nullable String[] mixed = types.clone();
    columns.stream().forEach(column -> mixed[column] = other.types[column]);
    return new RowValues(image.replacing(columns::get, other.image), mixed);
  }

  /** This row with NULL in one column. */
  RowValues withNull(int column) {
    return new RowValues(image.replacing(i -> i == column, null), types);
  }
}
