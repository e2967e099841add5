package dev.hindsight.capture.jdbc;

import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Runs Hindsight's own statements on a vendor's connection. */
public final class Jdbc {
  private Jdbc() {}

  /** Reads the current row. */
  public interface Row<T> {
    T read(ResultSet row) throws SQLException;
  }

  /** Runs each text as it stands: a question mark or a brace in it means nothing to the driver. */
  public static void run(Connection connection, String... statements) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.setEscapeProcessing(false);
      for (String sql : statements) {
        statement.execute(sql);
      }
    }
  }

  public static int update(Connection connection, String sql, @Nullable Object... values)
      throws SQLException {
    try (PreparedStatement statement = prepare(connection, sql, values)) {
      statement.execute();
      return statement.getUpdateCount();
    }
  }

  /** The rows of the first result set that the text gives. */
  public static <T> List<T> query(
      Connection connection, String sql, Row<T> row, @Nullable Object... values)
      throws SQLException {
    try (PreparedStatement statement = prepare(connection, sql, values)) {
      boolean hasRows = statement.execute();
      while (!hasRows && statement.getUpdateCount() != -1) {
        hasRows = statement.getMoreResults();
      }
      List<T> rows = new ArrayList<>();
      try (ResultSet result = hasRows ? statement.getResultSet() : null) {
        while (result != null && result.next()) {
          rows.add(row.read(result));
        }
      }
      return rows;
    }
  }

  public static <T> Optional<T> first(
      Connection connection, String sql, Row<T> row, @Nullable Object... values)
      throws SQLException {
    return query(connection, sql, row, values).stream().filter(Objects::nonNull).findFirst();
  }

  public static List<String> strings(Connection connection, String sql, @Nullable Object... values)
      throws SQLException {
    return query(connection, sql, row -> row.getString(1), values);
  }

  public static Optional<String> string(
      Connection connection, String sql, @Nullable Object... values) throws SQLException {
    return first(connection, sql, row -> row.getString(1), values);
  }

  /** The first value as a number; 0 for NULL or no row. */
  public static long number(Connection connection, String sql, @Nullable Object... values)
      throws SQLException {
    return first(connection, sql, row -> row.getLong(1), values).orElse(0L);
  }

  public static boolean isTrue(Connection connection, String sql, @Nullable Object... values)
      throws SQLException {
    return first(connection, sql, row -> row.getBoolean(1), values).orElse(false);
  }

  public static void bind(PreparedStatement statement, @Nullable Object... values)
      throws SQLException {
    for (int i = 0; i < values.length; i++) {
      statement.setObject(i + 1, values[i]);
    }
  }

  private static PreparedStatement prepare(
      Connection connection, String sql, @Nullable Object... values) throws SQLException {
    PreparedStatement statement = connection.prepareStatement(sql);
    try {
      bind(statement, values);
      return statement;
    } catch (SQLException | RuntimeException e) {
      Action.cleanUp(e, statement::close);
      throw e;
    }
  }

  /** A column's bytes; null for NULL. */
  public static @Nullable ByteBuffer buffer(ResultSet row, int column) throws SQLException {
    byte[] bytes = row.getBytes(column);
    return bytes == null ? null : ByteBuffer.wrap(bytes);
  }
}
