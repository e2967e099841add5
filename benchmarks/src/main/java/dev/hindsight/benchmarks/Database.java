package dev.hindsight.benchmarks;

import static java.util.Objects.requireNonNull;

import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** The databases, each with its default durability, and the SQL in which they differ. */
enum Database {
  POSTGRESQL("PostgreSQL", "HINDSIGHT_TEST_PG_PORT", "org.postgresql.Driver"),
  MARIADB("MariaDB", "HINDSIGHT_TEST_MARIADB_PORT", "org.mariadb.jdbc.Driver"),
  H2("H2", null, "org.h2.Driver"),
  SQLITE("SQLite", null, "org.sqlite.JDBC");

  private final String title;
  private final @Nullable String portVariable;
  private final String driver;

  Database(String title, @Nullable String portVariable, String driver) {
    this.title = title;
    this.portVariable = portVariable;
    this.driver = driver;
  }

  String title() {
    return title;
  }

  String driver() {
    return driver;
  }

  boolean isServer() {
    return portVariable != null;
  }

  boolean isAvailable() {
    return portVariable == null || System.getenv(portVariable) != null;
  }

  String port() {
    return requireNonNull(
        System.getenv(requireNonNull(portVariable)), portVariable + " is not set");
  }

  /** The URL after its prefix. */
  String address(String name, Path folder) {
    return switch (this) {
      case POSTGRESQL -> "postgresql://127.0.0.1:" + port() + "/" + name + "?user=postgres";
      case MARIADB -> "mariadb://127.0.0.1:" + port() + "/" + name + "?user=root";
      case H2 -> "h2:" + folder.resolve(name) + ";LOCK_TIMEOUT=60000";
      case SQLITE -> "sqlite:" + folder.resolve(name) + "?journal_mode=wal&busy_timeout=60000";
    };
  }

  /** A database that every server has. */
  String systemDatabase() {
    return this == POSTGRESQL ? "postgres" : "mysql";
  }

  /** The bytes that the tables whose names match a LIKE pattern take, indexes included. */
  long bytes(Connection connection, String pattern) throws SQLException {
    return switch (this) {
      case POSTGRESQL -> {
        Sql.run(connection, "VACUUM");
        yield Sql.number(
            connection,
            "SELECT SUM(pg_total_relation_size(oid)) FROM pg_class WHERE relkind = 'r' AND relname LIKE '"
                + pattern
                + "'");
      }
      case MARIADB -> {
        String tables =
            " FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE() AND TABLE_TYPE = 'BASE TABLE' AND TABLE_NAME LIKE '"
                + pattern
                + "'";
        Sql.run(
            connection,
            "ANALYZE TABLE " + Sql.text(connection, "SELECT GROUP_CONCAT(TABLE_NAME)" + tables));
        yield Sql.number(connection, "SELECT SUM(DATA_LENGTH + INDEX_LENGTH)" + tables);
      }
      case H2 -> {
        Sql.run(connection, "CHECKPOINT");
        yield Sql.number(
            connection,
            "SELECT SUM(DISK_SPACE_USED(TABLE_SCHEMA || '.' || TABLE_NAME)) FROM INFORMATION_SCHEMA.TABLES WHERE TABLE_TYPE = 'BASE TABLE' AND TABLE_NAME ILIKE '"
                + pattern
                + "'");
      }
      case SQLITE ->
          Sql.number(
              connection, "SELECT SUM(pgsize) FROM dbstat WHERE name LIKE '" + pattern + "'");
    };
  }
}
