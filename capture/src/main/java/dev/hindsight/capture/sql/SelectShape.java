package dev.hindsight.capture.sql;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import net.sf.jsqlparser.expression.Expression;
import net.sf.jsqlparser.expression.LongValue;
import net.sf.jsqlparser.expression.operators.conditional.AndExpression;
import net.sf.jsqlparser.expression.operators.relational.Between;
import net.sf.jsqlparser.expression.operators.relational.ComparisonOperator;
import net.sf.jsqlparser.expression.operators.relational.ParenthesedExpressionList;
import net.sf.jsqlparser.schema.Column;
import net.sf.jsqlparser.schema.Table;
import net.sf.jsqlparser.statement.Statement;
import net.sf.jsqlparser.statement.insert.Insert;
import net.sf.jsqlparser.statement.select.FromItem;
import net.sf.jsqlparser.statement.select.Join;
import net.sf.jsqlparser.statement.select.OrderByElement;
import net.sf.jsqlparser.statement.select.ParenthesedSelect;
import net.sf.jsqlparser.statement.select.PlainSelect;
import net.sf.jsqlparser.statement.select.Select;
import net.sf.jsqlparser.statement.select.SetOperationList;
import net.sf.jsqlparser.statement.select.WithItem;
import org.jspecify.annotations.Nullable;

/**
 * What a query's structure says about the cdc relations in it: which rows it cannot need, and
 * whether it can be answered a page at a time. The host database still evaluates all of the query,
 * so knowing nothing, as for text that the parser cannot read, is slow but never wrong.
 */
public final class SelectShape {
  private static final Map<String, String> MIRRORED =
      Map.of("=", "=", "<", ">", ">", "<", "<=", ">=", ">=", "<=");

  /**
   * A condition {@code column operator constant} that every row used from a relation meets.
   *
   * @param value the index of the constant's first token
   */
  public record Bound(String column, String operator, int value) {}

  /**
   * A query whose result is that of its parts, run over consecutive pages of its one relation.
   *
   * @param order the columns that it sorts by, all ascending
   * @param limit the index of the token that limits the rows, or -1
   * @param passed the columns that it selects, or {@code *}, if it passes on every row as it is;
   *     otherwise none
   */
  public record Scan(List<String> order, int limit, List<String> passed) {}

  private final Tokens sql;
  private final Map<Integer, Parser.Replaced> replaced = new HashMap<>();
  private final Map<Integer, List<Bound>> bounds = new HashMap<>();
  private @Nullable Scan scan;

  /**
   * Analyzes a statement.
   *
   * @param relations the cdc relations in it, arguments included
   * @param constants the calls in it whose values are known
   */
  public SelectShape(
      Tokens sql, Collection<Tokens.Span> relations, Collection<Tokens.Span> constants) {
    this.sql = sql;
    relations.forEach(span -> replaced.put(span.from(), new Parser.Replaced(span.to(), false)));
    constants.forEach(span -> replaced.put(span.from(), new Parser.Replaced(span.to(), true)));
    Statement parsed = Parser.parse(sql, replaced);
    if (parsed instanceof Select select) {
      visit(select);
    } else if (parsed instanceof Insert insert) {
      visit(insert.getSelect());
    }
    if (parsed instanceof PlainSelect select
        && relations.size() == 1
        && relationOf(select.getFromItem()) >= 0) {
      scan = scanOf(select);
    }
  }

  /** The conditions on the relation that starts at this token. */
  public List<Bound> bounds(int relation) {
    return bounds.getOrDefault(relation, List.of());
  }

  public @Nullable Scan scan() {
    return scan;
  }

  private void visit(@Nullable Select select) {
    if (select != null && select.getWithItemsList() != null) {
      for (WithItem<?> item : select.getWithItemsList()) {
        visit(item.getParenthesedStatement() instanceof Select inner ? inner : null);
      }
    }
    if (select instanceof ParenthesedSelect inner) {
      visit(inner.getSelect());
    } else if (select instanceof SetOperationList union) {
      union.getSelects().forEach(this::visit);
    } else if (select instanceof PlainSelect plain) {
      List<FromItem> items = new ArrayList<>();
      items.add(plain.getFromItem());
      requireNonNullElse(plain.getJoins(), List.<Join>of())
          .forEach(join -> items.add(join.getFromItem()));
      for (FromItem item : items) {
        if (item instanceof Select inner) {
          visit(inner);
        } else if (relationOf(item) >= 0) {
          List<Bound> found = new ArrayList<>();
          collect(plain.getWhere(), item, items.size() == 1, found);
          bounds.put(relationOf(item), found);
        }
      }
    }
  }

  private int relationOf(@Nullable FromItem item) {
    if (!(item instanceof Table table)
        || (table.getAlias() != null && table.getAlias().getAliasColumns() != null)) {
      return -1;
    }
    int index = Parser.indexOf(table.getName());
    return replaced.containsKey(index) ? index : -1;
  }

  private void collect(
      @Nullable Expression condition, FromItem relation, boolean alone, List<Bound> found) {
    if (condition instanceof AndExpression and) {
      collect(and.getLeftExpression(), relation, alone, found);
      collect(and.getRightExpression(), relation, alone, found);
    } else if (condition instanceof ParenthesedExpressionList<?> list && list.size() == 1) {
      collect(list.get(0), relation, alone, found);
    } else if (condition instanceof Between between
        && !between.isNot()
        && sql.find("SYMMETRIC") < 0) {
      bound(between.getLeftExpression(), ">=", between.getBetweenExpressionStart(), relation, alone)
          .ifPresent(found::add);
      bound(between.getLeftExpression(), "<=", between.getBetweenExpressionEnd(), relation, alone)
          .ifPresent(found::add);
    } else if (condition instanceof ComparisonOperator comparison
        && MIRRORED.containsKey(comparison.getStringExpression())) {
      String operator = comparison.getStringExpression();
      bound(
              comparison.getLeftExpression(),
              operator,
              comparison.getRightExpression(),
              relation,
              alone)
          .ifPresent(found::add);
      bound(
              comparison.getRightExpression(),
              requireNonNull(MIRRORED.get(operator)),
              comparison.getLeftExpression(),
              relation,
              alone)
          .ifPresent(found::add);
    }
  }

  /**
   * In a join, an unqualified name may be another table's, through USING; a metadata name is not.
   */
  private Optional<Bound> bound(
      Expression left, String operator, Expression right, FromItem relation, boolean alone) {
    if (!(left instanceof Column column)
        || !(right instanceof LongValue value)
        || column.getArrayConstructor() != null) {
      return Optional.empty();
    }
    String name = Parser.unquoted(sql, column.getColumnName());
    boolean ours =
        column.getTable() == null
            ? alone || (name.startsWith("__$") && sql.find("USING", "NATURAL") < 0)
            : relation.getAlias() != null
                && Parser.unquoted(sql, relation.getAlias().getName())
                    .equals(Parser.unquoted(sql, column.getTable().getName()));
    return ours ? Optional.of(new Bound(name, operator, (int) value.getValue())) : Optional.empty();
  }

  /** Any other call might be an aggregate, and any subquery would run anew for each page. */
  private @Nullable Scan scanOf(PlainSelect select) {
    if (select.getJoins() != null && !select.getJoins().isEmpty()) {
      return null;
    }
    int from = relationOf(select.getFromItem());
    for (int i = 1; i < sql.size(); i++) {
      if (replaced.containsKey(i)) {
        i = replaced.get(i).to() - 1;
      } else if (sql.isAny(
              i,
              "SELECT",
              "DISTINCT",
              "GROUP",
              "HAVING",
              "OVER",
              "OFFSET",
              "FETCH",
              "TOP",
              "INTO",
              "FOR",
              "QUALIFY",
              "ROWNUM",
              "SQL_CALC_FOUND_ROWS")
          || (i < from
              && sql.isName(i)
              && sql.is(i + 1, '(')
              && !sql.lower(i).matches("fn_cdc_.*|cast|coalesce|lower|upper|length|hex|encode"))) {
        return null;
      }
    }
    List<String> order = new ArrayList<>();
    for (OrderByElement element :
        requireNonNullElse(select.getOrderByElements(), List.<OrderByElement>of())) {
      if (!(element.getExpression() instanceof Column column) || !element.isAsc()) {
        return null;
      }
      order.add(Parser.unquoted(sql, column.getColumnName()).toLowerCase(Locale.ROOT));
    }
    boolean shadowed =
        select.getSelectItems().stream()
            .anyMatch(
                item ->
                    item.getAlias() != null
                        && order.contains(
                            Parser.unquoted(sql, item.getAlias().getName())
                                .toLowerCase(Locale.ROOT)));
    int limit = sql.findOutside(0, "LIMIT");
    return shadowed || (limit >= 0 && limit + 2 != sql.length())
        ? null
        : new Scan(
            order,
            limit < 0 ? -1 : limit + 1,
            select.getWhere() == null ? passed(from) : List.of());
  }

  private List<String> passed(int relation) {
    int after = requireNonNull(replaced.get(relation)).to();
    int rest =
        sql.is(after, "AS")
            ? after + 2
            : sql.isName(after) && !sql.isAny(after, "ORDER", "LIMIT") ? after + 1 : after;
    if (!sql.is(0, "SELECT") || !(rest == sql.length() || sql.isAny(rest, "ORDER", "LIMIT"))) {
      return List.of();
    }
    List<String> columns = new ArrayList<>();
    for (Tokens.Span item : sql.commaSeparated(1, relation - 1)) {
      int last = item.to() - 1;
      if (!(item.size() == 1 || (item.size() == 3 && sql.is(last - 1, '.')))
          || !(sql.isName(last) || sql.is(last, '*'))) {
        return List.of();
      }
      columns.add(sql.unquoted(last));
    }
    return columns;
  }

  /** Whether the expression is known to name no column of the query around it. */
  public static boolean isConstant(Tokens sql, Tokens.Span expression) {
    for (int i = expression.from(); i < expression.to(); i++) {
      if (sql.is(i, '(') && sql.is(i + 1, "SELECT")) {
        i = sql.skip(i) - 1;
      } else if (sql.isName(i)
          && !sql.is(sql.afterName(i), '(')
          && !sql.is(i - 1, ':')
          && !sql.is(i - 1, "AS")
          && !isTimeKeyword(sql, i)) {
        return false;
      }
    }
    return true;
  }

  private static boolean isTimeKeyword(Tokens sql, int i) {
    return sql.type(i) == Tokens.Category.WORD
        && sql.lower(i)
            .matches(
                "null|as|at|with|zone|interval|date|time|(local|current_)?timestamp|current_date|(year|month|week|day|hour|minute|(micro|milli)?second)s?");
  }
}
