package dev.hindsight.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.hindsight.testing.Await;
import dev.hindsight.testing.Client;
import dev.hindsight.testing.TestDatabase;
import dev.hindsight.testing.Vendor;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Local disks that are full, read-only or damaged. */
class DiskIT extends Scenario {
  private static final String HISTORY = "SELECT COUNT(*) FROM cdc.account_CT";

  /** A node whose store is on a small file system of its own, which no other process sees. */
  private Node startOnOwnDisk(String options) throws Exception {
    Path disk = Files.createDirectory(store("a"));
    List<String> launcher =
        new ArrayList<>(
            List.of(
                "unshare",
                "--map-root-user",
                "--mount",
                "sh",
                "-c",
                "mount -t tmpfs -o " + options + " tmpfs \"$0\" && exec \"$@\"",
                disk.toString()));
    Throwable refusal =
        catchThrowable(
            () ->
                Programs.run(
                    Stream.concat(launcher.stream(), Stream.of("true")).toArray(String[]::new)));
    assumeTrue(
        refusal == null, "This user cannot mount a tmpfs in a namespace of its own: " + refusal);
    launcher.addAll(Node.java());
    return start(launcher, url("a"));
  }

  private void survives(Node node, String cause, String remedy) throws Exception {
    node.ask("watch", "");
    node.ask("write", random.nextLong());
    Await.until("the fault is logged", () -> node.log().contains(cause));
    node.awaitCommits(200);
    node.ask("stop", "");

    assertThat(node.failures()).as(node.log()).isZero();
    assertThatThrownBy(() -> node.sql(HISTORY))
        .hasMessageContainingAll("Cannot read the change history", cause);
    assertThat(node.sql("SELECT error_message FROM sys.dm_cdc_errors"))
        .hasSizeBetween(1, 4)
        .allMatch(row -> row.get(0).contains(cause));

    assertThat(node.number("shell", remedy)).isZero();
    bank.audit(node);
  }

  @ParameterizedTest
  @EnumSource(Vendor.class)
  void aDiskThatFillsUpStopsOnlyHistoryReads(Vendor vendor) throws Exception {
    createBank(vendor);
    Node node = startOnOwnDisk("size=32m");
    node.sql(HISTORY);
    node.ask("shell", "cat /dev/zero > " + store("a") + "/filler 2> /dev/null");

    survives(node, "space", "rm " + store("a") + "/filler");
  }

  @ParameterizedTest
  @EnumSource(Vendor.class)
  void aReadOnlyDiskStopsOnlyHistoryReads(Vendor vendor) throws Exception {
    createBank(vendor);

    survives(
        startOnOwnDisk("ro"),
        "Read-only file system",
        "mount -t tmpfs -o remount,rw tmpfs " + store("a"));
  }

  private Client fillSeveralFiles(Vendor vendor) throws Exception {
    create(vendor);
    Client app =
        database
            .captured()
            .run("CREATE TABLE wide (id INT PRIMARY KEY, body VARCHAR(4000))")
            .track("wide")
            .manual();
    for (int id = 0; id < 2000; id++) {
      app.update("INSERT INTO wide VALUES (?, ?)", id, ("row " + id + ";").repeat(400));
      if (id % 100 == 99) {
        app.commit();
        app.maxLsn();
      }
    }
    app.connection().setAutoCommit(true);
    return app;
  }

  /** Changes a row's bytes under the process that has the file mapped. */
  private void spoil(int id) throws IOException {
    int hits = 0;
    for (Path file : Damage.files(database.store())) {
      int at = Files.readString(file, StandardCharsets.ISO_8859_1).indexOf("row " + id + ";");
      if (at >= 0) {
        try (RandomAccessFile out = new RandomAccessFile(file.toFile(), "rw")) {
          out.seek(at);
          out.write('w');
        }
        hits++;
      }
    }
    assertThat(hits).isPositive();
  }

  @ParameterizedTest
  @EnumSource(Vendor.class)
  void aQueryThatMeetsDamageGoesOnFromARefill(Vendor vendor) throws Exception {
    Client app = fillSeveralFiles(vendor);
    List<List<String>> rows = app.table("SELECT id, body FROM wide ORDER BY id");

    for (int id : new int[] {0, 751, 1999}) {
      spoil(id);
      assertThat(app.table("SELECT id, body FROM cdc.wide_CT" + Bank.IN_ORDER).equals(rows))
          .as("a scan past row %d", id)
          .isTrue();
    }
    spoil(1200);
    assertThat(app.table("SELECT id, body FROM cdc.wide_CT WHERE id = 1200"))
        .containsExactly(rows.get(1200));
    TestDatabase.delete(database.store());
    assertThat(app.table("SELECT id, body FROM cdc.wide_CT" + Bank.IN_ORDER).equals(rows))
        .as("a scan without the folder")
        .isTrue();
  }
}
