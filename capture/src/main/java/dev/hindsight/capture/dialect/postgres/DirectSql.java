package dev.hindsight.capture.dialect.postgres;

import dev.hindsight.capture.catalog.Config;
import dev.hindsight.capture.dialect.DirectWrite;
import dev.hindsight.capture.log.Source;
import dev.hindsight.capture.sql.Fragment;
import dev.hindsight.capture.sql.Plan;
import dev.hindsight.capture.sql.SimpleWrite;
import java.sql.SQLException;
import java.util.List;

/**
 * The pieces from which a plain write is made to return its own images, while its table's triggers
 * sleep.
 *
 * <p>An UPDATE saves each old row from its WHERE clause, which PostgreSQL evaluates just before it
 * changes the row, and again on the new version if it had to wait for a concurrent change.
 */
record DirectSql(Plan plan, SimpleWrite write, Target target) {
  static final String WAKE = "set_config('hindsight.capture', 'on', true)";
  static final String POSITION = "coalesce(current_setting('hindsight.seq', true), '')";

  /**
   * A table that a name was found to mean.
   *
   * @param digest of the description as the database gave it
   */
  record Target(
      Description description, String digest, Source source, Config config, boolean steady) {}

  /** Whether each execution changes at most one row. */
  boolean isOfOneRow() {
    List<String> key = target.description().shape().key();
    return write.verb() == SimpleWrite.Verb.INSERT
        ? write.row() != null
        : !key.isEmpty() && write.fixedColumns().containsAll(key);
  }

  /** The statement with one entry's values; it returns a before and an after image. */
  Fragment statement(DirectWrite.Caller caller, int entry) throws SQLException {
    int end = plan.sql().length();
    if (write.verb() != SimpleWrite.Verb.UPDATE) {
      return caller.text(0, end, entry).add(returning());
    } else if (write.where() < 0) {
      return caller.text(0, end, entry).add(" WHERE " + returning());
    }
    return caller
        .text(0, write.where() + 1, entry)
        .add(" (")
        .add(caller.text(write.where() + 1, end, entry))
        .add(") AND " + returning());
  }

  String returning() {
    String row = "ROW(" + plan.sql().text(write.alias()) + ".*)";
    String image = target.steady() ? row + "::text" : "cdc.hindsight_image(" + row + ")";
    return switch (write.verb()) {
      case INSERT -> " RETURNING NULL::text, " + image;
      case DELETE -> " RETURNING " + image + ", NULL::text";
      case UPDATE ->
          "set_config('hindsight.old', "
              + image
              + ", true) IS NOT NULL RETURNING current_setting('hindsight.old'), "
              + image;
    };
  }

  String table() {
    return PostgresDialect.literal(plan.sql().text(write.table().from(), write.table().to()));
  }

  /** NULL if the name still means the table as it was described, and else its new description. */
  String surprise() {
    return "cdc.hindsight_surprise(" + table() + ", '" + target.digest() + "')";
  }

  /** Puts the triggers to sleep if there is no surprise, and else gives {@code otherwise}. */
  String sleep(String otherwise) {
    return "set_config('hindsight.capture', CASE WHEN "
        + surprise()
        + " IS NULL THEN 'but "
        + target.source().table()
        + "' ELSE "
        + otherwise
        + " END, true)";
  }

  static long position(String text) {
    return text.isEmpty() ? 0 : Long.parseLong(text);
  }
}
