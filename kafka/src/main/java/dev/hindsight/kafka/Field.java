package dev.hindsight.kafka;

import dev.hindsight.Table;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.util.HexFormat;
import java.util.Locale;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.kafka.connect.data.Decimal;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;
import org.jspecify.annotations.Nullable;

/** A column as Debezium's default settings give it: its schema, and its values in that schema. */
final class Field {
  /** For a value that its column's schema cannot hold. */
  static final Field TEXT =
      new Field(
          Object.class,
          SchemaBuilder::string,
          value ->
              value instanceof byte[] bytes
                  ? "0x" + HexFormat.of().formatHex(bytes)
                  : value.toString());

  private final Class<?> accepted;
  private final Schema required;
  private final Schema optional;
  private final Function<Object, Object> conversion;

  private Field(
      Class<?> accepted, Supplier<SchemaBuilder> schema, Function<Object, Object> conversion) {
    this.accepted = accepted;
    this.required = schema.get().build();
    this.optional = schema.get().optional().build();
    this.conversion = conversion;
  }

  static Field of(Table.Column column) {
    Class<?> type = column.type().javaClass();
    Integer scale = column.scale();
    int digits = scale == null ? 6 : scale;
    return switch (column.type()) {
      case BOOLEAN -> new Field(type, SchemaBuilder::bool, value -> value);
      case SMALLINT -> new Field(type, SchemaBuilder::int16, value -> value);
      case INTEGER -> new Field(type, SchemaBuilder::int32, value -> value);
      case BIGINT -> new Field(type, SchemaBuilder::int64, value -> value);
      case REAL -> new Field(type, SchemaBuilder::float32, Field::finite);
      case DOUBLE -> new Field(type, SchemaBuilder::float64, Field::finite);
      case TEXT -> new Field(type, SchemaBuilder::string, value -> value);
      case BINARY -> new Field(type, SchemaBuilder::bytes, value -> value);
      case JSON -> named(type, Schema.Type.STRING, "data.Json", value -> value);
      case UUID -> named(type, Schema.Type.STRING, "data.Uuid", Object::toString);
      case DECIMAL ->
          scale == null
              ? new Field(type, Field::variableDecimal, value -> value)
              : new Field(
                  type,
                  () -> Decimal.builder(scale),
                  value -> ((BigDecimal) value).setScale(scale));
      case DATE ->
          named(
              type,
              Schema.Type.INT32,
              "time.Date",
              value -> Math.toIntExact(((LocalDate) value).toEpochDay()));
      case TIME -> time(digits);
      case TIMESTAMP -> timestamp(digits);
      case INSTANT -> {
        DateTimeFormatter format =
            new DateTimeFormatterBuilder().appendInstant(digits).toFormatter(Locale.ROOT);
        yield named(
            type,
            Schema.Type.STRING,
            "time.ZonedTimestamp",
            value -> format.format((Instant) value));
      }
    };
  }

  private static Field named(
      Class<?> accepted, Schema.Type type, String name, Function<Object, Object> conversion) {
    return new Field(
        accepted,
        () -> SchemaBuilder.type(type).name("io.debezium." + name).version(1),
        conversion);
  }

  /** JSON has no number for the others, and JsonConverter would read them back as 0. */
  private static Object finite(Object value) {
    if (!Double.isFinite(((Number) value).doubleValue())) {
      throw new ArithmeticException();
    }
    return value;
  }

  private static SchemaBuilder variableDecimal() {
    return SchemaBuilder.struct()
        .name("io.debezium.data.VariableScaleDecimal")
        .version(1)
        .doc("Variable scaled decimal")
        .field("scale", Schema.INT32_SCHEMA)
        .field("value", Schema.BYTES_SCHEMA);
  }

  private static String unit(int digits) {
    return digits <= 3 ? "" : digits <= 6 ? "Micro" : "Nano";
  }

  private static long unitNanos(int digits) {
    return digits <= 3 ? 1_000_000 : digits <= 6 ? 1000 : 1;
  }

  private static Field time(int digits) {
    return named(
        LocalTime.class,
        digits <= 3 ? Schema.Type.INT32 : Schema.Type.INT64,
        "time." + unit(digits) + "Time",
        value -> {
          long units = ((LocalTime) value).toNanoOfDay() / unitNanos(digits);
          return digits <= 3 ? (Object) (int) units : (Object) units;
        });
  }

  private static Field timestamp(int digits) {
    return named(
        LocalDateTime.class,
        Schema.Type.INT64,
        "time." + unit(digits) + "Timestamp",
        value -> {
          Instant time = ((LocalDateTime) value).toInstant(ZoneOffset.UTC);
          return Math.addExact(
              Math.multiplyExact(time.getEpochSecond(), 1_000_000_000 / unitNanos(digits)),
              time.getNano() / unitNanos(digits));
        });
  }

  Schema schema(boolean nullable) {
    return nullable ? optional : required;
  }

  boolean holds(@Nullable Object value) {
    try {
      return value == null || (accepted.isInstance(value) && conversion.apply(value) != null);
    } catch (ArithmeticException outOfRange) {
      return false;
    }
  }

  /** The value, which this field must hold, for one of its two schemas. */
  Object convert(Object value, Schema schema) {
    return schema.type() == Schema.Type.STRUCT && value instanceof BigDecimal number
        ? new Struct(schema)
            .put("scale", number.scale())
            .put("value", number.unscaledValue().toByteArray())
        : conversion.apply(value);
  }
}
