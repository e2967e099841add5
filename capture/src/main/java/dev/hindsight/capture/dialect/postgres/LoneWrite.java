package dev.hindsight.capture.dialect.postgres;

import dev.hindsight.capture.dialect.DirectWrite;
import dev.hindsight.capture.dialect.Recorder;
import dev.hindsight.capture.jdbc.Json;
import dev.hindsight.capture.log.Source;
import dev.hindsight.capture.sql.Fragment;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * A write of one row that commits by itself. The server puts the images in the outbox, so that it
 * takes one round trip, as it does without capture.
 */
final class LoneWrite implements DirectWrite {
  /** What {@code cdc.hindsight_decline} raises, before the write has begun. */
  private static final String DECLINED = "HS001";

  private final DirectSql sql;
  private final PostgresRecorder recorder;
  private final Recorder.Host host;

  LoneWrite(DirectSql sql, PostgresRecorder recorder, Recorder.Host host) {
    this.sql = sql;
    this.recorder = recorder;
    this.host = host;
  }

  @Override
  public boolean needsTransaction() {
    return false;
  }

  @Override
  public long @Nullable [] run(Caller caller) throws SQLException {
    Source source = sql.target().source();
    Fragment query =
        Fragment.of("WITH hindsight (old_row, new_row) AS (")
            .add(sql.statement(caller, 0))
            .add(") SELECT cdc.hindsight_put(" + sql.table() + ", " + source.table() + ", ")
            .value(Json.write(host.label(sql.plan())) + "\n" + source.json())
            .add(
                ", old_row, new_row) FROM hindsight WHERE (SELECT "
                    + sql.sleep("cdc.hindsight_decline()")
                    + ") IS NOT NULL");
    try (PreparedStatement statement = caller.prepare(query);
        ResultSet rows = statement.executeQuery()) {
      caller.warn(statement.getWarnings());
      long count = 0;
      while (rows.next()) {
        count++;
      }
      return new long[] {count};
    } catch (SQLException e) {
      if (!DECLINED.equals(e.getSQLState())) {
        throw e;
      }
      recorder.sessionMayHaveChanged();
      return null;
    }
  }
}
