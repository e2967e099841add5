package dev.hindsight.capture.dialect;

import java.sql.Connection;
import java.sql.SQLException;

/** Everything that Hindsight knows of one database. Shared by all its connections; thread-safe. */
public interface Dialect {
  Site site();

  LogSql log();

  SchemaSql schema();

  ValueSql values();

  AccessSql access();

  /** Starts recording the writes of one connection. */
  Recorder recorder(Connection connection, Recorder.Host host) throws SQLException;

  /** Quotes a name as standard SQL does. */
  static String doubleQuoted(String name) {
    return '"' + name.replace("\"", "\"\"") + '"';
  }
}
