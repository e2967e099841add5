package dev.hindsight.capture.dialect.mariadb;

import dev.hindsight.capture.catalog.TableName;
import dev.hindsight.capture.dialect.AccessSql;
import dev.hindsight.capture.dialect.Dialect;
import dev.hindsight.capture.dialect.LogSql;
import dev.hindsight.capture.dialect.Recorder;
import dev.hindsight.capture.dialect.SchemaSql;
import dev.hindsight.capture.dialect.Site;
import dev.hindsight.capture.dialect.ValueSql;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * MariaDB, through its own JDBC driver. The log's tables lie in the database that they describe.
 */
public final class MariaDialect implements Dialect {
  private final Site site;
  private final MariaLog log;
  private final MariaSchema schema;
  private final MariaAccess access;
  private final ShapeCheck check;

  private MariaDialect(Site site) {
    this.site = site;
    this.log = new MariaLog(site.name());
    this.schema = new MariaSchema(site.name(), log);
    this.access = new MariaAccess(site.name(), log);
    this.check = new ShapeCheck();
  }

  public static @Nullable Dialect of(Connection connection) throws SQLException {
    String name = connection.getCatalog();
    String servers =
        connection.getMetaData().getURL().split("\\?", 2)[0].replaceFirst("(//[^/]*).*", "$1");
    return name == null || name.isEmpty()
        ? null
        : new MariaDialect(new Site(servers + "/" + name, name, null, Site.Kind.SERVER));
  }

  @Override
  public Site site() {
    return site;
  }

  @Override
  public LogSql log() {
    return log;
  }

  @Override
  public SchemaSql schema() {
    return schema;
  }

  @Override
  public ValueSql values() {
    return new MariaValues();
  }

  @Override
  public AccessSql access() {
    return access;
  }

  @Override
  public Recorder recorder(Connection connection, Recorder.Host host) throws SQLException {
    return new MariaRecorder(connection, host, site.name(), log, check);
  }

  @Override
  public String hidingLog(String query) {
    return FlywayQueries.hidingLog(query);
  }

  static String quote(String name) {
    return '`' + name.replace("`", "``") + '`';
  }

  static String quote(TableName table) {
    return quote(table.schema()) + "." + quote(table.name());
  }
}
