package dev.hindsight.capture.dialect.postgres;

import dev.hindsight.capture.catalog.Config;
import dev.hindsight.capture.dialect.DirectWrite;
import dev.hindsight.capture.dialect.Recorder;
import dev.hindsight.capture.jdbc.Json;
import dev.hindsight.capture.log.Source;
import dev.hindsight.capture.log.TransactionBuffer;
import dev.hindsight.capture.sql.Fragment;
import dev.hindsight.capture.sql.Plan;
import dev.hindsight.capture.sql.SimpleWrite;
import dev.hindsight.capture.sql.Tokens;
import dev.hindsight.store.Image;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;

/**
 * Wraps a plain write in a query that returns its images. The query's first row puts the table's
 * trigger to sleep, unless the table is no longer as described; its last row wakes it again, before
 * foreign-key actions and other triggers run.
 *
 * <p>An UPDATE saves each old row from its WHERE clause, which PostgreSQL evaluates just before it
 * changes the row, and again on the new version if it had to wait for a concurrent change.
 */
final class PostgresDirectWrite implements DirectWrite {
  private static final int FETCH_ROWS = 1000;

  /**
   * A table that a name was found to mean.
   *
   * @param digest of the description as the database gave it
   */
  record Target(Description description, String digest, Source source, Config config) {}

  private final Plan plan;
  private final SimpleWrite write;
  private final Target target;
  private final PostgresRecorder recorder;
  private final Recorder.Host host;

  PostgresDirectWrite(
      Plan plan, SimpleWrite write, Target target, PostgresRecorder recorder, Recorder.Host host) {
    this.plan = plan;
    this.write = write;
    this.target = target;
    this.recorder = recorder;
    this.host = host;
  }

  @Override
  public long[] run(Caller caller) throws SQLException {
    try (PreparedStatement statement = caller.prepare(query(caller))) {
      statement.setFetchSize(FETCH_ROWS);
      try (ResultSet rows = statement.executeQuery()) {
        caller.warn(statement.getWarnings());
        try {
          return new long[] {record(rows)};
        } catch (SQLException e) {
          throw new Unrecorded(e);
        }
      }
    }
  }

  private Fragment query(Caller caller) throws SQLException {
    Tokens sql = plan.sql();
    String row = "ROW(" + sql.text(write.alias()) + ".*)";
    String image =
        target.description().hasSteadyText() ? row + "::text" : "cdc.hindsight_image(" + row + ")";
    Fragment query = Fragment.of("WITH hindsight AS (");
    if (write.verb() != SimpleWrite.Verb.UPDATE) {
      query.add(caller.text(0, sql.length(), 0));
    } else if (write.where() < 0) {
      query.add(caller.text(0, sql.length(), 0)).add(" WHERE ");
    } else {
      query
          .add(caller.text(0, write.where() + 1, 0))
          .add(" (")
          .add(caller.text(write.where() + 1, sql.length(), 0))
          .add(") AND ");
    }
    query.add(
        switch (write.verb()) {
          case INSERT -> " RETURNING NULL::text, " + image;
          case DELETE -> " RETURNING " + image + ", NULL::text";
          case UPDATE ->
              "set_config('hindsight.old', "
                  + image
                  + ", true) IS NOT NULL RETURNING current_setting('hindsight.old'), "
                  + image;
        });
    String description =
        "cdc.hindsight_describe("
            + PostgresDialect.literal(sql.text(write.table().from(), write.table().to()))
            + ")";
    String unchanged = "md5(convert_to(" + description + ", 'UTF8')) = '" + target.digest() + "'";
    query.add(") SELECT ");
    if (target.description().nested()) {
      recorder.noteLabel();
      query
          .add("left(set_config('hindsight.label', ")
          .value(Json.write(host.label(plan)))
          .add(", true) || set_config('hindsight.told', '', true), 0) || ");
    }
    return query.add(
        "set_config('hindsight.capture', CASE WHEN "
            + unchanged
            + " THEN 'but "
            + target.source().table()
            + "' ELSE 'on' END, true)"
            + " || ' ' || coalesce(current_setting('hindsight.seq', true), ''), CASE WHEN NOT "
            + unchanged
            + " THEN "
            + description
            + " END"
            + " UNION ALL SELECT * FROM hindsight UNION ALL SELECT NULL, nullif(set_config('hindsight.capture', 'on', true), 'on')");
  }

  private long record(ResultSet rows) throws SQLException {
    rows.next();
    String state = rows.getString(1);
    String position = state.substring(state.lastIndexOf(' ') + 1);
    String changed = rows.getString(2);
    Source source =
        changed == null
            ? target.source()
            : recorder.afterSurprise(Json.read(changed, Description.class));
    TransactionBuffer buffer = host.buffer();
    buffer.follow(position.isEmpty() ? 0 : Long.parseLong(position));
    buffer.label(host.label(plan));
    long count = 0;
    while (rows.next()) {
      Image before = RecordText.parse(rows.getBytes(1));
      Image after = RecordText.parse(rows.getBytes(2));
      if (before != null || after != null) {
        count++;
        if (source != null) {
          buffer.change(source, before, after);
        }
      }
    }
    if (changed != null && source != null) {
      rows.close();
      recorder.rearm(List.of(Json.read(changed, Description.class).table()));
    }
    return count;
  }
}
