package dev.hindsight.benchmarks;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** One contender's own database. Closing it closes its connections and drops it. */
final class Sandbox implements AutoCloseable {
  private final Database database;
  private final Contender contender;
  private final String name = "b" + Long.toHexString(System.nanoTime());
  private final Path folder = Files.createTempDirectory("hindsight-benchmark");
  private final List<Connection> connections = new ArrayList<>();
  private final List<String> recorded = new ArrayList<>();
  private final Connection admin;

  Sandbox(Database database, Contender contender) throws SQLException, IOException {
    this.database = database;
    this.contender = contender;
    onServer("CREATE DATABASE " + name);
    admin = connect("");
  }

  private void onServer(String sql) throws SQLException {
    if (database.isServer()) {
      try (Connection server =
          DriverManager.getConnection(
              "jdbc:" + database.address(database.systemDatabase(), folder))) {
        Sql.run(server, sql);
      }
    }
  }

  String name() {
    return name;
  }

  Path folder() {
    return folder;
  }

  String bareUrl() {
    return "jdbc:" + database.address(name, folder);
  }

  String url() {
    String store = (database == Database.H2 ? ";" : "&") + "cdc.store=" + folder.resolve("store");
    return contender.prefix()
        + database.address(name, folder)
        + (contender == Contender.HINDSIGHT ? store : "");
  }

  Connection admin() {
    return admin;
  }

  /** A further connection, with this text after its URL. */
  Connection connect(String parameters) throws SQLException {
    Connection connection = DriverManager.getConnection(url() + parameters);
    connections.add(connection);
    return connection;
  }

  /** Has the contender record the table's changes, if it records any. */
  void record(String table) throws SQLException {
    if (contender == Contender.TRIGGER) {
      RowTrigger.install(admin, database, table);
      recorded.add(table + "_history");
    } else if (contender == Contender.HINDSIGHT) {
      Sql.update(
          admin, "EXEC sys.sp_cdc_enable_table 'dbo', ?, ?, @role_name = NULL", table, table);
      recorded.add("cdc." + table + "_CT");
    }
  }

  /** The history of the table that was recorded first. */
  String history() {
    return recorded.get(0);
  }

  /** Returns once every commit so far can be read as history. */
  void drain() throws SQLException {
    if (contender == Contender.HINDSIGHT) {
      Sql.run(admin, "SELECT sys.fn_cdc_get_max_lsn()");
    }
  }

  /** A figure counts only if the work was done. */
  void requireHistory(long expected) throws SQLException {
    long found = 0;
    for (String history : recorded) {
      found += Sql.number(admin, "SELECT COUNT(*) FROM " + history);
    }
    if (!recorded.isEmpty() && found != expected) {
      throw new IllegalStateException(
          contender + " on " + database + " has " + found + " change rows, not " + expected);
    }
  }

  void disconnect() throws SQLException {
    for (Connection connection : connections) {
      connection.close();
    }
    connections.clear();
  }

  @Override
  public void close() throws SQLException, IOException {
    if (contender == Contender.HINDSIGHT && !recorded.isEmpty() && !admin.isClosed()) {
      Sql.run(admin, "EXEC sys.sp_cdc_disable_db");
    }
    disconnect();
    // PostgreSQL waits here for the capture job, whose connection lingers a moment.
    onServer("DROP DATABASE " + name);
    try (Stream<Path> files = Files.walk(folder)) {
      files.sorted(Comparator.reverseOrder()).map(Path::toFile).forEach(File::delete);
    }
  }
}
