package dev.hindsight.ui;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.hindsight.Hindsight;
import dev.hindsight.Lsn;
import dev.hindsight.testing.Contract;
import dev.hindsight.testing.Vendor;
import java.net.URLEncoder;
import java.sql.SQLException;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.jsoup.Jsoup;
import org.jsoup.nodes.Document;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Every page, over HTTP, on every database. */
class PagesTest extends Contract {
  private static final String MARKUP = "<img src=x id=planted>\"'&";

  private Visitor visitor;

  @AfterEach
  void closeBrowser() {
    if (visitor != null) {
      visitor.close();
    }
  }

  private Lsn as(String user, String note, String... statements) throws SQLException {
    try (Hindsight.Scope scope = Hindsight.context(user, note)) {
      app.manual().run(statements).commit();
    }
    app.connection().setAutoCommit(true);
    return Lsn.of(app.maxLsn());
  }

  private void shop() throws SQLException {
    items();
    app.run(
            "CREATE TABLE sale (id INT PRIMARY KEY, item_id INT, memo VARCHAR(200),"
                + " FOREIGN KEY (item_id) REFERENCES item (id))")
        .track("sale");
  }

  @Test
  void theActivityLeadsToATransactionARowAndItsParent() throws Exception {
    shop();
    Lsn sold =
        as(
            "ann",
            "ticket 7",
            "INSERT INTO sale VALUES (1, 2, NULL)",
            "UPDATE item SET qty = 19 WHERE id = 2");
    as("bob", null, "UPDATE sale SET memo = ''");
    visitor = new Visitor(database.url(), false);

    Document activity = visitor.page("?wait=yes");
    assertThat(activity.select(".transaction .user").eachText()).containsExactly("bob", "ann");
    assertThat(activity.select(".chart header").text())
        .contains("3 changes", "1 insert", "2 updates");
    assertThat(activity.select(".when").last().text())
        .isEqualTo(
            DateTimeFormatter.ofPattern("HH:mm:ss")
                .format(sold.time().atZone(ZoneId.of("Asia/Kolkata"))));
    assertThat(visitor.page("?table=sale&op=update").select(".transaction .user").eachText())
        .containsExactly("bob");
    assertThat(visitor.page("?to=" + sold.time()).text()).contains("No change matches");

    Document transaction = visitor.follow(visitor.page("?user=ann"), ".when");
    assertThat(transaction.select("h1").text()).isEqualTo("ticket 7");
    assertThat(transaction.select(".sql").eachText())
        .last()
        .isEqualTo("UPDATE item SET qty = ? WHERE id = ?");
    assertThat(transaction.select(".change:last-child .value").eachText())
        .containsExactly("20", "19");

    Document row = visitor.follow(transaction, ".change .row-name");
    assertThat(row.select(".columns .value").eachText()).containsExactly("1", "2", "empty");
    assertThat(row.select(".columns .user").eachText()).containsExactly("ann", "ann", "bob");
    assertThat(row.select(".change .operation").eachText()).containsExactly("update", "insert");
    assertThat(visitor.follow(row, ".reference").select(".columns .value").eachText())
        .containsExactly("2", "b", "19");

    Document before = visitor.follow(transaction, "a:contains(The table just before)");
    assertThat(before.select("tbody tr").eachText()).containsExactly("1 a 10", "2 b 20", "3 c 30");
    assertThat(
            visitor
                .follow(before, "a:contains(What changed since)")
                .select(".change .value")
                .eachText())
        .containsExactly("20", "19");
  }

  @Test
  void everyKindOfLinkWorksAndUsersTextStaysText() throws Exception {
    shop();
    app.run(
        "CREATE TABLE «<b id=planted>» («<i id=planted>» VARCHAR(60) PRIMARY KEY, v VARCHAR(60))");
    app.run("EXEC sys.sp_cdc_enable_table 'dbo', '<b id=planted>', 'odd', @role_name = NULL");
    app.update("EXEC sys.sp_cdc_set_subscription ?", MARKUP);
    app.run("INSERT INTO sale VALUES (1, 1, 'x')", "DELETE FROM item WHERE id = 3");
    try (Hindsight.Scope scope = Hindsight.context(MARKUP, MARKUP)) {
      app.update("INSERT INTO «<b id=planted>» VALUES (?, ?)", MARKUP + "/+ %#?é", MARKUP);
    }
    visitor = new Visitor(database.url(), true);
    Set<String> kinds = new HashSet<>();
    Deque<String> links = new ArrayDeque<>(List.of("./"));

    while (!links.isEmpty()) {
      String link = links.remove();
      // One link for each page, set of parameters, list and table.
      if (!link.startsWith("#")
          && kinds.add(
              link.replaceAll("(?<!list|table|format)=[^&]*", "")
                  .replaceAll("&(from|to|user|dbuser)(?=&|$)", ""))) {
        String answer = visitor.text(link, 200);
        if (!link.startsWith("export")) {
          Document page = Jsoup.parse(answer);
          assertThat(page.select("#planted")).as(link).isEmpty();
          assertThat(page.select("[role=alert]")).as(link).isEmpty();
          assertThat(page.text()).as(link).doesNotContain("No such row");
          links.addAll(page.select("a[href]").eachAttr("href"));
        }
      }
    }

    assertThat(kinds.stream().map(kind -> kind.replaceAll(".*list=(\\w+).*|.*/|\\?.*", "$1")))
        .contains(
            "transaction",
            "row",
            "table",
            "compare",
            "undo",
            "health",
            "changes",
            "rows",
            "events");
    assertThat(visitor.page("").select(".transaction").first().text())
        .contains(MARKUP + " " + MARKUP);
  }

  @Test
  void listsGoOnPastAPageAndExportWhole() throws Exception {
    items();
    Lsn lsn =
        as(
            "job",
            "=1+1",
            IntStream.rangeClosed(4, 63)
                .mapToObj(id -> "(" + id + ", '@" + id + "', NULL)")
                .collect(joining(", ", "INSERT INTO item VALUES ", "")));
    visitor = new Visitor(database.url(), false);

    Document table = visitor.page("table?table=item");
    app.run("DELETE FROM item");

    assertThat(visitor.follow(table, "[rel=next]").select("tbody tr")).hasSize(13);
    assertThat(
            visitor.follow(visitor.page("transaction?lsn=" + lsn), "[rel=next]").select(".change"))
        .hasSize(10);
    assertThat(visitor.text(table.expectFirst(".export a").attr("href"), 200).lines())
        .hasSize(64)
        .last()
        .isEqualTo("\"63\",\"'@63\",");
    assertThat(visitor.text("export?list=changes&user=job", 200).lines())
        .hasSize(61)
        .last()
        .asString()
        .contains("\"'=1+1\"");
    assertThat(visitor.text("export?list=transactions&format=jsonl", 200).lines())
        .hasSize(2)
        .first()
        .asString()
        .contains("\"note\":\"=1+1\"", "\"changes\":60");
  }

  @Test
  void anUndoIsPreviewedConfirmedAndLabelled() throws Exception {
    items();
    as("job", null, "UPDATE item SET qty = 0 WHERE id < 3");
    as("ann", null, "UPDATE item SET qty = 5 WHERE id = 2");
    visitor = new Visitor(database.url(), true);

    Document preview = visitor.follow(visitor.page("?user=job"), "a.danger");
    as("job", null, "UPDATE item SET qty = 0 WHERE id = 3");
    String form =
        preview.select("form [type=hidden]").stream()
            .map(field -> field.attr("name") + "=" + URLEncoder.encode(field.val(), UTF_8))
            .collect(joining("&", "by=zoe&reason=bad+job&", ""));

    assertThat(preview.select(".facts").text()).contains("Rows 2", "Conflicts 1");
    assertThat(visitor.post("undo", visitor.origin(), form + "&skip=yes").statusCode())
        .isEqualTo(400);
    assertThat(visitor.post("undo", visitor.origin(), form + "&confirm=yes").statusCode())
        .isEqualTo(422);
    assertThat(app.rows("SELECT qty FROM item ORDER BY id")).containsExactly("0", "5", "0");
    assertThat(visitor.post("undo", visitor.origin(), form + "&confirm=yes&skip=yes").body())
        .contains("1 row left alone");
    assertThat(app.rows("SELECT qty FROM item ORDER BY id")).containsExactly("10", "5", "0");
    assertThat(visitor.page("").expectFirst(".who").text())
        .isEqualTo("zoe Undo in the history browser: bad job");
  }

  @Test
  void thePreviewOfALargeUndoFollowsItsPage() throws Exception {
    items();
    as(
        "job",
        null,
        IntStream.rangeClosed(4, 603)
            .mapToObj(id -> "(" + id + ", 'n" + id + "', 0)")
            .collect(joining(", ", "INSERT INTO item VALUES ", "")));
    visitor = new Visitor(database.url(), true);

    Document first = visitor.page("undo?user=job");

    assertThat(first.select("form.confirm")).isEmpty();
    assertThat(visitor.follow(first, "#preview.pending a").select("#preview .facts").text())
        .contains("By job", "Rows 600", "Conflicts 0");
  }

  @Test
  void healthShowsRetentionEventsAndProofAndWarnsOfAStoppedJob() throws Exception {
    items();
    app.run("UPDATE item SET qty = 0", "EXEC sys.sp_cdc_set_retention 'item', '2555d'");
    visitor = new Visitor(database.url(), false);

    assertThat(visitor.page("health").text())
        .contains("Capture is up to date", "2,555 days 3 ", "retention item");
    String digest =
        Jsoup.parse(visitor.post("digest", visitor.origin(), "").body())
            .expectFirst("#digest")
            .text();
    assertThat(
            visitor
                .post("verify", visitor.origin(), "digest=" + URLEncoder.encode(digest, UTF_8))
                .body())
        .contains("History is as the digest pinned it", "3 changes verified");
    Document wrong = Jsoup.parse(visitor.post("verify", visitor.origin(), "digest=guess").body());
    assertThat(wrong.select("[role=alert]").text()).contains("digest");

    app.run("EXEC sys.sp_cdc_stop_job 'capture'");
    assertThat(visitor.page("health").text())
        .contains("Needs attention", "The capture job is stopped");
  }

  @Test
  void aReaderSeesNothingOfOtherTables() throws Exception {
    assumeFalse(on(Vendor.SQLITE), "SQLite has no users");
    shop();
    String clerk = database.user("clerk");
    app.run("GRANT SELECT ON item TO " + clerk);
    app.update("EXEC sys.sp_cdc_grant ?, 'item'", clerk);
    Lsn both =
        as(
            "ann",
            null,
            "UPDATE item SET qty = 11 WHERE id = 1",
            "INSERT INTO sale VALUES (1, 1, 'secret')");
    Lsn hidden = as("ann", "secret", "UPDATE sale SET item_id = 2");
    database.closeConnections();
    visitor =
        new Visitor(
            database.url().replaceFirst("(?i)(user=)\\w+(;WRITE_DELAY=0)?", "$1" + clerk), false);

    for (String path :
        List.of(
            "",
            "tables",
            "health",
            "transaction?lsn=" + both,
            "export?list=changes",
            "export?list=events")) {
      assertThat(visitor.text(path, 200))
          .as(path)
          .containsIgnoringCase("item")
          .doesNotContainIgnoringCase("secret", "sale");
    }
    assertThat(visitor.text("transaction?lsn=" + hidden, 404)).doesNotContain("secret");
    assertThat(visitor.text("row?table=sale&key=1", 422)).doesNotContain("secret");
  }
}
