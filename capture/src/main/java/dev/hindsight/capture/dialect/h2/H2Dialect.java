package dev.hindsight.capture.dialect.h2;

import dev.hindsight.capture.dialect.AccessSql;
import dev.hindsight.capture.dialect.Dialect;
import dev.hindsight.capture.dialect.LogSql;
import dev.hindsight.capture.dialect.Recorder;
import dev.hindsight.capture.dialect.SchemaSql;
import dev.hindsight.capture.dialect.Site;
import dev.hindsight.capture.dialect.ValueSql;
import dev.hindsight.capture.jdbc.Reflection;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;

/** H2. Writes are recorded in the process that has the database embedded; others can only read. */
public record H2Dialect(Site site, LogSql log, SchemaSql schema, ValueSql values, AccessSql access)
    implements Dialect {
  public static Dialect of(Connection connection) throws SQLException {
    Object session = H2Session.sessionOf(connection);
    String url = connection.getMetaData().getURL();
    String name = connection.getCatalog();
    Site site;
    if (!H2Session.isEmbedded(session)) {
      site = new Site(url, name, null, Site.Kind.SERVER);
    } else {
      Object database = Reflection.get(session, "getDatabase");
      String path = (String) Reflection.call(database, "getDatabasePath");
      Path file = path == null || path.lastIndexOf(':') > 1 ? null : Path.of(path);
      site =
          new Site(
              "h2 " + (file != null ? file : url + " " + System.identityHashCode(database)),
              name,
              file,
              url.equals("jdbc:h2:mem:") ? Site.Kind.SINGLE_WRITER : Site.Kind.EMBEDDED);
    }
    return new H2Dialect(
        site,
        new H2Log(),
        new H2Schema(site.kind() != Site.Kind.SERVER),
        new H2Values(),
        new H2Access());
  }

  @Override
  public Recorder recorder(Connection connection, Recorder.Host host) throws SQLException {
    return site.kind() == Site.Kind.SERVER
        ? new RemoteRecorder(connection, host)
        : new H2Recorder(connection, host, schema);
  }
}
