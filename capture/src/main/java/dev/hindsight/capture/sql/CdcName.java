package dev.hindsight.capture.sql;

import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A place in a text that names a cdc object.
 *
 * @param from the index of the name's first token
 * @param to the index after its last
 * @param name in lower case, with its schema, as in {@code cdc.dbo_orders_ct}
 */
public record CdcName(int from, int to, String name) {
  private static final Set<String> FIXED =
      Set.of(
          "cdc.change_tables",
          "cdc.captured_columns",
          "cdc.index_columns",
          "cdc.ddl_history",
          "cdc.lsn_time_mapping",
          "cdc.transactions",
          "cdc.statements",
          "cdc.gaps",
          "cdc.subscriptions",
          "sys.databases",
          "sys.tables",
          "sys.dm_cdc_errors",
          "sys.dm_cdc_log_scan_sessions",
          "msdb.dbo.cdc_jobs");

  /** The cdc name that starts at this token, or null. */
  public static @Nullable CdcName at(Tokens sql, int index) {
    if (!sql.isName(index) || sql.is(index - 1, '.')) {
      return null;
    }
    if (!sql.is(index + 1, '.')) {
      boolean bareFunction =
          sql.is(index + 1, '(')
              && sql.text().regionMatches(true, sql.start(index), "fn_cdc_", 0, 7);
      return bareFunction ? function(sql, index, index + 1) : null;
    }
    String schema = sql.end(index) - sql.start(index) > 6 ? "" : sql.lower(index);
    if (schema.equals("msdb")
        && sql.lower(index + 2).equals("dbo")
        && sql.lower(index + 4).equals("cdc_jobs")) {
      return new CdcName(index, index + 5, "msdb.dbo.cdc_jobs");
    }
    if ((!schema.equals("cdc") && !schema.equals("sys"))
        || !(sql.isName(index + 2) || sql.type(index + 2) == Tokens.Category.NUMBER)) {
      return null;
    }
    String object = sql.lower(index + 2);
    if (object.startsWith("fn_cdc_")) {
      return function(sql, index, index + 3);
    }
    boolean known =
        FIXED.contains(schema + "." + object)
            || (schema.equals("cdc") && (object.endsWith("_ct") || object.endsWith("_diff")));
    return known ? new CdcName(index, index + 3, schema + "." + object) : null;
  }

  private static CdcName function(Tokens sql, int from, int to) {
    String name = sql.lower(to - 1);
    boolean table =
        Stream.of("fn_cdc_get_all_changes_", "fn_cdc_get_net_changes_", "fn_cdc_as_of_")
            .anyMatch(name::startsWith);
    return new CdcName(from, to, (table ? "cdc." : "sys.") + name);
  }

  /** Whether {@code FOR SYSTEM_TIME AS OF} starts at this token. */
  public static boolean isAsOf(Tokens sql, int index) {
    return sql.is(index, "FOR")
        && sql.is(index + 1, "SYSTEM_TIME")
        && sql.is(index + 2, "AS")
        && sql.is(index + 3, "OF");
  }

  static boolean occursIn(Tokens sql) {
    for (int i = 0; i < sql.size(); i++) {
      if (at(sql, i) != null || isAsOf(sql, i)) {
        return true;
      }
    }
    return false;
  }

  public boolean isScalarFunction() {
    return name.startsWith("sys.fn_cdc_");
  }

  /** The name without its schema. */
  public String object() {
    return name.substring(name.lastIndexOf('.') + 1);
  }
}
