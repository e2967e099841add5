package dev.hindsight.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.hindsight.Change;
import dev.hindsight.ChangeQuery;
import dev.hindsight.Hindsight;
import dev.hindsight.History;
import dev.hindsight.testing.Await;
import dev.hindsight.testing.Client;
import dev.hindsight.testing.Vendor;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Values that take a good part of a process's heap of 256 MB, or more than it has. */
class LargeValueIT extends Scenario {
  private static final int MB = 1 << 20;
  private static final boolean FULL = Boolean.getBoolean("faults.large");

  /** Text that hardly compresses, and has what the databases escape. */
  private String noise(int characters) {
    byte[] raw = new byte[characters / 4 * 3 - 3];
    random.nextBytes(raw);
    return "'\"\\é" + Base64.getEncoder().encodeToString(raw);
  }

  private void createDocuments(Vendor vendor) throws Exception {
    create(vendor);
    String text =
        vendor == Vendor.H2
            ? "CLOB"
            : vendor == Vendor.POSTGRESQL || vendor == Vendor.SQLITE ? "TEXT" : "LONGTEXT";
    database
        .connect(url("setup"))
        .run(
            "CREATE TABLE doc (id INT PRIMARY KEY, body " + text + ")",
            "CREATE TABLE other (id INT PRIMARY KEY)")
        .track("doc", "other")
        .maxLsn();
    database.closeConnections();
    Await.noCaptureJob(database);
  }

  /** Writes as another client, so that the value waits in the outbox, and returns it. */
  private String write(String sql, int megabytes) throws Exception {
    Client bare = database.bare();
    if (bare.vendor().isServer() && bare.vendor() != Vendor.POSTGRESQL) {
      assumeTrue(
          Long.parseLong(bare.row("SELECT @@max_allowed_packet")) > 2L * megabytes * MB,
          "max_allowed_packet is too small");
    }
    String value = noise(megabytes * MB);
    bare.update(sql, value);
    bare.run("INSERT INTO other SELECT COUNT(*) FROM other");
    database.closeConnections();
    return value;
  }

  @ParameterizedTest
  @EnumSource(Vendor.class)
  void twentyMegabytesPassThroughTheLogAndTheStore(Vendor vendor) throws Exception {
    assumeTrue(FULL || vendor == Vendor.POSTGRESQL, "scripts/faults runs it");
    createDocuments(vendor);
    String first = write("INSERT INTO doc VALUES (1, ?)", 20);
    write("UPDATE doc SET body = ?", 20);

    Node node = start("a");
    String body = vendor == Vendor.H2 ? "CAST(body AS VARCHAR)" : "body";

    assertThat(node.sql("SELECT __$operation, id FROM cdc.doc_CT"))
        .hasToString("[[2, 1], [3, 1], [4, 1]]");
    assertThat(node.sql("SELECT " + body + " FROM cdc.doc_CT WHERE __$operation = 2"))
        .hasToString("[[#" + first.hashCode() + "]]");
    assertThat(node.sql("SELECT id FROM cdc.other_CT")).hasSize(2);
    assertThat(node.sql("SELECT * FROM cdc.gaps")).isEmpty();
    assertThat(node.sql("SELECT * FROM sys.dm_cdc_errors")).isEmpty();
    assertThat(node.sql("EXEC sys.sp_cdc_verify").toString()).contains("verified");
  }

  @ParameterizedTest
  @EnumSource(Vendor.class)
  void aHundredAreStreamed(Vendor vendor) throws Exception {
    assumeTrue(FULL || vendor == Vendor.SQLITE, "scripts/faults runs it");
    createDocuments(vendor);
    write("INSERT INTO doc VALUES (1, ?)", 100);
    String second = write("UPDATE doc SET body = ?", 100);

    try (Node small = start("a")) {
      long started = System.nanoTime();
      small.ask("patient", "SELECT * FROM cdc.other_CT");
      report(
          vendor,
          "an insert and an update of 100 MB, numbered and stored in %.1f s",
          secondsSince(started));
      assertThat(small.sql("SELECT __$operation, id FROM cdc.doc_CT"))
          .hasToString("[[2, 1], [3, 1], [4, 1]]");
      assertThat(small.sql("SELECT operation FROM cdc.changes")).hasSize(4);
      assertThat(small.sql("SELECT LOWER(column_name) FROM cdc.doc_diff WHERE operation = 4"))
          .hasToString("[[body]]");
      assertThat(small.sql("SELECT * FROM cdc.gaps")).isEmpty();
      assertThat(small.sql("EXEC sys.sp_cdc_verify").toString()).contains("verified");
      for (String values : List.of("body FROM cdc.doc_CT", "new_values FROM cdc.changes")) {
        assertThatThrownBy(() -> small.sql("SELECT " + values))
            .hasMessageContainingAll("SQLException", "100 MB", "-Xmx");
      }
    }
    assertLastBodyIs(second);

    Node small = start("a");
    small.sql("EXEC sys.sp_cdc_erase 'doc', @column_name = 'body'");
    assertThat(
            small
                .sql("SELECT new_values FROM cdc.changes WHERE capture_instance = 'doc'")
                .toString()
                .toLowerCase(Locale.ROOT))
        .isEqualTo("[[{\"id\":1}]]");
  }

  /** Reads what the small process has stored. */
  private void assertLastBodyIs(String expected) throws Exception {
    History history = Hindsight.history(database.connect(url("a")).connection());
    Change last =
        history.changes(ChangeQuery.of("doc").newestFirst(), null, 1).items().get(0).change();
    assertThat(expected.equals(last.row().get("body"))).as("the value is the same").isTrue();
    database.closeConnections();
    Await.noCaptureJob(database);
  }

  @Test
  void anApplicationStreamsAHundredIntoEmbeddedH2() throws Exception {
    assumeTrue(FULL, "scripts/faults runs it");
    createDocuments(Vendor.H2);
    String value = noise(100 * MB);
    Path file = Files.writeString(database.folder().resolve("body.txt"), value);

    try (Node small = start("a")) {
      small.sql("INSERT INTO doc VALUES (1, FILE_READ('" + file + "', 'UTF-8'))");
      assertThat(small.sql("SELECT id FROM cdc.doc_CT")).hasSize(1);
      small.ask("close", "");
    }

    assertLastBodyIs(value);
  }

  @Test
  void aLargeTextInAFileOfUtf16IsRecorded() throws Exception {
    create(Vendor.SQLITE);
    database.editUrls(url -> url.replace("journal_mode=wal", "encoding=UTF16BE"));
    database
        .connect(url("setup"))
        .run("CREATE TABLE doc (id INT PRIMARY KEY, body TEXT)", "CREATE TABLE other (id INT)")
        .track("doc")
        .maxLsn();
    assertThat(database.bare().row("PRAGMA encoding")).isEqualTo("UTF-16be");
    String value = write("INSERT INTO doc VALUES (1, ?)", 10);

    assertThat(start("a").sql("SELECT body FROM cdc.doc_CT"))
        .hasToString("[[#" + value.hashCode() + "]]");
  }

  /** One path reaches all the rows, and another every other one. */
  @ParameterizedTest
  @ValueSource(strings = {"RESTRICT", "CASCADE"})
  void aCascadeMayReachMoreThanTheHeapHolds(String secondKey) throws Exception {
    assumeTrue(FULL, "scripts/faults runs it");
    createDocuments(Vendor.MARIADB);
    database
        .connect(url("setup"))
        .run(
            "CREATE TABLE page (id INT PRIMARY KEY, doc INT, cover INT, words TEXT,"
                + " FOREIGN KEY (doc) REFERENCES doc (id) ON DELETE CASCADE,"
                + " FOREIGN KEY (cover) REFERENCES doc (id) ON DELETE "
                + secondKey
                + ")",
            "INSERT INTO doc VALUES (1, NULL)",
            "SET "
                + (Vendor.MARIADB.isMySql()
                    ? "cte_max_recursion_depth"
                    : "max_recursive_iterations")
                + " = 300000",
            "INSERT INTO page WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 300000)"
                + " SELECT i, 1, "
                + (secondKey.equals("CASCADE") ? "NULLIF(i % 2, 0)" : "NULL")
                + ", REPEAT('x', 1000) FROM n")
        .track("page")
        .maxLsn();
    database.closeConnections();
    Await.noCaptureJob(database);
    database.bare().run("DELETE FROM doc");

    Node small = start("a");
    small.ask("patient", "SELECT * FROM cdc.other_CT");

    assertThat(small.sql("SELECT COUNT(*), COUNT(DISTINCT id) FROM cdc.page_CT"))
        .hasToString("[[300000, 300000]]");
    assertThat(small.sql("SELECT * FROM cdc.gaps")).isEmpty();
  }
}
