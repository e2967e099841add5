package dev.hindsight.capture.dialect.postgres;

import dev.hindsight.capture.dialect.DirectWrite;
import dev.hindsight.capture.dialect.Recorder;
import dev.hindsight.capture.log.ChunkCodec;
import dev.hindsight.capture.sql.Fragment;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * A write of one row that commits by itself. The server puts the images in the outbox, so that it
 * takes one round trip, as it does without capture.
 */
final class LoneWrite implements DirectWrite.SelfRecording {
  /** What {@code cdc.hindsight_decline} raises, before the write has begun. */
  private static final String DECLINED = "HS001";

  private final DirectSql sql;
  private final Targets targets;
  private final Recorder.Host host;

  LoneWrite(DirectSql sql, Targets targets, Recorder.Host host) {
    this.sql = sql;
    this.targets = targets;
    this.host = host;
  }

  /** The last stamp must follow the checks of foreign keys, which come at a statement's end. */
  @Override
  public long @Nullable [] run(Caller caller) throws SQLException {
    byte[] preamble = ChunkCodec.preamble(host.label(sql.plan()), sql.target().source());
    Fragment insert =
        Fragment.of("WITH hindsight (old_row, new_row) AS (")
            .add(sql.statement(caller, 0))
            .add(
                ") INSERT INTO cdc.hindsight_inbox (seq, kind, bytes, image, note, after_image) SELECT 0, "
                    + PostgresLog.LONE_CHANGE
                    + ", coalesce(octet_length(old_row), 0)::bigint + coalesce(octet_length(new_row), 0), ")
            .value(preamble)
            .add(
                ", old_row, textsend(new_row) FROM hindsight WHERE (SELECT "
                    + sql.sleep("cdc.hindsight_decline()")
                    + ") IS NOT NULL")
            .add(sql.target().description().checked() ? "; " + PostgresLog.STAMP_IF_WRITTEN : "");
    try (PreparedStatement statement = caller.prepare(insert)) {
      statement.execute();
      caller.warn(statement.getWarnings());
      return new long[] {statement.getLargeUpdateCount()};
    } catch (SQLException e) {
      if (!DECLINED.equals(e.getSQLState())) {
        throw e;
      }
      targets.forget();
      return null;
    }
  }
}
