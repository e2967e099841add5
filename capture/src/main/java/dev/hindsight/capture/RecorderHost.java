package dev.hindsight.capture;

import dev.hindsight.capture.catalog.Config;
import dev.hindsight.capture.dialect.Recorder;
import dev.hindsight.capture.log.Label;
import dev.hindsight.capture.log.TransactionBuffer;
import dev.hindsight.capture.sql.Plan;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** What a session lets its recorder know and do. It is made before the session's other parts. */
final class RecorderHost implements Recorder.Host {
  private final Session session;
  private final Labels labels;
  private final TransactionBuffer buffer;
  private final Connector connector;

  RecorderHost(Session session, Labels labels, TransactionBuffer buffer, Connector connector) {
    this.session = session;
    this.labels = labels;
    this.buffer = buffer;
    this.connector = connector;
  }

  @Override
  public @Nullable Connection connect() throws SQLException {
    return connector.isPooled() ? null : connector.open();
  }

  @Override
  public @Nullable Config config() {
    return session.transactions().config();
  }

  @Override
  public @Nullable Config reloadConfig() throws SQLException {
    return session.transactions().reloadConfig();
  }

  @Override
  public Label label(@Nullable Plan statement) {
    return labels.of(statement);
  }

  @Override
  public boolean hasContext() {
    return labels.hasContext();
  }

  @Override
  public TransactionBuffer buffer() {
    return buffer;
  }

  @Override
  public void followSchema() throws SQLException {
    session.management().follow(null);
  }

  @Override
  public void followSchemaElsewhere() throws SQLException {
    // A database without a second connection has no outside to be changed from.
    if (!session.engine().hasJobConnection()) {
      return;
    }
    session
        .engine()
        .await(
            (jobs, rights) -> {
              if (rights == JobConnection.Rights.OWNER) {
                session.engine().followSchema(jobs);
              }
            },
            Wait.standard());
  }
}
