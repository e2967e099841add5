package dev.hindsight.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.Await;
import dev.hindsight.testing.Client;
import dev.hindsight.testing.TestDatabase;
import dev.hindsight.testing.Vendor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A PostgreSQL and a MariaDB server of a test's own, which it may kill. */
final class Servers implements AutoCloseable {
  static final List<Vendor> VENDORS = List.of(Vendor.POSTGRESQL, Vendor.MARIADB);
  private static final String SCRIPT =
      Path.of(System.getProperty("hindsight.jar"), "../../../scripts/servers")
          .normalize()
          .toString();

  // Not under java.io.tmpdir, for the reasons that scripts/test gives.
  private final Path folder = Files.createTempDirectory(Path.of("/tmp"), "hindsight-faults");
  private String exports;

  Servers() throws IOException {}

  Servers start() throws Exception {
    exports = Programs.run(SCRIPT, "start", "--no-fsync", "--binlog", folder.toString());
    return this;
  }

  /** Starts these servers as replicas of the others. */
  Servers follow(Servers primaries) throws Exception {
    Path home = folder.resolve("postgres");
    Programs.run(
        "pg_basebackup",
        "-h",
        "127.0.0.1",
        "-p",
        "" + primaries.port(Vendor.POSTGRESQL),
        "-U",
        "postgres",
        "-D",
        home + "/data",
        "--write-recovery-conf",
        "--checkpoint=fast",
        "--no-sync");
    if (Programs.isRoot()) {
      Programs.run("chown", "-R", "nobody", home.toString());
    }
    start();
    admin(
        Vendor.MARIADB,
        "CHANGE MASTER TO master_host = '127.0.0.1', master_user = 'root', master_port = "
            + primaries.port(Vendor.MARIADB),
        "START SLAVE",
        "SET GLOBAL read_only = ON");
    return this;
  }

  int port(Vendor vendor) {
    Matcher export =
        Pattern.compile((vendor == Vendor.POSTGRESQL ? "PG" : "MARIADB") + "_PORT=(\\d+)")
            .matcher(exports);
    assertThat(export.find()).as(exports).isTrue();
    return Integer.parseInt(export.group(1));
  }

  /** The vendor's URL for a database on a loopback port. */
  static String url(Vendor vendor, int port, String database) {
    return vendor == Vendor.POSTGRESQL
        ? "jdbc:postgresql://127.0.0.1:" + port + "/" + database + "?user=postgres"
        : "jdbc:mariadb://127.0.0.1:" + port + "/" + database + "?user=root";
  }

  Client connect(Vendor vendor, String database) throws SQLException {
    return new Client(DriverManager.getConnection(url(vendor, port(vendor), database)), vendor);
  }

  void admin(Vendor vendor, String... statements) throws SQLException {
    try (Client client = connect(vendor, vendor == Vendor.POSTGRESQL ? "postgres" : "mysql")) {
      client.run(statements);
    }
  }

  String postgresLog() throws IOException {
    return Files.readString(folder.resolve("postgres/log"));
  }

  /** kill -9 for both, with all their processes. */
  void kill() throws Exception {
    List<ProcessHandle> processes = new ArrayList<>();
    for (String file : List.of("postgres/data/postmaster.pid", "mariadb/pid")) {
      ProcessHandle server =
          ProcessHandle.of(Long.parseLong(Files.readAllLines(folder.resolve(file)).get(0)))
              .orElseThrow();
      processes.add(server);
      processes.addAll(server.descendants().toList());
    }
    processes.forEach(ProcessHandle::destroyForcibly);
    Await.until("the servers are gone", () -> processes.stream().noneMatch(ProcessHandle::isAlive));
  }

  @Override
  public void close() throws Exception {
    Programs.run(SCRIPT, "stop", folder.toString());
    TestDatabase.delete(folder);
  }
}
