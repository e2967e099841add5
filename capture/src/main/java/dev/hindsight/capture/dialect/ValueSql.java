package dev.hindsight.capture.dialect;

import static java.util.stream.Collectors.joining;

import dev.hindsight.capture.catalog.Shape;
import dev.hindsight.capture.sql.Fragment;
import dev.hindsight.store.Image;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** How recorded values get back into the host database's SQL. */
public interface ValueSql {
  /** The types of Hindsight's own columns and function results. */
  enum Basic {
    LSN,
    BINARY,
    INT,
    BIGINT,
    TEXT,
    TIME
  }

  /** A column of a derived table; the type is spelled as in a {@link Shape}. */
  record Column(String name, String type) {}

  String type(Basic type);

  /** The recorded form of a Long, String, Instant or byte array. */
  byte[] encode(Object value);

  /** A recorded value as people would write it. */
  String text(String type, byte[] value);

  /** How recorded values of this type become Java objects. */
  Decoding decoding(String type);

  /**
   * A type that holds every value of the given ones.
   *
   * @param types those that a column has had, oldest first
   * @param dropped whether the column is gone, and a type of the application's may be gone too
   */
  String commonType(List<String> types, boolean dropped);

  /** A value recorded as one type, in the recorded form of the common type. */
  default byte[] convert(byte[] value, String from, String to) {
    return to.equals(type(Basic.TEXT)) ? encode(text(from, value)) : value;
  }

  /**
   * The recorded form that a key of this type has if it equals the constant, up to case and
   * trailing spaces; null where equality is more subtle than that.
   */
  byte @Nullable [] keyProbe(String type, Object constant);

  /** Whether the type's collation can make strings equal that differ in more than ASCII case. */
  default boolean comparesLoosely(String type) {
    return false;
  }

  /** A query that gives exactly these rows, in order. */
  Fragment rows(List<Column> columns, List<Image> rows);

  /**
   * A way to get further results like this one, of a query that selects these columns as they are,
   * without the host; null if there is none.
   */
  default @Nullable Echo echo(ResultSet sample, List<Column> columns) throws SQLException {
    return null;
  }

  /** Makes a query of {@link #rows} cheap to read many times. It may lose their order. */
  default Fragment forJoin(Fragment rows) {
    return rows;
  }

  /** The most {@link Image#weight} that one statement can carry; at least a megabyte. */
  default long maxWeight(Connection connection) throws SQLException {
    return 32 << 20;
  }

  /** The most rows of this width that one statement can carry. */
  default int maxRows(int columns) {
    return Integer.MAX_VALUE;
  }

  /**
   * The columns, with text in place of a type of the application's that no longer holds these rows.
   */
  default List<Column> fitting(Connection connection, List<Column> columns, List<Image> rows)
      throws SQLException {
    return columns;
  }

  /** Readies a statement that has such rows in it. */
  default void configure(PreparedStatement statement) throws SQLException {}

  /** A query whose metadata describes these columns. */
  default Fragment describing(List<Column> columns) {
    return rows(columns, List.of());
  }

  /** An expression for a recorded value, to store in or compare with a column of its type. */
  default Fragment expression(String type, byte @Nullable [] value) {
    return value == null
        ? Fragment.of("NULL")
        : Fragment.format(
            "({0})", rows(List.of(new Column("v", type)), List.of(Image.of(1, i -> value))));
  }

  /** What to select from a table so that {@link #read} gives a row's image. */
  default String selectList(Shape shape) {
    return shape.columns().stream()
        .map(column -> column.hidden() ? "NULL" : Dialect.doubleQuoted(column.name()))
        .collect(joining(", "));
  }

  Image read(ResultSet row, Shape shape) throws SQLException;

  default boolean isConstraintViolation(SQLException failure) {
    return String.valueOf(failure.getSQLState()).startsWith("23");
  }

  /** Whether a join of two derived tables compares every row with every other. */
  default boolean joinsQuadratically() {
    return false;
  }

  /** An expression for a Long, String, Instant, byte array or null. */
  default Fragment constant(Basic type, @Nullable Object value) {
    return Fragment.of("CAST(")
        .value(value instanceof Instant ? value.toString() : value)
        .add(" AS " + type(type) + ")");
  }

  /** Expressions over {@code {0}} and {@code {1}}. */
  enum Formula {
    LSN_TO_NUMBER,
    NUMBER_TO_LSN,
    /** From microseconds since 1970. */
    NUMBER_TO_TIME,
    /** To microseconds since 1970. */
    TIME_TO_NUMBER,
    /** 1 or 0 for position {@code {0}} in mask {@code {1}}. */
    IS_BIT_SET
  }

  String formula(Formula formula);

  /** The smallest step between the times that the host shows, in microseconds. */
  default int timeResolution() {
    return 1;
  }

  /** The name of MAX or MIN for an LSN. */
  default String lsnAggregate(String name) {
    return name;
  }

  /**
   * Creates an empty temporary table that only this connection sees, and returns how to name it.
   */
  String createStaging(Connection connection, String name, List<Column> columns)
      throws SQLException;

  default void stage(Connection connection, String table, List<Column> columns, List<Image> rows)
      throws SQLException {
    Fragment.of("INSERT INTO " + table + " ").add(rows(columns, rows)).update(connection);
  }

  /** Readies a filled temporary table for the query, which may join it with another. */
  default void finishStaging(
      Connection connection, String table, List<Column> columns, boolean joined)
      throws SQLException {}

  /** A query for the staged rows. */
  default String staged(String table, List<Column> columns) {
    return "SELECT * FROM " + table;
  }

  void dropStaging(Connection connection, String table) throws SQLException;
}
