package dev.hindsight.capture.dialect.h2;

import static java.util.stream.Collectors.joining;

import dev.hindsight.capture.catalog.TableName;
import dev.hindsight.capture.dialect.AccessSql;
import dev.hindsight.capture.dialect.Dialect;
import dev.hindsight.capture.jdbc.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** H2's rights. The owner is any administrator. */
final class H2Access implements AccessSql {
  private final H2Log log = new H2Log();

  @Override
  public boolean isOwner(Connection connection) throws SQLException {
    return Jdbc.isTrue(
        connection,
        "SELECT IS_ADMIN FROM INFORMATION_SCHEMA.USERS WHERE UPPER(USER_NAME) = UPPER(CURRENT_USER)");
  }

  @Override
  public boolean mayReadLog(Connection connection) {
    return maySelect(connection, new TableName(H2Log.SCHEMA, "HINDSIGHT_LOG"), null);
  }

  /**
   * H2 has no rights on columns, and a failed query leaves its transaction as it was. The text is
   * new each time, since a cached statement is not checked again.
   */
  @Override
  public boolean maySelect(Connection connection, TableName table, @Nullable List<String> columns) {
    try {
      Jdbc.run(
          connection,
          "SELECT 1 FROM "
              + Dialect.doubleQuoted(table.schema())
              + "."
              + Dialect.doubleQuoted(table.name())
              + " WHERE "
              + System.nanoTime()
              + " = 0");
      return true;
    } catch (SQLException denied) {
      return false;
    }
  }

  @Override
  public boolean hasRole(Connection connection, String role) throws SQLException {
    return find(connection, "SELECT ROLE_NAME FROM INFORMATION_SCHEMA.ROLES", role).isPresent();
  }

  /** H2 folds the names of users and roles even in quotes in some modes, so case is ignored. */
  private static Optional<String> find(Connection connection, String query, String name)
      throws SQLException {
    return Jdbc.strings(connection, query).stream().filter(name::equalsIgnoreCase).findAny();
  }

  @Override
  public void createRoleIfMissing(Connection connection, String role) throws SQLException {
    if (!hasRole(connection, role)) {
      Jdbc.run(
          connection,
          "CREATE ROLE "
              + Dialect.doubleQuoted(
                  connection.getMetaData().storesUpperCaseIdentifiers()
                      ? role.toUpperCase(Locale.ROOT)
                      : role));
    }
  }

  @Override
  public void grantLog(Connection connection, String user) throws SQLException {
    Jdbc.run(
        connection,
        "GRANT SELECT, INSERT, UPDATE, DELETE ON "
            + Stream.of("outbox", "head", "log", "subscriptions")
                .map(log::table)
                .collect(joining(", "))
            + " TO "
            + Dialect.doubleQuoted(
                find(connection, "SELECT USER_NAME FROM INFORMATION_SCHEMA.USERS", user)
                    .orElse(user)));
  }
}
