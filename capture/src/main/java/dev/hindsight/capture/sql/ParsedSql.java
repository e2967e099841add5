package dev.hindsight.capture.sql;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What one SQL text is. It depends on the text alone, so it is shared and never goes stale. */
public final class ParsedSql {
  private static final int LONGEST_CACHED_TEXT = 16 * 1024;
  private static final Cache<Key, ParsedSql> CACHE =
      Caffeine.newBuilder()
          .maximumWeight(1 << 20)
          .weigher((Key key, ParsedSql each) -> 200 + key.text().length())
          .executor(Runnable::run)
          .build();

  private record Key(String text, Set<Syntax> syntax) {}

  private final Tokens sql;
  private final int verb;
  private final int parameterCount;
  private final StatementKind kind;
  private final List<ParsedSql> parts;
  private final boolean usesCdc;
  private final boolean callsRoutines;
  // Worked out on first use. Threads may race to do so, and get equal results.
  private volatile @Nullable Set<String> names;
  private volatile @Nullable String masked;
  private volatile @Nullable SimpleWrite simpleWrite;
  private volatile boolean simpleWriteKnown;

  private ParsedSql(Tokens sql, List<ParsedSql> parts) {
    this.sql = sql;
    this.parts = parts;
    this.verb = StatementKind.verbIndex(sql);
    this.parameterCount = sql.parameterCount();
    this.kind = parts.isEmpty() ? StatementKind.of(sql, verb) : StatementKind.SCRIPT;
    this.usesCdc =
        kind == StatementKind.PROCEDURE
            || parts.stream().anyMatch(ParsedSql::usesCdc)
            || (parts.isEmpty() && CdcName.occursIn(sql));
    this.callsRoutines =
        parts.isEmpty()
            ? BuiltInFunctions.callsUnknown(sql)
            : parts.stream().anyMatch(ParsedSql::callsRoutines);
  }

  public static ParsedSql of(String text, Set<Syntax> syntax) {
    return text.length() > LONGEST_CACHED_TEXT
        ? analyze(text, syntax)
        : CACHE.get(new Key(text, syntax), key -> analyze(text, syntax));
  }

  private static ParsedSql analyze(String text, Set<Syntax> syntax) {
    Tokens all = Tokens.of(text, syntax);
    List<Tokens> statements = ScriptSplitter.split(all);
    if (statements.size() == 1 && !all.is(0, ';')) {
      return new ParsedSql(all, List.of());
    }
    return new ParsedSql(
        all, statements.stream().map(statement -> new ParsedSql(statement, List.of())).toList());
  }

  /** Stands for statements that the database runs in one go, such as a batch. */
  public static ParsedSql together(List<ParsedSql> texts) {
    return new ParsedSql(
        texts.get(0).sql, texts.stream().flatMap(each -> each.statements().stream()).toList());
  }

  /** Whether this is what that text would be parsed to. */
  public boolean isOf(String text, Set<Syntax> syntax) {
    return sql.text().equals(text) && sql.syntax().equals(syntax);
  }

  public Tokens sql() {
    return sql;
  }

  public int parameterCount() {
    return parameterCount;
  }

  public StatementKind kind() {
    return kind;
  }

  /** The index of the token that says what the statement does. */
  public int verb() {
    return verb;
  }

  /** The statements of a script, or else this one. */
  public List<ParsedSql> statements() {
    return parts.isEmpty() ? List.of(this) : parts;
  }

  /** Whether this, or a statement in it, is of one of these kinds. */
  public boolean has(StatementKind... kinds) {
    for (StatementKind wanted : kinds) {
      if (kind == wanted) {
        return true;
      }
    }
    return !parts.isEmpty() && parts.stream().anyMatch(part -> part.has(kinds));
  }

  /** Whether only Hindsight can run this, since it names a cdc object. */
  public boolean usesCdc() {
    return usesCdc;
  }

  /** Whether it calls a function that is not one of the common built-in ones. */
  public boolean callsRoutines() {
    return callsRoutines;
  }

  /** Whether running it can change rows, by its own text or through a function. */
  public boolean mayWrite() {
    return callsRoutines || has(StatementKind.WRITE, StatementKind.ROUTINE, StatementKind.TRUNCATE);
  }

  /** Every name and keyword in the text, unquoted, both in lower case and folded. */
  public Set<String> names() {
    Set<String> found = names;
    if (found == null) {
      found = new HashSet<>();
      for (ParsedSql statement : statements()) {
        for (int i = 0; i < statement.sql.size(); i++) {
          // A name may start with a digit, and SQLite takes a string where a name must stand.
          if (statement.sql.isName(i)
              || (statement.sql.type(i) != Tokens.Category.SYMBOL
                  && statement.sql.isAny(i - 1, "INTO", "UPDATE", "FROM", "TABLE"))) {
            found.add(statement.sql.lower(i));
            found.add(statement.sql.folded(i));
          }
        }
      }
      names = found;
    }
    return found;
  }

  /** The tokens that name the table which the statement writes first, as far as one can see. */
  public Tokens.Span target() {
    int at =
        sql.isAny(verb, "INSERT", "UPDATE", "DELETE", "MERGE", "REPLACE", "COPY", "TRUNCATE")
            ? verb + 1
            : sql.findOutside(verb, "INTO", "UPDATE", "DELETE") + 1;
    while (sql.isAny(
        at,
        "INTO",
        "FROM",
        "TABLE",
        "ONLY",
        "OR",
        "IGNORE",
        "REPLACE",
        "ABORT",
        "FAIL",
        "ROLLBACK",
        "LOW_PRIORITY",
        "HIGH_PRIORITY",
        "DELAYED",
        "QUICK")) {
      at++;
    }
    return new Tokens.Span(at, sql.afterName(at));
  }

  /** The lower-case name of that table, without its schema. */
  public String targetName() {
    return sql.lower(target().to() - 1);
  }

  /** The text for {@code cdc.statements}: without comments, and with {@code ?} for each literal. */
  public String masked() {
    String text = masked;
    if (text == null) {
      text = LiteralMasker.mask(statements());
      masked = text;
    }
    return text;
  }

  /** The structure of a write that is plain enough to return its own images, or null. */
  public @Nullable SimpleWrite simpleWrite() {
    if (!simpleWriteKnown) {
      simpleWrite = kind == StatementKind.WRITE && !usesCdc ? SimpleWrite.of(sql) : null;
      simpleWriteKnown = true;
    }
    return simpleWrite;
  }
}
