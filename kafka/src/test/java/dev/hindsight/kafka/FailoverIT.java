package dev.hindsight.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.kafka.testing.Broker;
import dev.hindsight.kafka.testing.Jvm;
import dev.hindsight.testing.Await;
import dev.hindsight.testing.Client;
import dev.hindsight.testing.TestDatabase;
import dev.hindsight.testing.Vendor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Two applications write all the while, and whichever publishes is killed or frozen. */
@Timeout(400)
class FailoverIT {
  private final Map<Process, Path> writers = new HashMap<>();
  private Broker broker;
  private TestDatabase database;
  private Client app;

  @Test
  void topicsReplayToTheTablesWithoutADuplicate() throws Exception {
    try (TestDatabase created = Vendor.POSTGRESQL.create()) {
      database = created;
      broker = Broker.shared();
      app = database.captured();
      app.run(
              "CREATE TABLE account (id INT PRIMARY KEY, total INT)",
              "CREATE TABLE entry (id INT PRIMARY KEY, account INT)",
              "INSERT INTO account VALUES (1, 0), (2, 0), (3, 0)")
          .track("account", "entry");
      try {
        breakEverything();
        stopWriting();
        Published.awaitAll(app);
      } catch (AssertionError e) {
        for (Path log : writers.values()) {
          e.addSuppressed(new AssertionError(Files.readString(log)));
        }
        throw e;
      } finally {
        writers.keySet().forEach(writer -> writer.destroyForcibly().onExit().join());
      }
      check("account");
      check("entry");
    }
  }

  private void breakEverything() throws Exception {
    startWriter(1);
    startWriter(2);
    Process killed = awaitPublisherOtherThan(null);
    killed.destroyForcibly().waitFor();
    startWriter(3);

    Process frozen = awaitPublisherOtherThan(killed);
    signal(frozen, "STOP");
    awaitPublisherOtherThan(frozen);
    signal(frozen, "CONT");
    awaitPublisherOtherThan(frozen);

    broker.kill();
    int written = written();
    Await.until("writes go on without Kafka", () -> written() > written + 100);
    broker.start();
    awaitPublisherOtherThan(null);
  }

  private void startWriter(int id) throws IOException {
    Path log = database.folder().resolve("writer" + id + ".log");
    writers.put(
        Jvm.start(Writer.class, log, database.url("cdc.kafka=" + broker.address()), "" + id), log);
  }

  private int written() throws SQLException {
    return Integer.parseInt(app.row("SELECT SUM(total) FROM account"));
  }

  /** Waits until another process holds the name and has published new writes, and returns it. */
  private Process awaitPublisherOtherThan(Process old) throws Exception {
    Await.until("another process publishes", () -> holder() != null && holder() != old);
    int written = written();
    Await.until("more is written", () -> written() > written + 30);
    Published.awaitAll(app);
    return holder();
  }

  private Process holder() throws SQLException {
    List<String> holders = app.rows("SELECT holder FROM cdc.subscriptions");
    return writers.keySet().stream()
        .filter(writer -> holders.toString().contains("pid " + writer.pid() + " "))
        .findAny()
        .orElse(null);
  }

  private static void signal(Process process, String signal) throws Exception {
    assertThat(
            new ProcessBuilder("sh", "-c", "kill -" + signal + " " + process.pid())
                .start()
                .waitFor())
        .isZero();
  }

  private void stopWriting() throws Exception {
    List<Process> alive = writers.keySet().stream().filter(Process::isAlive).toList();
    assertThat(alive).hasSize(2);
    for (Process writer : alive) {
      writer.getOutputStream().write(0);
      writer.getOutputStream().flush();
      Await.until(
          "it stops", () -> Files.readString(writers.get(writer)).contains("stopped writing"));
    }
  }

  private void check(String table) throws Exception {
    Published topic = Published.read(broker, database.name() + ".public." + table);
    assertThat(topic.replay())
        .containsExactlyInAnyOrderElementsOf(app.rows("SELECT * FROM " + table));
    assertThat(topic.changes()).hasSizeGreaterThan(200);
  }
}
