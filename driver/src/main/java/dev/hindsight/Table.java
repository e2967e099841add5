package dev.hindsight;

import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A tracked table with the captured columns that it had when a change was made. Names are spelled
 * as the database stores them.
 *
 * @param key the columns that identify a row; empty if the table has no key
 */
public record Table(String schema, String name, List<Column> columns, List<Column> key) {
  public Table {
    columns = List.copyOf(columns);
    key = List.copyOf(key);
  }

  /**
   * A captured column.
   *
   * @param scale the declared digits after the point of a decimal or a time, or null
   */
  public record Column(String name, Type type, @Nullable Integer scale) {}

  /**
   * The class of a column's values. A value that the class cannot hold, such as an infinite date,
   * is the database's text for it. On SQLite each value has the class that it was stored in.
   */
  public enum Type {
    BOOLEAN(Boolean.class),
    SMALLINT(Short.class),
    INTEGER(Integer.class),
    BIGINT(Long.class),
    REAL(Float.class),
    DOUBLE(Double.class),
    DECIMAL(BigDecimal.class),
    /** Also every type that has no other entry, in the database's own text. */
    TEXT(String.class),
    JSON(String.class),
    UUID(java.util.UUID.class),
    BINARY(byte[].class),
    DATE(LocalDate.class),
    TIME(LocalTime.class),
    TIMESTAMP(LocalDateTime.class),
    INSTANT(Instant.class);

    private final Class<?> javaClass;

    Type(Class<?> javaClass) {
      this.javaClass = javaClass;
    }

    public Class<?> javaClass() {
      return javaClass;
    }
  }

  /** Where a column stands: the one spelled exactly so, or else in another case. */
  int position(String column) {
    int loose = -1;
    for (int i = 0; i < columns.size(); i++) {
      String candidate = columns.get(i).name();
      if (candidate.equals(column)) {
        return i;
      }
      loose = loose < 0 && candidate.equalsIgnoreCase(column) ? i : loose;
    }
    if (loose < 0) {
      throw new IllegalArgumentException(this + " has no captured column " + column);
    }
    return loose;
  }

  @Override
  public String toString() {
    return schema + "." + name;
  }
}
