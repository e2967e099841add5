package dev.hindsight.capture.dialect.postgres;

import dev.hindsight.capture.dialect.AccessSql;
import dev.hindsight.capture.dialect.Dialect;
import dev.hindsight.capture.dialect.LogSql;
import dev.hindsight.capture.dialect.Recorder;
import dev.hindsight.capture.dialect.SchemaSql;
import dev.hindsight.capture.dialect.Site;
import dev.hindsight.capture.dialect.ValueSql;
import java.sql.Connection;
import java.sql.SQLException;

/** PostgreSQL, through its own JDBC driver. */
public record PostgresDialect(
    Site site, LogSql log, SchemaSql schema, ValueSql values, AccessSql access) implements Dialect {
  public static Dialect of(Connection connection) throws SQLException {
    String name = connection.getCatalog();
    String address = connection.getMetaData().getURL().split("\\?", 2)[0];
    return new PostgresDialect(
        new Site(address + " " + name, name, null, Site.Kind.SERVER),
        new PostgresLog(),
        new PostgresSchema(),
        new PostgresValues(),
        new PostgresAccess());
  }

  @Override
  public Recorder recorder(Connection connection, Recorder.Host host) throws SQLException {
    return new PostgresRecorder(connection, host, schema);
  }

  /** A string literal that means the same whatever {@code standard_conforming_strings} is. */
  static String literal(String text) {
    return "E'" + text.replace("\\", "\\\\").replace("'", "''") + "'";
  }
}
