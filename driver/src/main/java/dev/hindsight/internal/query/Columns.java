package dev.hindsight.internal.query;

import dev.hindsight.capture.spi.ValueCodec;
import dev.hindsight.capture.spi.ValueCodec.Basic;
import dev.hindsight.capture.spi.ValueCodec.Column;
import dev.hindsight.store.Cursor;
import dev.hindsight.store.Image;
import dev.hindsight.store.Lsn;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The columns of one of Hindsight's own relations, and its rows from Java values. */
public final class Columns {
  private static final Map<String, ColumnRole> ROLES =
      Map.of(
          "start_lsn",
          ColumnRole.LSN,
          "commit_time",
          ColumnRole.COMMIT_TIME,
          "tran_end_time",
          ColumnRole.COMMIT_TIME,
          "db_user",
          ColumnRole.DB_USER,
          "app_user",
          ColumnRole.APP_USER,
          "operation",
          ColumnRole.OPERATION,
          "capture_instance",
          ColumnRole.INSTANCE,
          "row_key",
          ColumnRole.ROW_KEY);

  private final ValueCodec values;
  private final List<Column> columns = new ArrayList<>();
  private final List<Basic> types = new ArrayList<>();

  /**
   * Takes a list such as {@code "start_lsn lsn, note text"}, with the names of {@link Basic} types.
   */
  Columns(HistoryViewer viewer, String definition) {
    this.values = viewer.values();
    for (String column : definition.split(", ", -1)) {
      Basic type =
          Basic.valueOf(column.substring(column.indexOf(' ') + 1).toUpperCase(Locale.ROOT));
      types.add(type);
      columns.add(
          new Column(viewer.fold(column.substring(0, column.indexOf(' '))), values.type(type)));
    }
  }

  List<Column> list() {
    return columns;
  }

  /**
   * An LSN column takes a long, a time an instant or microseconds, and an integer also a boolean.
   */
  byte @Nullable [] encode(int column, @Nullable Object value) {
    if (value == null) {
      return null;
    }
    return values.encode(
        switch (types.get(column)) {
          case LSN -> value instanceof Long lsn ? Lsn.toBytes(lsn) : value;
          case TIME ->
              value instanceof Long micros
                  ? Lsn.time(micros)
                  : ((Instant) value).truncatedTo(ChronoUnit.MICROS);
          case INT, BIGINT ->
              value instanceof Boolean flag
                  ? (flag ? 1L : 0L)
                  : value instanceof Number number
                      ? number.longValue()
                      : Long.parseLong((String) value);
          case TEXT -> value.toString();
          case BINARY -> value;
        });
  }

  /** A value that is given as a {@link Supplier} is worked out only if the query needs it. */
  public Image row(@Nullable Object... row) {
    Image.Builder encoded = new Image.Builder(types.size());
    for (int i = 0; i < types.size(); i++) {
      int column = i;
      if (row[i] instanceof Supplier<?> later) {
        encoded.defer(column, () -> encode(column, later.get()));
      } else {
        encoded.set(column, encode(column, row[i]));
      }
    }
    return encoded.build();
  }

  /** A relation in no particular order, whose rows are read as they are needed. */
  public Relation streamed(Relation.Rows rows) {
    return Relation.unordered(columns, rows);
  }

  public Relation of(List<Image> rows) {
    return Relation.unordered(columns, filter -> Cursor.of(rows));
  }

  /**
   * How a relation that starts with these columns, and is in the order of its LSNs, is arranged. A
   * column's name gives its role.
   *
   * @param order the columns by which a transaction's rows are sorted
   */
  Relation.Arrangement arrangement(boolean onePerTransaction, String... order) {
    Map<ColumnRole, Integer> roles = new EnumMap<>(ColumnRole.class);
    for (int position = 0; position < columns.size(); position++) {
      ColumnRole role =
          ROLES.get(columns.get(position).name().toLowerCase(Locale.ROOT).replace("__$", ""));
      if (role != null) {
        roles.put(role, position);
      }
    }
    return new Relation.Arrangement(roles, List.of(order), onePerTransaction);
  }
}
