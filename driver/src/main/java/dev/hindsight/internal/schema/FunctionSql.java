package dev.hindsight.internal.schema;

import dev.hindsight.capture.dialect.ValueSql;
import dev.hindsight.capture.dialect.ValueSql.Basic;
import dev.hindsight.capture.dialect.ValueSql.Formula;
import dev.hindsight.capture.log.History;
import dev.hindsight.capture.log.LogTable;
import dev.hindsight.capture.sql.Fragment;
import dev.hindsight.capture.sql.Tokens.Span;
import dev.hindsight.store.Lsn;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The {@code sys.fn_cdc_*} functions of columns, as expressions in the host's SQL. */
final class FunctionSql {
  private final Expressions expressions;
  private final Viewer viewer;
  private final Expressions.Renderer renderer;
  private final ValueSql values;

  FunctionSql(Expressions expressions, Viewer viewer, Expressions.Renderer renderer) {
    this.expressions = expressions;
    this.viewer = viewer;
    this.renderer = renderer;
    this.values = viewer.values();
  }

  Fragment of(String function, List<Span> arguments) throws SQLException {
    Span first = arguments.get(0);
    return switch (function) {
      case "increment_lsn" ->
          formula(Formula.NUMBER_TO_LSN, Fragment.format("({0} + 1)", number(first)));
      case "decrement_lsn" ->
          formula(Formula.NUMBER_TO_LSN, Fragment.format("({0} - 1)", number(first)));
      case "map_lsn_to_time" -> formula(Formula.NUMBER_TO_TIME, number(first));
      case "map_time_to_lsn" -> lsnAt(first, arguments.get(1));
      case "is_bit_set" ->
          formula(Formula.IS_BIT_SET, renderer.render(first), renderer.render(arguments.get(1)));
      case "get_min_lsn" ->
          byInstance(
              first,
              values.constant(Basic.LSN, Lsn.toBytes(0)),
              table -> values.constant(Basic.LSN, Lsn.toBytes(table.minLsn())));
      case "get_column_ordinal" -> ordinal(first, arguments.get(1), -1L);
      default ->
          formula(
              Formula.IS_BIT_SET,
              ordinal(first, arguments.get(1), null),
              renderer.render(arguments.get(2)));
    };
  }

  private Fragment formula(Formula formula, Fragment... arguments) {
    return Fragment.format(values.formula(formula), arguments);
  }

  private Fragment number(Span lsn) throws SQLException {
    return formula(Formula.LSN_TO_NUMBER, renderer.render(lsn));
  }

  private interface OfInstance {
    Fragment of(ChangeTable table) throws SQLException;
  }

  private Fragment byInstance(Span name, Fragment otherwise, OfInstance result)
      throws SQLException {
    Expressions.Known known = expressions.known(name);
    if (known != null) {
      Optional<ChangeTable> table = viewer.visible(String.valueOf(known.value()));
      return table.isPresent() ? result.of(table.get()) : otherwise;
    }
    Map<String, Fragment> cases = new LinkedHashMap<>();
    for (ChangeTable table : viewer.allVisible()) {
      cases.put(table.instance().name(), result.of(table));
    }
    return choice(name, cases, otherwise);
  }

  private Fragment ordinal(Span instance, Span column, @Nullable Long unknown) throws SQLException {
    Expressions.Known known = expressions.known(column);
    return byInstance(
        instance,
        values.constant(Basic.INT, null),
        table -> {
          if (known != null) {
            long ordinal = table.ordinal(String.valueOf(known.value()));
            return values.constant(Basic.INT, ordinal < 0 ? unknown : (Long) ordinal);
          }
          Map<String, Fragment> cases = new LinkedHashMap<>();
          table
              .names()
              .forEach(name -> cases.put(name, Fragment.of(Integer.toString(table.ordinal(name)))));
          return choice(column, cases, values.constant(Basic.INT, unknown));
        });
  }

  private Fragment choice(Span name, Map<String, Fragment> cases, Fragment otherwise)
      throws SQLException {
    if (cases.isEmpty()) {
      return otherwise;
    }
    Fragment choice = Fragment.format("CASE LOWER(TRIM({0}))", renderer.render(name));
    cases.forEach(
        (text, result) ->
            choice.add(
                Fragment.format(
                    " WHEN LOWER({0}) THEN {1}", values.constant(Basic.TEXT, text), result)));
    return choice.add(" ELSE ").add(otherwise).add(" END");
  }

  /** A search of all commit times for each row; with a constant time the driver answers instead. */
  private Fragment lsnAt(Span operator, Span time) throws SQLException {
    Columns columns = viewer.columns("hindsight_lsn bigint");
    History history = viewer.history();
    Fragment lsns =
        renderer.table(
            Relation.unordered(
                columns.list(),
                bounds ->
                    history
                        .view()
                        .scan(LogTable.TRANSACTIONS.id(), history.state().floor(), Long.MAX_VALUE)
                        .map(row -> columns.row(row.lsn()))));
    Fragment micros = formula(Formula.TIME_TO_NUMBER, renderer.render(time));
    int tick = values.timeResolution() - 1;
    Map<String, Fragment> cases = new LinkedHashMap<>();
    Map.of(
            "largest less than",
            "MAX,< {1}",
            "largest less than or equal",
            "MAX,<= {1} + " + tick,
            "smallest greater than",
            "MIN,> {1} + " + tick,
            "smallest greater than or equal",
            "MIN,>= {1}")
        .forEach(
            (name, rule) ->
                cases.put(
                    name,
                    Fragment.format(
                        "(SELECT "
                            + rule.substring(0, 3)
                            + "(hindsight_lsn) FROM ({0}) hindsight_lsns WHERE hindsight_lsn "
                            + rule.substring(4)
                            + ")",
                        lsns,
                        micros)));
    Expressions.Known known = expressions.known(operator);
    Fragment none = values.constant(Basic.BIGINT, null);
    return formula(
        Formula.NUMBER_TO_LSN,
        known == null
            ? choice(operator, cases, none)
            : cases.getOrDefault(
                String.valueOf(known.value()).strip().toLowerCase(Locale.ROOT), none));
  }
}
