package dev.hindsight;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hindsight.capture.engine.Deadline;
import dev.hindsight.capture.log.Eraser;
import dev.hindsight.capture.log.History;
import dev.hindsight.capture.log.LogStorage;
import dev.hindsight.capture.log.Materializer;
import dev.hindsight.capture.log.Rights;
import dev.hindsight.capture.model.Config;
import dev.hindsight.capture.model.HistoryEvent;
import dev.hindsight.capture.session.Session;
import dev.hindsight.internal.jdbc.CapturingConnection;
import dev.hindsight.store.Scratch;
import dev.hindsight.testing.Client;
import dev.hindsight.testing.Contract;
import dev.hindsight.testing.Expiry;
import dev.hindsight.testing.Traces;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * What has expired or was erased, given up or disabled is gone from the log and from the stores,
 * and the rest stays.
 */
class RemovalTest extends Contract {
  private static final String ERASE = "EXEC sys.sp_cdc_erase 'item', ";

  private Session session;
  private Client bare;

  @BeforeEach
  void twoTables() throws SQLException {
    items();
    app.run("CREATE TABLE note (id INT PRIMARY KEY, body VARCHAR(40))").track("note");
    session = app.connection().unwrap(CapturingConnection.class).session();
    bare = database.bare();
  }

  private void assertKept(String text) throws Exception {
    app.maxLsn();
    assertThat(Traces.log(bare)).contains(text);
    assertThat(Traces.inFiles(database.store(), text)).as("in the store").isTrue();
  }

  private void assertGone(String text) throws Exception {
    assertThat(Traces.log(bare)).doesNotContain(text);
    assertThat(Traces.inFiles(database.store(), text)).as("in the store").isFalse();
  }

  private String digest() throws SQLException {
    return app.row("SELECT sys.fn_cdc_get_digest()");
  }

  private List<String> findings(String digest) throws SQLException {
    return app.table("EXEC sys.sp_cdc_verify ?", digest).stream()
        .map(row -> row.get(0) + " " + row.get(1))
        .distinct()
        .toList();
  }

  private void expire(String instance) throws SQLException {
    Expiry.atOnce(app, instance);
    app.run("EXEC sys.sp_cdc_start_job 'cleanup'");
    app.update("EXEC sys.sp_cdc_set_retention ?, NULL", instance);
  }

  @Test
  void eachTableExpiresByItsOwnRetention() throws Exception {
    app.run("EXEC sys.sp_cdc_set_retention 'note', '2555d'");
    assertThat(app.rows("SELECT * FROM cdc.retention ORDER BY 1"))
        .containsExactly("item 4320", "note 3679200");
    app.manual()
        .run(
            "UPDATE item SET name = 'short-lived' WHERE id = 1",
            "INSERT INTO note VALUES (1, 'long-lived')")
        .commit();
    app.connection().setAutoCommit(true);
    byte[] first = app.maxLsn();
    String digest = digest();
    assertKept("short-lived");

    expire("item");
    app.run("DELETE FROM item WHERE id = 2");
    expire("item");
    app.run("DELETE FROM item WHERE id = 3");

    assertGone("short-lived");
    assertKept("long-lived");
    assertThat(app.changes("item")).containsExactly("1 3 c 30");
    assertThat(app.changes("note")).containsExactly("2 1 long-lived");
    assertThat(app.rows("SELECT 1 FROM cdc.transactions WHERE start_lsn = ?", (Object) first))
        .hasSize(1);
    assertThatThrownBy(() -> app.rows("SELECT * FROM cdc.fn_cdc_as_of_item(?)", (Object) first))
        .hasMessageContaining("history starts at");
    assertThat(app.rows("SELECT body FROM cdc.fn_cdc_as_of_note(?)", (Object) first))
        .containsExactly("long-lived");
    assertThat(app.rows("SELECT capture_instance, detail FROM cdc.events WHERE event = 'expire'"))
        .containsExactly("item 2 changes");
    assertThat(
            app.table("EXEC sys.sp_cdc_help_space").stream()
                .map(row -> row.get(0) + " " + row.get(1)))
        .containsExactlyInAnyOrder("item 1", "note 1");
    assertThat(findings(digest)).containsExactly("expired item", "verified null");
  }

  @Test
  void aRetentionIsCheckedAndRecorded() throws SQLException {
    for (String bad : List.of("'0m'", "'7'", "'3 weeks'", "'99999d'", "''")) {
      assertThat(app.fails("EXEC sys.sp_cdc_set_retention 'item', " + bad).getErrorCode())
          .as(bad)
          .isEqualTo(22994);
    }
    assertThat(app.fails("EXEC sys.sp_cdc_set_retention 'nothing', '1d'").getErrorCode())
        .isEqualTo(22960);
    app.run(
        "EXEC sys.sp_cdc_enable_table 'dbo', 'item', 'second', @role_name = NULL",
        "EXEC sys.sp_cdc_set_retention 'item', 'forever'",
        "EXEC sys.sp_cdc_set_retention 'second', '1m'",
        "EXEC sys.sp_cdc_change_job 'cleanup', @retention = 90");

    assertThat(app.rows("SELECT * FROM cdc.retention ORDER BY 1"))
        .containsExactly("item 52594800", "note 90", "second 52594800");
    assertThat(
            app.rows(
                "SELECT capture_instance, detail FROM cdc.events WHERE event = 'retention' ORDER BY start_lsn"))
        .containsExactly("item 52594800 minutes", "second 1 minutes", "null 90 minutes");
  }

  @Test
  void cleanupCutsAPartAtItsMark() throws Exception {
    app.run(
        "EXEC sys.sp_cdc_stop_job",
        "UPDATE item SET name = 'given-up' WHERE id = 1",
        "UPDATE item SET name = 'wanted' WHERE id = 2",
        "EXEC sys.sp_cdc_start_job");
    byte[] mark = app.maxLsn();
    String digest = digest();
    assertKept("given-up");

    app.update("EXEC sys.sp_cdc_cleanup_change_table 'item', ?", (Object) mark);

    assertGone("given-up");
    assertThat(app.changes("item")).containsExactly("3 2 b 20", "4 2 wanted 20");
    assertThat(findings(digest)).containsExactly("expired item", "verified null");
  }

  @Test
  void aDisabledTableLeavesOnlyItsEventsAlsoIfItWasTheLast() throws Exception {
    app.run(
        "UPDATE item SET name = 'first-to-go' WHERE id = 1",
        "INSERT INTO note VALUES (1, 'last-to-go')",
        "EXEC sys.sp_cdc_set_subscription 'idle', 0x00000000000000000000");
    String digest = digest();
    assertKept("first-to-go");
    app.run(
        "EXEC sys.sp_cdc_stop_job",
        "UPDATE item SET name = 'waiting' WHERE id = 2",
        "EXEC sys.sp_cdc_disable_table 'dbo', 'item', 'all'");
    assertGone("first-to-go");
    assertGone("waiting");
    assertKept("last-to-go");

    app.run("EXEC sys.sp_cdc_disable_table 'dbo', 'note', 'all'");

    assertGone("last-to-go");
    assertThat(bare.rows("SELECT block FROM " + Traces.table(vendor, "log_parts"))).isEmpty();
    assertThat(
            app.rows(
                "SELECT event FROM cdc.events WHERE capture_instance = 'item' ORDER BY start_lsn"))
        .containsExactly("enable", "disable");
    assertThat(findings(digest)).containsExactly("expired null", "verified null");
  }

  @Test
  void aTableWhoseSettingsAreMissingKeepsItsHistory() throws Exception {
    app.run("UPDATE item SET name = 'restored' WHERE id = 1").maxLsn();
    bare.run("DELETE FROM " + Traces.table(vendor, "tracked"));

    session.history().onLog(session.engine().cleanupJob()::run, Deadline.standard());

    assertThat(Traces.log(bare)).contains("restored");
  }

  @Test
  void anErasedRowLeavesTheOutboxTheLogAndTimeTravel() throws Exception {
    byte[] before = app.maxLsn();
    app.run(
        "UPDATE item SET name = 'forget-me' WHERE id = 1",
        "UPDATE item SET qty = qty + 1 WHERE id < 3",
        "ALTER TABLE item ADD extra INT");
    String digest = digest();
    assertKept("forget-me");
    app.run("EXEC sys.sp_cdc_stop_job", "UPDATE item SET name = 'anonymous' WHERE id = 1");

    assertThat(app.row(ERASE + "'{\"ID\": 1.0}', @note = 'request 17'")).isEqualTo("item 3");

    assertGone("forget-me");
    app.run("EXEC sys.sp_cdc_start_job");
    byte[] after = app.maxLsn();
    app.run("UPDATE item SET qty = 0 WHERE id = 1");
    assertThat(app.changes("item"))
        .containsExactly(
            "3 2 b 20 null", "4 2 b 21 null", "3 1 anonymous 11 null", "4 1 anonymous 0 null");
    assertThat(app.rows("SELECT id FROM cdc.fn_cdc_as_of_item(?) ORDER BY id", (Object) before))
        .containsExactly("2", "3");
    assertThat(app.rows("SELECT qty FROM cdc.fn_cdc_as_of_item(?) WHERE id = 1", (Object) after))
        .containsExactly("11");
    assertThat(app.rows("SELECT * FROM cdc.gaps")).isEmpty();
    assertThat(
            app.rows("SELECT capture_instance, note, detail FROM cdc.events WHERE event = 'erase'"))
        .containsExactly("item request 17 One row");
    assertThat(findings(digest)).containsExactly("erased item", "verified null");
  }

  @Test
  void aRowIsErasedByTheKeyThatChangesShows() throws Exception {
    app.run(
            "CREATE TABLE person (mail VARCHAR(30), born DATE, rate DECIMAL(6, 2), PRIMARY KEY (mail, born, rate))")
        .track("person")
        .run(
            "INSERT INTO person VALUES ('zoë@example.org', '1990-02-03', 1.50), ('zoë@example.org', '1990-02-04', 1.50)");
    String key = app.row("SELECT row_key FROM cdc.changes WHERE command_id = 1");

    assertThat(app.row("EXEC sys.sp_cdc_erase 'person', ?", key)).isEqualTo("person 1");
    assertThat(app.row("EXEC sys.sp_cdc_erase 'person', ?", key)).isEqualTo("person 0");

    assertThat(app.rows("SELECT born FROM cdc.person_CT")).containsExactly("1990-02-04");
    assertGone("1990-02-03");
  }

  @Test
  void anErasedColumnIsGoneUnderEveryNameAndStaysOut() throws Exception {
    app.run(
        "UPDATE note SET id = 1",
        "INSERT INTO note VALUES (1, 'secret-1')",
        "ALTER TABLE note RENAME COLUMN body TO words",
        "UPDATE note SET words = 'secret-2'");
    String digest = digest();
    assertKept("secret-1");

    assertThat(app.row("EXEC sys.sp_cdc_erase 'note', @column_name = 'words'")).isEqualTo("note 2");
    app.run("INSERT INTO note VALUES (2, 'secret-3')");

    assertThat(app.changes("note")).containsExactly("2 1", "2 2");
    assertGone("secret-");
    assertThat(findings(digest)).containsExactly("erased note", "verified null");
  }

  @Test
  void anErasureThatCannotBeWholeIsRefused() throws SQLException {
    app.run("UPDATE item SET qty = 1 WHERE id = 1");
    Map.of(
            "NULL",
            "either @row_key",
            "'{\"id\":1}', 'name'",
            "either @row_key",
            "'1'",
            "JSON object",
            "'{\"name\":\"a\"}'",
            "JSON object",
            "@column_name = 'id'",
            "part of the key",
            "@column_name = 'nothing'",
            "no column")
        .forEach(
            (arguments, message) ->
                assertThat(app.fails(ERASE + arguments).getMessage()).contains(message));
    app.manual().run("DELETE FROM item WHERE id = 1");
    assertThat(app.fails(ERASE + "'{\"id\":1}'").getMessage()).contains("Commit first");
    app.connection().rollback();

    assertThat(app.changes("item")).hasSize(2);
    assertThat(app.rows("SELECT 1 FROM cdc.events WHERE event = 'erase'")).isEmpty();
  }

  @Test
  void theCleanupJobFinishesAnErasureWhoseCallerHasGone() throws Exception {
    app.run("UPDATE item SET name = 'forget-me' WHERE id = 1", "DELETE FROM item WHERE id = 2");
    assertKept("forget-me");
    Config config = session.engine().config();
    String type =
        session
            .engine()
            .storage()
            .readHead(bare.connection(), false)
            .state()
            .latest(config.instance("item").orElseThrow().table())
            .orElseThrow()
            .shape()
            .columns()
            .get(0)
            .type();
    Eraser.begin(
        bare.connection(),
        session.engine().storage(),
        config,
        new Eraser.Target(
            config.instance("item").orElseThrow(), List.of(1), List.of(type), List.of("1")),
        null,
        new HistoryEvent("erase", "item", null, null));

    app.run("EXEC sys.sp_cdc_start_job 'cleanup'", "EXEC sys.sp_cdc_start_job 'cleanup'");

    assertGone("forget-me");
    assertThat(app.changes("item")).containsExactly("1 2 b 20");
  }

  @Test
  void anotherStoreDropsWhatWasRemovedAlsoAfterARestart() throws Exception {
    Path folder = database.folder().resolve("other");
    Config config = session.engine().config();
    int item = config.instance("item").orElseThrow().table();
    app.run(
            "INSERT INTO note VALUES (1, 'expires')",
            "UPDATE item SET name = 'erased-later' WHERE id = 1",
            "UPDATE item SET name = 'erased-first' WHERE id = 2",
            "DELETE FROM item WHERE id = 3")
        .maxLsn();
    Materializer other =
        new Materializer(new LogStorage(session.dialect(), new Scratch(database.folder())), folder);
    other.catchUp(bare.connection(), Rights.LOG);
    assertThat(Traces.inFiles(folder, "erased-first")).isTrue();

    app.run(ERASE + "'{\"id\":2}'");
    other.catchUp(bare.connection(), Rights.LOG);
    assertThat(Traces.inFiles(folder, "erased-first")).isFalse();
    other.close();

    app.run(ERASE + "'{\"id\":1}'");
    expire("note");
    assertThat(Traces.inFiles(folder, "erased-later") && Traces.inFiles(folder, "expires"))
        .isTrue();
    other =
        new Materializer(new LogStorage(session.dialect(), new Scratch(database.folder())), folder);
    try (History history = other.read(bare.connection(), Rights.LOG, config)) {
      assertThat(history.view().scan(item, 0, Long.MAX_VALUE).toList()).hasSize(1);
      assertThat(Traces.inFiles(folder, "erased-later") || Traces.inFiles(folder, "expires"))
          .isFalse();
    } finally {
      other.close();
    }
  }
}
