package dev.hindsight.integration.flyway;

import dev.hindsight.HindsightDriver;
import java.sql.Connection;
import java.sql.Types;
import org.flywaydb.core.api.ResourceProvider;
import org.flywaydb.core.api.configuration.Configuration;
import org.flywaydb.core.internal.database.base.BaseDatabaseType;
import org.flywaydb.core.internal.database.base.Database;
import org.flywaydb.core.internal.jdbc.JdbcConnectionFactory;
import org.flywaydb.core.internal.jdbc.StatementInterceptor;
import org.flywaydb.core.internal.parser.Parser;
import org.flywaydb.core.internal.parser.ParsingContext;

/**
 * Names the driver for {@code jdbc:cdc:} URLs. It claims no connection: once connected, Flyway goes
 * by the product's name, and so uses the vendor's own type.
 */
public final class CdcUrlType extends BaseDatabaseType {
  @Override
  public String getName() {
    return "Hindsight";
  }

  @Override
  public boolean handlesJDBCUrl(String url) {
    return url.startsWith("jdbc:cdc:");
  }

  @Override
  public String getDriverClass(String url, ClassLoader classLoader) {
    return HindsightDriver.class.getName();
  }

  @Override
  public boolean handlesDatabaseProductNameAndVersion(
      String name, String version, Connection connection) {
    return false;
  }

  @Override
  public int getNullType() {
    return Types.NULL;
  }

  @Override
  public Database<?> createDatabase(
      Configuration configuration,
      JdbcConnectionFactory connections,
      StatementInterceptor interceptor) {
    throw onlyForUrls();
  }

  @Override
  public Parser createParser(
      Configuration configuration, ResourceProvider resources, ParsingContext context) {
    throw onlyForUrls();
  }

  private static UnsupportedOperationException onlyForUrls() {
    return new UnsupportedOperationException(
        "This version of Flyway chose its dialect by the jdbc:cdc: URL. Give Flyway a DataSource instead.");
  }
}
