package dev.hindsight.capture.sql;

import java.util.List;
import java.util.Map;
import net.sf.jsqlparser.parser.CCJSqlParserUtil;
import net.sf.jsqlparser.parser.ParseException;
import net.sf.jsqlparser.statement.Statement;
import org.jspecify.annotations.Nullable;

/**
 * Hands JSqlParser a tidied copy of a statement. The parser misreads comments, empty lines and
 * several kinds of quoting, so it sees none of them: each name and value is replaced by a stand-in
 * that carries its token's index, and leads back to the original text.
 */
final class Parser {
  /** Past these, parsing is slow or overflows the stack, and the statement is run unparsed. */
  private static final int MAX_TOKENS = 4000;

  private static final int MAX_DEPTH = 8;
  private static final String STAND_IN = "hs_";

  private Parser() {}

  /** Stands for the name at this token. */
  static String name(int index) {
    return STAND_IN + index;
  }

  /** The index of the token that a name stands for, or -1 if it stands for itself. */
  static int indexOf(String name) {
    return name.matches(STAND_IN + "\\d{1,9}")
        ? Integer.parseInt(name.substring(STAND_IN.length()))
        : -1;
  }

  static String unquoted(Tokens sql, String name) {
    return indexOf(name) < 0 ? name : sql.unquoted(indexOf(name));
  }

  /**
   * Parses the statement, or gives null if the parser cannot.
   *
   * @param replaced runs of tokens, by their first index, to be read as a single name or value
   */
  static @Nullable Statement parse(Tokens sql, Map<Integer, Replaced> replaced) {
    if (sql.size() > MAX_TOKENS) {
      return null;
    }
    StringBuilder text = new StringBuilder();
    int depth = 0;
    for (int i = 0; i < sql.length(); ) {
      Replaced run = replaced.get(i);
      boolean operatorGoesOn =
          sql.type(i) == Tokens.Category.SYMBOL
              && sql.type(i - 1) == Tokens.Category.SYMBOL
              && sql.start(i) == sql.end(i - 1)
              && !sql.is(i, '-')
              && !sql.is(i, '*')
              && !sql.is(i, '/');
      text.append(operatorGoesOn || sql.is(i, '.') || sql.is(i - 1, '.') ? "" : " ");
      if (run != null) {
        text.append(run.isValue() ? Integer.toString(i) : name(i));
        i = run.to();
        continue;
      }
      depth +=
          sql.is(i, '(') || sql.is(i, "CASE") ? 1 : sql.is(i, ')') || sql.is(i, "END") ? -1 : 0;
      if (depth > MAX_DEPTH) {
        return null;
      }
      text.append(standIn(sql, i++));
    }
    try {
      List<Statement> statements =
          CCJSqlParserUtil.newParser(text.toString()).withAllowComplexParsing(false).Statements();
      return statements.size() == 1 ? statements.get(0) : null;
    } catch (ParseException | RuntimeException | StackOverflowError notUnderstood) {
      return null;
    }
  }

  /** A run of tokens that ends before {@code to}. */
  record Replaced(int to, boolean isValue) {}

  private static String standIn(Tokens sql, int i) {
    return switch (sql.type(i)) {
      case QUOTED -> name(i);
      case WORD ->
          sql.is(i - 1, '.')
                  || sql.is(i + 1, '.')
                  || sql.text(i).startsWith("__$")
                  || sql.isAny(i, "output", "sample")
              ? name(i)
              : sql.text(i);
      case STRING ->
          sql.isAny(i - 1, "DATE", "TIME", "TIMESTAMP", "INTERVAL") ? "'1'" : Integer.toString(i);
      case NUMBER, PARAMETER, VARIABLE -> Integer.toString(i);
      default -> sql.text(i);
    };
  }
}
