package dev.hindsight.cli;

import dev.hindsight.internal.subscription.Link;
import java.io.Console;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.Map;
import java.util.Properties;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that say where to connect. No option takes the password, since others can see it. */
final class Database {
  @Option(
      names = "--url",
      paramLabel = "URL",
      description = "The JDBC URL, such as jdbc:postgresql://db/shop.%nDefault: $HINDSIGHT_URL.")
  private @Nullable String url = System.getenv("HINDSIGHT_URL");

  @Option(
      names = {"-U", "--user"},
      paramLabel = "NAME",
      description = "The database user. Default: $HINDSIGHT_USER.")
  private @Nullable String user = System.getenv("HINDSIGHT_USER");

  @Option(
      names = {"-W", "--ask-password"},
      description = "Ask for the password. Otherwise it comes from $HINDSIGHT_PASSWORD.")
  private boolean ask;

  /** A command that ends soon must not take over publishing because the environment asks for it. */
  Link open() throws Failure {
    return open(Map.of("cdc.kafka", ""));
  }

  Link open(Map<String, String> settings) throws Failure {
    if (url == null || !url.startsWith("jdbc:")) {
      throw new Failure(
          Failure.USAGE,
          "Name the database with --url or HINDSIGHT_URL, such as jdbc:postgresql://db/shop or jdbc:sqlite:shop.db.");
    }
    String capturing = url.replaceFirst("^jdbc:(cdc:)?", "jdbc:cdc:");
    Properties properties = new Properties();
    properties.putAll(settings);
    if (user != null) {
      properties.put("user", user);
    }
    String password = ask ? prompt() : System.getenv("HINDSIGHT_PASSWORD");
    if (password != null) {
      properties.put("password", password);
    }
    try {
      return Link.open(() -> DriverManager.getConnection(capturing, properties));
    } catch (SQLException | IllegalArgumentException e) {
      throw new Failure(Failure.NO_CONNECTION, "Cannot connect: " + e.getMessage());
    }
  }

  @SuppressWarnings("SystemConsoleNull") // It can be null on every JDK but 22 to 24.
  private static String prompt() throws Failure {
    Console console = System.console();
    char[] typed = console == null ? null : console.readPassword("Password: ");
    if (typed == null) {
      throw new Failure(
          Failure.USAGE, "There is no terminal to ask for the password. Set HINDSIGHT_PASSWORD.");
    }
    return new String(typed);
  }
}
