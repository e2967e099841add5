package dev.hindsight.capture.dialect;

import dev.hindsight.capture.catalog.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Asks the database what a connection's user may do. Answers are never cached. */
public interface AccessSql {
  /** Whether the user may manage capture; before enabling, whether it may try. */
  boolean isOwner(Connection connection) throws SQLException;

  /** Whether the user may run the jobs, which is to see all history. */
  boolean mayReadLog(Connection connection) throws SQLException;

  /** Whether the user may read these columns of all the table's rows; all columns if null. */
  boolean maySelect(Connection connection, TableName table, @Nullable List<String> columns)
      throws SQLException;

  boolean hasRole(Connection connection, String role) throws SQLException;

  void createRoleIfMissing(Connection connection, String role) throws SQLException;

  void grantLog(Connection connection, String user) throws SQLException;
}
