package dev.hindsight.capture.sql;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;
import net.sf.jsqlparser.expression.Expression;
import net.sf.jsqlparser.expression.LongValue;
import net.sf.jsqlparser.expression.operators.conditional.AndExpression;
import net.sf.jsqlparser.expression.operators.relational.EqualsTo;
import net.sf.jsqlparser.expression.operators.relational.ParenthesedExpressionList;
import net.sf.jsqlparser.schema.Column;
import net.sf.jsqlparser.schema.Table;
import net.sf.jsqlparser.statement.Statement;
import net.sf.jsqlparser.statement.delete.Delete;
import net.sf.jsqlparser.statement.insert.ConflictActionType;
import net.sf.jsqlparser.statement.insert.Insert;
import net.sf.jsqlparser.statement.select.Values;
import net.sf.jsqlparser.statement.update.Update;
import org.jspecify.annotations.Nullable;

/**
 * An INSERT, UPDATE or DELETE that changes the rows of one table, each once and in one way, and
 * returns nothing. Such a statement can be made to hand its row images to the driver.
 *
 * @param table the tokens that name the table
 * @param alias the token by which the statement refers to the table
 * @param where the index of the statement's own WHERE, or -1
 * @param row the tokens of an INSERT's only VALUES row, brackets included, if nothing follows it
 * @param fixedColumns those that the WHERE sets equal to a constant, with that constant's token
 * @param assigned those that an UPDATE sets, or none if that is not plain to see. Names are in
 *     lower case unless quoted
 */
public record SimpleWrite(
    Verb verb,
    Tokens.Span table,
    int alias,
    int where,
    Tokens.@Nullable Span row,
    Map<String, Integer> fixedColumns,
    List<String> assigned) {
  /** The three plain writes. */
  public enum Verb {
    INSERT,
    UPDATE,
    DELETE
  }

  static @Nullable SimpleWrite of(Tokens sql) {
    int name = sql.is(0, "UPDATE") ? 1 : 2;
    boolean plainStart =
        sql.is(0, "UPDATE")
            || (sql.is(0, "INSERT") && sql.is(1, "INTO"))
            || (sql.is(0, "DELETE") && sql.is(1, "FROM"));
    if (!plainStart
        || !sql.isName(name)
        || sql.isAny(name, "ONLY", "IGNORE", "LOW_PRIORITY")
        || sql.find("RETURNING", "CURRENT") >= 0
        || sql.text().contains("/*!")
        || sql.text().contains("/*M!")) {
      return null;
    }
    Tokens.Span table = new Tokens.Span(name, sql.afterName(name));
    Statement parsed = Parser.parse(sql, Map.of(name, new Parser.Replaced(table.to(), false)));
    int where = sql.findOutside(name, "WHERE");
    if (parsed instanceof Insert insert && isPlain(insert)) {
      return new SimpleWrite(
          Verb.INSERT,
          table,
          alias(sql, table, insert.getTable()),
          -1,
          onlyRow(sql, insert),
          Map.of(),
          List.of());
    } else if (parsed instanceof Update update && isPlain(update) && !hasSubquery(sql, where)) {
      return new SimpleWrite(
          Verb.UPDATE,
          table,
          alias(sql, table, update.getTable()),
          where,
          null,
          fixed(sql, update.getWhere()),
          assigned(sql, where));
    } else if (parsed instanceof Delete delete
        && isEmpty(delete.getJoins())
        && isEmpty(delete.getTables())
        && sql.findOutside(name, "USING") < 0) {
      return new SimpleWrite(
          Verb.DELETE,
          table,
          alias(sql, table, delete.getTable()),
          where,
          null,
          fixed(sql, delete.getWhere()),
          List.of());
    }
    return null;
  }

  private static boolean isPlain(Insert insert) {
    return insert.getDuplicateUpdateSets() == null
        && (insert.getConflictAction() == null
            || insert.getConflictAction().getConflictActionType() == ConflictActionType.DO_NOTHING);
  }

  /** With a join or a sort, the database no longer reads each row just before it changes it. */
  private static boolean isPlain(Update update) {
    return update.getFromItem() == null
        && isEmpty(update.getJoins())
        && isEmpty(update.getStartJoins())
        && isEmpty(update.getOrderByElements())
        && update.getLimit() == null;
  }

  private static Map<String, Integer> fixed(Tokens sql, @Nullable Expression condition) {
    if (condition instanceof AndExpression and) {
      Map<String, Integer> both = new HashMap<>(fixed(sql, and.getRightExpression()));
      both.putAll(fixed(sql, and.getLeftExpression()));
      return both;
    } else if (condition instanceof ParenthesedExpressionList<?> list && list.size() == 1) {
      return fixed(sql, list.get(0));
    } else if (condition instanceof EqualsTo equals
        && equals.getLeftExpression() instanceof Column column
        && equals.getRightExpression() instanceof LongValue constant) {
      int token = Parser.indexOf(column.getColumnName());
      String name = Parser.unquoted(sql, column.getColumnName());
      return Map.of(
          sql.type(token) == Tokens.Category.QUOTED ? name : name.toLowerCase(Locale.ROOT),
          (int) constant.getValue());
    }
    return Map.of();
  }

  private static List<String> assigned(Tokens sql, int where) {
    List<String> names = new ArrayList<>();
    for (Tokens.Span item :
        sql.commaSeparated(sql.findOutside(0, "SET") + 1, where < 0 ? sql.length() : where)) {
      if (!sql.isName(item.from()) || !sql.is(item.from() + 1, '=')) {
        return List.of();
      }
      names.add(
          sql.type(item.from()) == Tokens.Category.QUOTED
              ? sql.unquoted(item.from())
              : sql.lower(item.from()));
    }
    return List.copyOf(names);
  }

  private static boolean hasSubquery(Tokens sql, int where) {
    return where >= 0
        && IntStream.range(where, sql.size())
            .anyMatch(i -> sql.isAny(i, "SELECT", "VALUES", "TABLE"));
  }

  private static Tokens.@Nullable Span onlyRow(Tokens sql, Insert insert) {
    int row = sql.findOutside(0, "VALUES") + 1;
    boolean last =
        insert.getSelect() instanceof Values && sql.is(row, '(') && sql.skip(row) == sql.length();
    return last && sql.find("SELECT") < 0 ? new Tokens.Span(row, sql.length()) : null;
  }

  private static int alias(Tokens sql, Tokens.Span name, Table table) {
    return table.getAlias() == null
        ? name.to() - 1
        : sql.is(name.to(), "AS") ? name.to() + 1 : name.to();
  }

  private static boolean isEmpty(@Nullable List<?> list) {
    return list == null || list.isEmpty();
  }
}
