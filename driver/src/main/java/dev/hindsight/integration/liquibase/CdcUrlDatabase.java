package dev.hindsight.integration.liquibase;

import dev.hindsight.HindsightDriver;
import liquibase.database.DatabaseConnection;
import liquibase.database.core.UnsupportedDatabase;
import org.jspecify.annotations.Nullable;

/**
 * Names the driver for {@code jdbc:cdc:} URLs. It claims no connection: once connected, Liquibase
 * goes by the product's name, and so uses the vendor's own implementation.
 */
public final class CdcUrlDatabase extends UnsupportedDatabase {
  @Override
  public String getShortName() {
    return "hindsight";
  }

  @Override
  public @Nullable String getDefaultDriver(String url) {
    return url.startsWith("jdbc:cdc:") ? HindsightDriver.class.getName() : null;
  }

  @Override
  public boolean isCorrectDatabaseImplementation(DatabaseConnection connection) {
    return false;
  }
}
