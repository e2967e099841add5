package dev.hindsight.capture.dialect.postgres;

import dev.hindsight.capture.dialect.DirectWrite;
import dev.hindsight.capture.dialect.Recorder;
import dev.hindsight.capture.sql.Fragment;
import dev.hindsight.capture.sql.Tokens;
import java.sql.BatchUpdateException;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A batch whose entries each change one row and set off nothing else. Inserts go as statements of
 * many rows, and other writes as texts of many statements, with the triggers asleep throughout.
 */
final class BatchedWrite implements DirectWrite {
  /** Sizes are powers of two up to this, so that the server keeps few statements. */
  private static final int MAX_ENTRIES = 128;

  private static final int MAX_PARAMETERS = 30_000;

  private final DirectSql sql;
  private final PostgresRecorder recorder;
  private final Recorder.Host host;
  private final long[] counts;

  BatchedWrite(DirectSql sql, int entries, PostgresRecorder recorder, Recorder.Host host) {
    this.sql = sql;
    this.recorder = recorder;
    this.host = host;
    this.counts = new long[entries];
  }

  @Override
  public long @Nullable [] run(Caller caller) throws SQLException {
    try {
      if (!sleep(caller)) {
        recorder.sessionMayHaveChanged();
        return null;
      }
      int most =
          Math.max(
              1, Math.min(MAX_ENTRIES, MAX_PARAMETERS / Math.max(1, sql.plan().parameterCount())));
      for (int done = 0; done < counts.length; ) {
        int size = Integer.highestOneBit(Math.min(most, counts.length - done));
        run(caller, done, size);
        done += size;
      }
      return counts;
    } catch (SQLException e) {
      // The transaction is lost, and so the JDBC driver reports every entry as failed.
      Arrays.fill(counts, Statement.EXECUTE_FAILED);
      BatchUpdateException failure =
          new BatchUpdateException(e.getMessage(), e.getSQLState(), e.getErrorCode(), counts, e);
      failure.setNextException(e);
      throw failure;
    }
  }

  /** The lock, which the batch would take anyway, keeps the table as it is found here. */
  private boolean sleep(Caller caller) throws SQLException {
    String table = sql.plan().sql().text(sql.write().table().from(), sql.write().table().to());
    try (PreparedStatement statement =
            caller.prepare(
                Fragment.of(
                    "SELECT "
                        + sql.sleep("'on'")
                        + ", "
                        + DirectSql.POSITION
                        + ", (SELECT 1 FROM "
                        + table
                        + " WHERE false)"));
        ResultSet row = statement.executeQuery()) {
      row.next();
      host.buffer().follow(DirectSql.position(row.getString(2)));
      host.buffer().label(host.label(sql.plan()));
      return !row.getString(1).equals("on");
    }
  }

  private void run(Caller caller, int first, int size) throws SQLException {
    Tokens.Span row = sql.write().row();
    Fragment text = row == null ? new Fragment() : caller.text(0, row.from(), first);
    for (int entry = first; entry < first + size; entry++) {
      text.add(entry == first ? "" : row == null ? ";" : ",")
          .add(
              row == null
                  ? sql.statement(caller, entry)
                  : caller.text(row.from(), row.to(), entry));
    }
    text.add(row == null ? "" : sql.returning())
        .add(first + size == counts.length ? ";SELECT " + DirectSql.WAKE : "");
    try (PreparedStatement statement = caller.prepare(text)) {
      statement.execute();
      caller.warn(statement.getWarnings());
      for (int entry = first; entry < first + (row == null ? size : 1); entry++) {
        counts[entry] = record(statement.getResultSet());
        statement.getMoreResults();
      }
    }
    if (row != null) {
      Arrays.fill(counts, first, first + size, 1);
    }
  }

  private long record(ResultSet rows) throws SQLException {
    long count = 0;
    for (; rows.next(); count++) {
      host.buffer()
          .change(
              sql.target().source(),
              RecordText.parse(rows.getBytes(1)),
              RecordText.parse(rows.getBytes(2)));
    }
    return count;
  }
}
