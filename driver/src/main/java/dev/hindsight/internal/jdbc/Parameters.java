package dev.hindsight.internal.jdbc;

import dev.hindsight.capture.Binding;
import java.io.InputStream;
import java.io.Reader;
import java.sql.SQLException;
import java.time.temporal.Temporal;
import java.util.Date;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** The values that the application has bound, kept for a statement that Hindsight writes. */
final class Parameters {
  private static final int LARGEST_COMPARED = 64 * 1024;
  static final Parameters NONE = new Parameters();

  /**
   * One value.
   *
   * @param snapshot a copy of a value that can change, which the vendor took when it was set
   */
  private record Bound(@Nullable Object value, Binding binding, @Nullable Object snapshot) {
    boolean isReplayable() {
      return snapshot != null
          ? Objects.deepEquals(value, snapshot)
          : value == null
              || value instanceof String
              || value instanceof Number
              || value instanceof Boolean
              || value instanceof UUID
              || value instanceof Temporal;
    }
  }

  private final Map<Integer, Bound> values = new HashMap<>();
  private final Map<String, @Nullable Object> named = new HashMap<>();

  @SuppressWarnings("JavaUtilDate") // JDBC's own time types extend it.
  void set(int index, @Nullable Object value, Binding binding) {
    Object snapshot =
        value instanceof Date date
            ? date.clone()
            : value instanceof byte[] bytes && bytes.length <= LARGEST_COMPARED
                ? bytes.clone()
                : null;
    values.put(index, new Bound(value, binding, snapshot));
  }

  void set(String name, @Nullable Object value) {
    named.put(name.replaceFirst("^@", "").toLowerCase(Locale.ROOT), value);
  }

  Map<String, @Nullable Object> named() {
    return named;
  }

  void clear() {
    values.clear();
    named.clear();
  }

  Parameters copy() {
    Parameters copy = new Parameters();
    copy.values.putAll(values);
    return copy;
  }

  /** Whether exactly this many are set, and binding them again gives the same. */
  boolean canReplay(int count) {
    return values.size() == count && values.values().stream().allMatch(Bound::isReplayable);
  }

  boolean hasStream() {
    return values.values().stream()
        .anyMatch(bound -> bound.value() instanceof InputStream || bound.value() instanceof Reader);
  }

  @Nullable Object value(int index) throws SQLException {
    Bound bound = required(index);
    return bound.snapshot() != null ? bound.snapshot() : bound.value();
  }

  Binding binding(int index) throws SQLException {
    return required(index).binding();
  }

  private Bound required(int index) throws SQLException {
    Bound bound = values.get(index);
    if (bound == null) {
      throw new SQLException("No value is set for parameter " + index, "07001");
    }
    return bound;
  }
}
