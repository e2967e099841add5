package dev.hindsight.capture.dialect.postgres;

import dev.hindsight.capture.catalog.Shape;
import dev.hindsight.capture.catalog.TableName;
import java.util.List;
import java.util.Set;

/**
 * What {@code cdc.hindsight_description} says of a table.
 *
 * @param stored whether it is a permanent table, not a view or a temporary one
 * @param plain whether nothing but the statement itself acts between reading a row and writing it
 * @param nested whether a write sets off others, by a trigger or a foreign key
 * @param checked whether constraints are checked after a statement, as foreign keys are
 * @param ownTriggers whether it has triggers of the application's
 * @param selfReferring whether it has a foreign key to itself
 * @param tables the ids under which its triggers record it
 */
record Description(
    String schema,
    String name,
    boolean stored,
    boolean plain,
    boolean nested,
    boolean checked,
    boolean ownTriggers,
    boolean selfReferring,
    List<Integer> tables,
    Shape shape) {
  /** Types whose text no setting changes. The JDBC driver pins the date style. */
  private static final Set<String> STEADY =
      Set.of(
          "smallint",
          "integer",
          "bigint",
          "numeric",
          "boolean",
          "text",
          "character varying",
          "bpchar",
          "uuid",
          "json",
          "jsonb",
          "date",
          "timestamp without time zone",
          "time without time zone",
          "inet",
          "bit varying");

  TableName table() {
    return new TableName(schema, name);
  }

  boolean hasSteadyText() {
    return shape.columns().stream()
        .allMatch(
            column -> STEADY.contains(PostgresValues.unbounded(column.type()).replace("[]", "")));
  }
}
