package dev.hindsight;

import static dev.hindsight.testing.Vendor.H2;
import static dev.hindsight.testing.Vendor.MARIADB;
import static dev.hindsight.testing.Vendor.POSTGRESQL;
import static dev.hindsight.testing.Vendor.SQLITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hindsight.testing.Await;
import dev.hindsight.testing.Client;
import dev.hindsight.testing.Contract;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Enabling capture and changing the schema hold up nobody, and fail nobody. */
class BesideTrafficTest extends Contract {
  private static final String RETENTION =
      "SELECT retention FROM msdb.dbo.cdc_jobs WHERE job_type = 'cleanup'";

  private final ExecutorService threads = Executors.newCachedThreadPool();

  @AfterEach
  void stopThreads() {
    threads.shutdownNow();
  }

  @Test
  void theFirstStartWaitsForABusyTableWhileOthersGoOn() throws Exception {
    only(POSTGRESQL, MARIADB);
    app.run(
        "CREATE TABLE a (id INT PRIMARY KEY)",
        "CREATE TABLE z (id INT PRIMARY KEY)",
        "INSERT INTO z VALUES (0)");
    Client holder = database.bare().manual().run("INSERT INTO z VALUES (1)");

    Future<Client> start = threads.submit(() -> database.captured("cdc.tables=a,z"));
    Await.until(
        "the free table is tracked",
        () ->
            !database
                .captured()
                .rows("SELECT name FROM sys.tables WHERE is_tracked_by_cdc = 1")
                .isEmpty());
    database.bare().run("UPDATE z SET id = 5 WHERE id = 0");
    holder.run("INSERT INTO a VALUES (1)");
    assertThat(start).isNotDone();
    holder.commit();

    assertThat(start.get().run("DELETE FROM z WHERE id = 1").changes("dbo_z"))
        .containsExactly("1 1");
  }

  @Test
  void enablingGivesUpAtItsTimeoutAndLeavesAllAsItWas() throws Exception {
    only(POSTGRESQL, MARIADB, H2);
    app.run("CREATE TABLE z (id INT PRIMARY KEY)");
    database.captured("cdc.retention=30d");
    Client holder = database.bare().manual().run("INSERT INTO z VALUES (1)");

    try (Statement statement = app.connection().createStatement()) {
      statement.setQueryTimeout(1);
      assertThatThrownBy(
              () ->
                  statement.execute(
                      "EXEC sys.sp_cdc_enable_table 'dbo', 'z', 'z', @role_name = NULL"))
          .message()
          .containsIgnoringCase("z is in use");
    }
    holder.commit();

    assertThat(app.track("z").run("DELETE FROM z").changes("z")).containsExactly("1 1");
    assertThat(app.row(RETENTION)).isEqualTo("43200");
  }

  @Test
  void theJobsOfAWildcardOutlastItsLastTable() throws SQLException {
    database
        .captured("cdc.tables=*", "cdc.retention=30d")
        .run(
            "CREATE TABLE one (id INT PRIMARY KEY)",
            "EXEC sys.sp_cdc_disable_table 'dbo', 'one', 'all'",
            "CREATE TABLE two (id INT PRIMARY KEY)");

    assertThat(app.row(RETENTION)).isEqualTo("43200");
  }

  @Test
  void anOpenTransactionsNewTableIsInNobodysWay() throws SQLException {
    only(POSTGRESQL);
    Client first =
        database.captured("cdc.tables=*").manual().run("CREATE TABLE one (id INT PRIMARY KEY)");
    app.run("CREATE TABLE two (id INT PRIMARY KEY)", "INSERT INTO two VALUES (2)");
    first.run("INSERT INTO one VALUES (1)").commit();

    assertThat(app.rows("SELECT a.id, b.id FROM cdc.dbo_one_CT a, cdc.dbo_two_CT b"))
        .containsExactly("1 2");
  }

  @Test
  void connectionsCreateTablesAtOnce() throws Exception {
    database.captured("cdc.tables=*");
    List<Callable<Client>> work =
        IntStream.range(0, on(H2) ? 36 : 12)
            .<Callable<Client>>mapToObj(
                i ->
                    () ->
                        database
                            .captured()
                            .run(
                                "CREATE TABLE t" + i + " (id INT PRIMARY KEY)",
                                "INSERT INTO t" + i + " VALUES (" + i + ")"))
            .toList();

    for (Future<Client> done : threads.invokeAll(work)) {
      done.get();
    }

    assertThat(app.row("SELECT COUNT(*) FROM cdc.change_tables")).isEqualTo("" + work.size());
    for (int i = 0; i < work.size(); i++) {
      assertThat(app.changes("dbo_t" + i)).containsExactly("2 " + i);
    }
    assertThat(app.rows("SELECT * FROM cdc.gaps")).isEmpty();
  }

  @Test
  void renamesBesideOthersAreRecordedAsTheirStatements() throws Exception {
    only(POSTGRESQL, MARIADB, SQLITE);
    List<Callable<Client>> work =
        IntStream.range(0, 8)
            .<Callable<Client>>mapToObj(
                i ->
                    () ->
                        database
                            .captured("cdc.tables=*")
                            .run(
                                "CREATE TABLE t" + i + " (id INT PRIMARY KEY)",
                                "ALTER TABLE t" + i + " RENAME TO u" + i))
            .toList();

    for (Future<Client> done : threads.invokeAll(work)) {
      done.get();
    }

    assertThat(app.rows("SELECT ddl_command FROM cdc.ddl_history"))
        .hasSameSizeAs(work)
        .allMatch(statement -> statement.startsWith("ALTER TABLE"));
  }

  @Test
  void enablingFailsNoOtherClientsSchemaChange() throws Exception {
    only(POSTGRESQL, MARIADB, H2);
    app.run("CREATE TABLE other (id INT PRIMARY KEY)");
    for (int i = 0; i < 8; i++) {
      app.run("CREATE TABLE t" + i + " (id INT PRIMARY KEY)");
    }
    app.track("t0");
    AtomicBoolean done = new AtomicBoolean();
    Client outside = database.bare();
    Future<?> migration =
        threads.submit(
            () -> {
              while (!done.get()) {
                outside.run("ALTER TABLE other ADD x INT", "ALTER TABLE other DROP COLUMN x");
                Thread.sleep(1);
              }
              return null;
            });

    for (int i = 1; i < 8; i++) {
      app.track("t" + i);
    }
    done.set(true);
    migration.get();

    assertThat(app.row("SELECT COUNT(*) FROM cdc.change_tables")).isEqualTo("8");
  }

  @Test
  void aMigrationFailsNoWriteAndLosesNone() throws Exception {
    only(POSTGRESQL, MARIADB, SQLITE);
    items();
    AtomicBoolean done = new AtomicBoolean();
    AtomicInteger writes = new AtomicInteger();
    Client outside = database.bare();
    Future<?> writer =
        threads.submit(
            () -> {
              while (!done.get()) {
                outside.run("UPDATE item SET qty = qty + 1 WHERE id = 1");
                writes.incrementAndGet();
                // SQLite's lock is not fair, and would never reach the migration.
                Thread.sleep(2);
              }
              return null;
            });

    for (String change :
        List.of(
            "ADD COLUMN b INT",
            "RENAME COLUMN b TO c",
            "DROP COLUMN c",
            "ADD COLUMN d INT",
            "DROP COLUMN d")) {
      int before = writes.get();
      Await.until("the writer is at work", () -> writes.get() > before || writer.isDone());
      app.run("ALTER TABLE item " + change);
    }
    done.set(true);
    writer.get();

    assertThat(app.row("SELECT COUNT(*) FROM cdc.item_CT WHERE __$operation = 4"))
        .isEqualTo(writes.toString());
    assertThat(app.rows("SELECT * FROM cdc.gaps")).isEmpty();
  }
}
