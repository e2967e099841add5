package dev.hindsight.kafka;

import dev.hindsight.Row;
import dev.hindsight.Table;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;
import org.jspecify.annotations.Nullable;

/** Some of a table's columns as a struct: all for a value, the key's for a key. */
final class RowSchema {
  private record Slot(String name, int position, Field field, boolean nullable) {
    boolean holds(@Nullable Row row) {
      Object value = row == null ? null : row.values().get(position);
      return row == null || (value == null ? nullable : field.holds(value));
    }
  }

  private final String name;
  private final boolean optional;
  private final List<Slot> slots;
  private final Schema schema;

  private RowSchema(String name, boolean optional, List<Slot> slots) {
    this.name = name;
    this.optional = optional;
    this.slots = slots;
    SchemaBuilder struct = SchemaBuilder.struct().name(name);
    slots.forEach(slot -> struct.field(slot.name(), slot.field().schema(slot.nullable())));
    this.schema = (optional ? struct.optional() : struct).build();
  }

  static RowSchema of(String name, boolean optional, Table table, List<Table.Column> columns) {
    return new RowSchema(
        name,
        optional,
        columns.stream()
            .map(
                column ->
                    new Slot(
                        column.name(),
                        table.columns().indexOf(column),
                        Field.of(column),
                        !table.key().contains(column)))
            .toList());
  }

  /**
   * This schema if it holds both rows. Otherwise the columns that do not fit become text, so that
   * the event loses nothing and its own schema says so.
   */
  RowSchema holding(@Nullable Row first, @Nullable Row second) {
    List<Slot> widened = new ArrayList<>(slots.size());
    for (Slot slot : slots) {
      widened.add(
          slot.holds(first) && slot.holds(second)
              ? slot
              : new Slot(slot.name(), slot.position(), Field.TEXT, true));
    }
    return widened.equals(slots) ? this : new RowSchema(name, optional, widened);
  }

  Schema schema() {
    return schema;
  }

  Struct struct(Row row) {
    Struct struct = new Struct(schema);
    for (Slot slot : slots) {
      Object value = row.values().get(slot.position());
      if (value != null) {
        struct.put(slot.name(), slot.field().convert(value, slot.field().schema(slot.nullable())));
      }
    }
    return struct;
  }
}
