package dev.hindsight.internal.jdbc;

import java.sql.Array;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Wrapper;
import org.jspecify.annotations.Nullable;

/** What all wrappers do alike so that no vendor's object gets out unnoticed. */
final class Wrappers {
  private Wrappers() {}

  /**
   * A JDBC interface gives the wrapper. A vendor's type gives its object, if capture can allow
   * that.
   */
  static <T> T unwrap(Object wrapper, Wrapper vendor, Class<T> type, CapturingConnection connection)
      throws SQLException {
    if (type.isInstance(wrapper)) {
      return type.cast(wrapper);
    }
    T unwrapped = vendor.unwrap(type);
    connection.expose();
    return unwrapped;
  }

  static boolean isWrapperFor(Object wrapper, Wrapper vendor, Class<?> type) throws SQLException {
    return type.isInstance(wrapper) || vendor.isWrapperFor(type);
  }

  /** Wraps a value that leads to a statement: a cursor, or an array through its result set. */
  @SuppressWarnings("unchecked") // The wrapper has the JDBC interface that the caller asked for.
  static <T> @Nullable T guard(
      @Nullable T value, CapturingConnection connection, @Nullable CapturingStatement statement) {
    if (value instanceof ResultSet rows) {
      return (T) new CapturingResultSet(rows, connection, statement);
    }
    return value instanceof Array array ? (T) new CapturingArray(array, connection) : value;
  }
}
