package dev.hindsight.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.Await;
import dev.hindsight.testing.Client;
import dev.hindsight.testing.Vendor;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Several JVMs, each with a store of its own, as on separate hosts. Only one can have H2 open. */
class HostsIT extends Scenario {
  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL", "MARIADB", "SQLITE"})
  void threeWritersAndAConsoleGiveTheSameAnswers(Vendor vendor) throws Exception {
    createBank(vendor);
    List<Node> writers = List.of(start("a"), start("b"), start("c"));
    Node console = start("console");
    for (Node writer : writers) {
      writer.ask("write", random.nextLong());
    }

    String query =
        "SELECT __$start_lsn, __$seqval, __$operation, id FROM cdc.account_CT" + Bank.IN_ORDER;
    List<List<String>> seen = List.of();
    for (int i = 0; i < 4; i++) {
      writers.get(i % 3).awaitCommits(10);
      List<List<String>> now = (i % 2 == 0 ? console : writers.get(i % 3)).sql(query);
      assertThat(now.subList(0, seen.size())).as("what another process has seen").isEqualTo(seen);
      seen = now;
    }
    for (Node writer : writers) {
      writer.ask("stop", "");
    }

    bank.audit(console);
    for (Node writer : writers) {
      bank.audit(writer);
      assertThat(writer.failures()).as(writer.log()).isZero();
      for (String sql :
          List.of(
              "SELECT * FROM cdc.transactions", "SELECT * FROM cdc.account_CT" + Bank.IN_ORDER)) {
        assertThat(writer.sql(sql)).isEqualTo(console.sql(sql));
      }
    }
  }

  @ParameterizedTest
  @CsvSource({"POSTGRESQL, paused", "POSTGRESQL, killed", "MARIADB, paused", "MARIADB, killed"})
  void aProcessThatStopsWhileNumberingLetsTheOthersGoOn(Vendor vendor, String fate)
      throws Exception {
    createBank(vendor);
    Node other = start("other");
    other.sql("SELECT 1");
    Breakpoint breakpoint = own(new Breakpoint());
    Node victim = start(Node.java(breakpoint.option()), url("victim"));
    breakpoint.attach();
    breakpoint.set("capture.log.LogUpdate.finish");
    // Either process may get to number a commit.
    for (int id = 1; id <= 50; id++) {
      victim.tell("sql", "INSERT INTO entry VALUES (" + id + ", 0)");
      victim.tell("sql", "SELECT sys.fn_cdc_get_max_lsn()");
    }
    breakpoint.await(1);
    long start = System.nanoTime();
    if (fate.equals("killed")) {
      victim.close();
    }

    other.sql("INSERT INTO entry VALUES (0, 0)");
    double writing = secondsSince(start);
    assertThat(other.sql("SELECT id FROM cdc.entry_CT")).contains(List.of("0"), List.of("1"));
    report(
        vendor,
        "a process %s while numbering held a write up for %.2f s and a history read for %.2f s",
        fate,
        writing,
        secondsSince(start));

    bank.audit(other);
    if (fate.equals("paused")) {
      breakpoint.release();
      for (int told = 0; told < 100; told++) {
        victim.answer();
      }
      bank.audit(victim);
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL", "MARIADB"})
  void aProcessThatStopsInTheMiddleOfAMessageLetsTheOthersGoOn(Vendor vendor) throws Exception {
    createBank(vendor);
    Await.noCaptureJob(database);
    Relay relay = own(new Relay(Integer.parseInt(vendor.port())));
    Node victim =
        start(Node.java(), url("victim").replace(":" + vendor.port(), ":" + relay.port()));
    relay.stallAt("piece, payload) VALUES");
    victim.sql("INSERT INTO entry VALUES (1, 0)");
    Await.until("the block is half sent", relay::hasStalled);

    long start = System.nanoTime();
    Client other = database.connect(url("other"));
    try (Statement statement = other.connection().createStatement()) {
      // Below every timeout that the servers have by themselves.
      statement.setQueryTimeout(20);
      assertThat(Client.read(statement.executeQuery("SELECT id FROM cdc.entry_CT")))
          .hasToString("[[1]]");
    }
    report(
        vendor,
        "a process paused in the middle of a message held a history read up for %.2f s",
        secondsSince(start));
  }

  @ParameterizedTest
  @EnumSource(Vendor.class)
  void writesDoNotWaitForARebuild(Vendor vendor) throws Exception {
    createBank(vendor);
    Breakpoint breakpoint = own(new Breakpoint());
    Node node = start(Node.java(breakpoint.option()), url("empty"));
    breakpoint.attach();
    breakpoint.setForOneThread("store.SegmentList.append");
    // Closing the last connection to an embedded database waits for its jobs.
    node.sql("SELECT 1");
    node.ask("write", random.nextLong());
    // On SQLite only a reader fills the store. A commit that did would stop at the breakpoint.
    if (vendor != Vendor.SQLITE) {
      breakpoint.await(1);
    }

    node.awaitCommits(100);

    node.ask("stop", "");
    breakpoint.release();
    bank.audit(node);
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL", "MARIADB", "SQLITE"})
  void everyProcessFollowsEnablingAndDdlAtOnce(Vendor vendor) throws Exception {
    create(vendor);
    Node owner = start("owner");
    Node writer = start("writer");
    owner.sql(
        "CREATE TABLE first (id INT PRIMARY KEY)",
        "CREATE TABLE second (id INT PRIMARY KEY)",
        "CREATE TABLE other (id INT PRIMARY KEY)");
    writer.sql("INSERT INTO first VALUES (0)", "INSERT INTO second VALUES (0)");
    writer.ask("autocommit", false);
    // SQLite lets nobody change the schema under an open write.
    String opening =
        vendor == Vendor.SQLITE ? "SELECT 1" : "INSERT INTO other SELECT COUNT(*) FROM other";

    List<String> steps =
        List.of(
            Bank.track("first"),
            Bank.track("second"),
            "ALTER TABLE second ADD note INT",
            "ALTER TABLE second RENAME COLUMN note TO remark");
    List<String> writes =
        List.of(
            "INSERT INTO first VALUES (1)",
            "INSERT INTO second VALUES (1)",
            "INSERT INTO second VALUES (2, 7)",
            "UPDATE second SET remark = 8 WHERE id = 2");
    for (int i = 0; i < steps.size(); i++) {
      writer.sql(opening);
      owner.sql(steps.get(i));
      writer.sql(writes.get(i));
      writer.ask("commit", "");
    }

    writer.ask("autocommit", true);
    for (Node node : List.of(owner, writer)) {
      assertThat(node.sql("SELECT id FROM cdc.first_CT")).hasToString("[[1]]");
      assertThat(node.sql("SELECT __$operation, id, remark FROM cdc.second_CT"))
          .hasToString("[[2, 1, null], [2, 2, 7], [3, 2, 7], [4, 2, 8]]");
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL", "MARIADB"})
  void enablingWaitsForATransactionThatHasWrittenTheTable(Vendor vendor) throws Exception {
    createBank(vendor);
    Node owner = start("owner");
    Client writer =
        database
            .captured()
            .run("CREATE TABLE late (id INT PRIMARY KEY)")
            .manual()
            .run("INSERT INTO late VALUES (1)");
    Client observer = database.bare();

    owner.tell("sql", Bank.track("late"));
    Await.until(
        "enabling waits",
        () ->
            !observer
                .rows(
                    vendor == Vendor.POSTGRESQL
                        ? "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'relation'"
                        : "SELECT 1 FROM information_schema.processlist WHERE db = DATABASE() AND state LIKE '%metadata lock'")
                .isEmpty());
    writer.commit();
    owner.answer();
    writer.run("INSERT INTO late VALUES (2)").commit();

    assertThat(owner.sql("SELECT id FROM cdc.late_CT")).hasToString("[[2]]");
  }

  @ParameterizedTest
  @EnumSource(Vendor.class)
  void aBacklogIsReportedByEveryWriter(Vendor vendor) throws Exception {
    createBank(vendor);
    List<String> launcher = Node.java("-Dhindsight.backlogSeconds=1");
    List<Node> writers = new ArrayList<>();
    if (vendor.isServer()) {
      String user = database.user("writer");
      database.bare().run("GRANT SELECT, INSERT ON entry TO " + user);
      for (String host : List.of("a", "b")) {
        writers.add(start(launcher, url(host).replaceFirst("user=\\w+", "user=" + user)));
      }
      Await.noCaptureJob(database);
    } else {
      writers.add(start(launcher, url("a")));
      writers.get(0).sql("EXEC sys.sp_cdc_stop_job 'capture'");
    }

    for (Node writer : writers) {
      writer.sql("INSERT INTO entry VALUES (" + writers.indexOf(writer) + ", 0)");
    }

    for (Node writer : writers) {
      Await.until("a warning", () -> writer.log().contains("safe in the outbox"));
    }
  }

  @ParameterizedTest
  @EnumSource(Vendor.class)
  void enablingAndUninstallingLogNoWarning(Vendor vendor) throws Exception {
    create(vendor);
    Node node = start("a");
    node.sql(
        "CREATE TABLE note (id INT PRIMARY KEY)",
        "EXEC sys.sp_cdc_enable_table 'dbo', 'note', @role_name = NULL",
        "INSERT INTO note VALUES (1)",
        "SELECT * FROM cdc.changes",
        "INSERT INTO note VALUES (2)",
        "EXEC sys.sp_cdc_disable_db",
        "INSERT INTO note VALUES (3)");
    // The capture job looks once a second.
    Thread.sleep(1200);
    node.ask("close", "");

    assertThat(node.log())
        .contains("Change data capture is enabled")
        .doesNotContain("WARN", "SEVERE");
  }
}
