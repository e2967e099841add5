package dev.hindsight.capture.dialect.sqlite;

import dev.hindsight.capture.catalog.TableName;
import dev.hindsight.capture.dialect.AccessSql;
import dev.hindsight.capture.dialect.Dialect;
import dev.hindsight.capture.dialect.LogSql;
import dev.hindsight.capture.dialect.Recorder;
import dev.hindsight.capture.dialect.Site;
import dev.hindsight.capture.dialect.ValueSql;
import dev.hindsight.capture.jdbc.Jdbc;
import dev.hindsight.capture.sql.Syntax;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** SQLite, through the Xerial driver. Only tables of the main database can be tracked. */
public record SqliteDialect(
    Site site, LogSql log, SqliteSchema schema, ValueSql values, AccessSql access)
    implements Dialect {
  static final Set<Syntax> SYNTAX =
      Set.of(Syntax.BACKTICK_NAMES, Syntax.BRACKET_NAMES, Syntax.DOUBLE_QUOTED_STRINGS);

  public static Dialect of(Connection connection) throws SQLException {
    String path =
        Jdbc.first(connection, "PRAGMA database_list", row -> row.getString("file")).orElse("");
    String url = connection.getMetaData().getURL();
    Path file = path.isEmpty() || url.contains("vfs=memdb") ? null : Path.of(path);
    boolean shared = url.contains("cache=shared") || url.contains("vfs=memdb");
    String key =
        "sqlite " + (file != null ? file : shared ? url.split("\\?", 2)[0] : UUID.randomUUID());
    String name =
        file == null ? "main" : String.valueOf(file.getFileName()).replaceFirst("\\.[^.]*$", "");
    return new SqliteDialect(
        new Site(key, name, file, Site.Kind.SINGLE_WRITER),
        new SqliteLog(),
        new SqliteSchema(),
        new SqliteValues(),
        new Everyone());
  }

  @Override
  public Connection forOwnStatements(Connection connection) {
    return KeptStatements.of(connection);
  }

  @Override
  public Recorder recorder(Connection connection, Recorder.Host host) throws SQLException {
    return new SqliteRecorder(connection, host, schema);
  }

  @Override
  public String hidingLog(String query) {
    return FlywayQueries.hidingLog(query);
  }

  /** SQLite has no users: whoever can open the file has every right. */
  private static final class Everyone implements AccessSql {
    @Override
    public boolean isOwner(Connection connection) {
      return true;
    }

    @Override
    public boolean mayReadLog(Connection connection) {
      return true;
    }

    @Override
    public boolean maySelect(
        Connection connection, TableName table, @Nullable List<String> columns) {
      return true;
    }

    @Override
    public boolean hasRole(Connection connection, String role) {
      return true;
    }

    @Override
    public void createRoleIfMissing(Connection connection, String role) {}

    @Override
    public void grantLog(Connection connection, String user) {}
  }
}
