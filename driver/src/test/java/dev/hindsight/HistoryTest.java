package dev.hindsight;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.hindsight.History.Counts;
import dev.hindsight.testing.Client;
import dev.hindsight.testing.Contract;
import dev.hindsight.testing.Vendor;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The Java API for history. */
class HistoryTest extends Contract {
  private History history;

  @BeforeEach
  void openHistory() throws SQLException {
    history = Hindsight.history(app.connection());
  }

  private interface Pages<T> {
    Page<T> read(String cursor) throws SQLException;
  }

  private static <T> List<T> all(Pages<T> pages) throws SQLException {
    List<T> items = new ArrayList<>();
    String cursor = null;
    do {
      Page<T> page = pages.read(cursor);
      items.addAll(page.items());
      cursor = page.next();
    } while (cursor != null);
    return items;
  }

  private static String brief(Change change) {
    return (change.operation() + " " + change.table().name() + change.row().values())
        .toLowerCase(Locale.ROOT);
  }

  /** In pages of two, so that every test crosses their ends. */
  private List<String> changes(ChangeQuery query) throws SQLException {
    return all(cursor -> history.changes(query, cursor, 2)).stream()
        .map(entry -> brief(entry.change()))
        .toList();
  }

  private Lsn as(String user, String... statements) throws SQLException {
    try (Hindsight.Scope scope = Hindsight.context(user, "why")) {
      app.manual().run(statements).commit();
    }
    app.connection().setAutoCommit(true);
    return history.lastLsn();
  }

  @Test
  void changesAreNarrowedAndPagedInBothDirections() throws SQLException {
    items();
    app.run("CREATE TABLE tag (id INT PRIMARY KEY)").track("tag");
    Lsn first = as("ann", "UPDATE item SET qty = 11 WHERE id = 1", "INSERT INTO tag VALUES (7)");
    Lsn second = as("bob", "DELETE FROM item WHERE id = 2");
    Lsn third =
        as(
            "ann",
            "INSERT INTO item VALUES (4, 'd', 40)",
            "UPDATE item SET qty = 12 WHERE id = 1",
            "INSERT INTO tag VALUES (8)",
            "DELETE FROM tag WHERE id = 7");
    List<String> expected =
        List.of(
            "update item[1, a, 11]",
            "insert tag[7]",
            "delete item[2, b, 20]",
            "insert item[4, d, 40]",
            "update item[1, a, 12]",
            "insert tag[8]",
            "delete tag[7]");
    ChangeQuery all = ChangeQuery.all();

    assertThat(changes(all)).isEqualTo(expected);
    assertThat(changes(all.newestFirst())).containsExactlyElementsOf(reversed(expected));
    assertThat(changes(ChangeQuery.of("TAG").byAppUser("ann").after(first)))
        .containsExactly("insert tag[8]", "delete tag[7]");
    assertThat(changes(all.only(Change.Operation.DELETE).until(second)))
        .containsExactly("delete item[2, b, 20]");
    assertThat(changes(all.since(second.time()).until(second.time())))
        .containsExactly("delete item[2, b, 20]");
    assertThat(changes(ChangeQuery.ofRow("item", List.of(1L)).newestFirst()))
        .containsExactly("update item[1, a, 12]", "update item[1, a, 11]");
    assertThat(changes(all.byDbUser("nobody"))).isEmpty();
    assertThat(history.count(all)).isEqualTo(new Counts(3, 2, 2));
    Duration step = Duration.between(first.time(), third.time());
    assertThat(
            history.countByTime(all.byAppUser("ann"), first.time(), step, 3, Duration.ofMinutes(1)))
        .containsExactly(new Counts(1, 1, 0), new Counts(2, 1, 1), new Counts(0, 0, 0));
    assertThatThrownBy(
            () -> history.countByTime(all.byAppUser("ann"), first.time(), step, 3, Duration.ZERO))
        .isInstanceOf(SQLTimeoutException.class)
        .hasMessageContaining("not counted within 0 ms");

    assertThat(all(cursor -> history.transactions(all.newestFirst(), cursor, 1)))
        .map(summary -> summary.commit().appUser() + summary.count())
        .containsExactly("ann4", "bob1", "ann2");
    History.Summary summary = history.transaction(third).orElseThrow();
    assertThat(summary.commit().note()).isEqualTo("why");
    assertThat(summary.first()).map(HistoryTest::brief).isEqualTo(expected.subList(3, 6));
    assertThat(summary.tables()).containsEntry(history.table("tag").name(), new Counts(1, 0, 1));
    assertThat(history.transaction(third.previous())).isEmpty();
    assertThat(all(cursor -> history.statements(third, cursor, 3)))
        .map(statement -> statement.sql().substring(0, 6))
        .containsExactly("INSERT", "UPDATE", "INSERT", "DELETE");
  }

  private static List<String> reversed(List<String> items) {
    List<String> reversed = new ArrayList<>(items);
    Collections.reverse(reversed);
    return reversed;
  }

  @Test
  void aTableAsItWasComesInKeyOrderWhileItChangesBetweenPages() throws SQLException {
    app.run(
            "CREATE TABLE word (name VARCHAR(9), n INT, v INT, PRIMARY KEY (name, n))",
            "INSERT INTO word VALUES ('b', 1, 0), ('B2', 1, 0), ('a', 2, 0), ('a', 10, 0), ('é', 1, 0), ('Z', 1, 0), ('c', 1, 0)")
        .track("word");
    app.run("UPDATE word SET v = 1 WHERE n = 1");
    List<String> then = app.rows("SELECT name, n, v FROM word ORDER BY name, n");
    Lsn lsn = history.lastLsn();
    app.run(
        "DELETE FROM word WHERE name IN ('B2', 'é')",
        "INSERT INTO word VALUES ('a', 3, 9), ('a', 4, 9), ('a', 5, 9), ('a', 6, 9), ('a', 7, 9), ('é', 1, 9)",
        "UPDATE word SET name = 'zz' WHERE name = 'b'");
    List<String> writes = new ArrayList<>(List.of("UPDATE word SET v = v + 5", "DELETE FROM word"));

    List<Row> rows =
        all(
            cursor -> {
              Page<Row> page = history.rows("word", lsn, cursor, 2);
              if (!writes.isEmpty()) {
                app.run(writes.remove(0));
              }
              return page;
            });

    assertThat(rows)
        .map(row -> row.get("name") + " " + row.get("n") + " " + row.get("v"))
        .isEqualTo(then);
    assertThat(history.rows("word", lsn.time(), null, 100).items()).isEqualTo(rows);
    assertThat(history.row("word", List.of("é", "1"), lsn).orElseThrow().get("v")).hasToString("1");
    assertThat(history.row("word", List.of("a", 3), lsn)).isEmpty();
    assertThat(history.rows("word", Lsn.MAX, null, 100)).isEqualTo(new Page<>(List.of(), null));
    assertThatThrownBy(() -> history.rows("word", Instant.EPOCH, null, 1))
        .hasMessageContaining("its history starts at");
  }

  @Test
  void differencesGiveEachRowOnceWithItsNetChange() throws SQLException {
    items();
    app.run("UPDATE item SET qty = 11 WHERE id = 1");
    Lsn from = history.lastLsn();
    app.run(
        "UPDATE item SET qty = 12 WHERE id = 1",
        "UPDATE item SET qty = 0 WHERE id = 3",
        "INSERT INTO item VALUES (4, 'd', 40), (5, 'e', 50)",
        "DELETE FROM item WHERE id IN (2, 5)",
        "UPDATE item SET qty = 13 WHERE id = 1",
        "UPDATE item SET qty = 30 WHERE id = 3");
    Lsn to = history.lastLsn();
    app.run("DELETE FROM item");

    List<Change> differences = all(cursor -> history.differences("item", from, to, cursor, 1));

    assertThat(differences)
        .map(HistoryTest::brief)
        .containsExactly("update item[1, a, 13]", "insert item[4, d, 40]", "delete item[2, b, 20]");
    assertThat(differences.get(0).before().get("qty")).hasToString("11");
  }

  @Test
  void aRowIsFoundByTheKeyThatHistoryGaveAndByItsText() throws SQLException {
    List<String> types =
        new ArrayList<>(
            List.of(
                "DECIMAL(9, 2)|1.5|2",
                "CHAR(5)|'ab'|'b'",
                "DOUBLE PRECISION|0.25|1e20",
                "DATE|'2026-01-31'|'2026-02-01'",
                "BOOLEAN|FALSE|TRUE",
                "TIME(3)|'10:00:00'|'10:00:00.12'",
                "TIMESTAMP(3)|'2026-01-31 10:00:00'|'2026-01-31 10:00:00.5'",
                on(Vendor.POSTGRESQL) ? "BYTEA|'\\x0aff'|'\\x0b'" : "VARBINARY(4)|X'0AFF'|X'0B'"));
    if (on(Vendor.POSTGRESQL, Vendor.H2)) {
      types.add("TIMESTAMP WITH TIME ZONE|'2026-01-31 10:00:00+02'|'2026-01-31 10:00:00.5+00'");
      types.add(
          "UUID|'00000000-0000-0000-0000-00000000000a'|'00000000-0000-0000-0000-00000000000b'");
    } else if (!on(Vendor.SQLITE)) {
      types.add("ENUM('z', 'a')|'a'|'z'");
    }
    for (String type : types) {
      String table = "t" + types.indexOf(type);
      String[] parts = type.split("\\|");
      app.run(
              "CREATE TABLE " + table + " (k " + parts[0] + " PRIMARY KEY, v INT)",
              "INSERT INTO " + table + " VALUES (" + parts[1] + ", 1), (" + parts[2] + ", 2)")
          .track(table);
      Lsn before = history.lastLsn();
      app.run("DELETE FROM " + table + " WHERE v = 1");

      List<Row> rows = all(cursor -> history.rows(table, before, cursor, 1));

      assertThat(rows).as(type).map(row -> row.get("v").toString()).containsExactly("1", "2");
      for (Row row : rows) {
        Object key = row.get("k");
        String text =
            key instanceof byte[] bytes ? "0x" + HexFormat.of().formatHex(bytes) : key.toString();
        for (Object given : List.of(key, text)) {
          assertThat(history.row(table, List.of(given), before).map(found -> found.get("v")))
              .as(type + " " + text)
              .contains(row.get("v"));
          assertThat(history.count(ChangeQuery.ofRow(table, List.of(given))).total())
              .as(type + " " + text)
              .isEqualTo(row.equals(rows.get(0)) ? 1 : 0);
        }
      }
    }
    assertThat(history.row("t0", List.of("one"), Lsn.MAX)).isEmpty();
  }

  @Test
  void foreignKeysLeadToTrackedTablesInTheOrderOfTheirKey() throws SQLException {
    app.run(
            "CREATE TABLE shelf (aisle INT, place INT, PRIMARY KEY (aisle, place))",
            "CREATE TABLE maker (id INT PRIMARY KEY)",
            "CREATE TABLE box (id INT PRIMARY KEY, p INT, a INT, made INT, holder INT,"
                + " FOREIGN KEY (a, p) REFERENCES shelf (aisle, place),"
                + " FOREIGN KEY (made) REFERENCES maker (id), FOREIGN KEY (holder) REFERENCES box (id))")
        .track("shelf", "box");

    assertThat(history.foreignKeys("box"))
        .containsExactlyInAnyOrder(
            new History.ForeignKey(
                List.of(vendor.stored("a"), vendor.stored("p")), history.table("shelf").name()),
            new History.ForeignKey(List.of(vendor.stored("holder")), history.table("box").name()));
  }

  @Test
  void anUndoLeavesAloneWhatCameAfterItsPreview() throws SQLException {
    items();
    as("job", "UPDATE item SET qty = 0 WHERE id < 3");
    as("ann", "UPDATE item SET qty = 5 WHERE id = 2");

    UndoPreview preview = history.previewUndo(ChangeQuery.of("item").byAppUser("job"), 1);
    as("job", "UPDATE item SET qty = 0 WHERE id = 3");

    assertThat(List.of(preview.rows(), preview.conflicts())).containsExactly(2L, 1L);
    assertThat(preview.steps())
        .map(UndoPreview.Step::key)
        .containsExactly(vendor.stored("id") + "=2");
    assertThatThrownBy(() -> history.undo(preview.query(), History.OnConflict.FAIL))
        .isInstanceOf(SQLException.class);
    assertThat(history.undo(preview.query(), History.OnConflict.SKIP)).isEqualTo(preview.steps());
    assertThat(app.rows("SELECT qty FROM item ORDER BY id")).containsExactly("10", "5", "0");
    assertThat(history.previewUndo(ChangeQuery.all().byAppUser("nobody"), 1).rows()).isZero();
    assertThatIllegalArgumentException()
        .isThrownBy(
            () -> history.undo(ChangeQuery.ofRow("item", List.of(1)), History.OnConflict.FAIL));
  }

  @Test
  void aUserSeesOnlyTheTablesThatItMayRead() throws SQLException {
    assumeFalse(on(Vendor.SQLITE), "SQLite has no users");
    items();
    app.run("CREATE TABLE pay (id INT PRIMARY KEY)").track("pay");
    String clerk = database.user("clerk");
    app.run("GRANT SELECT ON item TO " + clerk);
    as("ann", "UPDATE item SET qty = 11 WHERE id = 1", "INSERT INTO pay VALUES (1)");
    Lsn hidden = as("ann", "INSERT INTO pay VALUES (2)");
    Client client = database.capturedAs(clerk);

    history = Hindsight.history(client.connection());

    assertThat(history.tables())
        .map(table -> table.table().name())
        .containsExactly(vendor.stored("item"));
    assertThat(changes(ChangeQuery.all())).containsExactly("update item[1, a, 11]");
    assertThat(history.transaction(hidden)).isEmpty();
    assertThat(history.statements(hidden, null, 10).items()).isEmpty();
    assertThatThrownBy(() -> history.rows("pay", Lsn.MAX, null, 1))
        .hasMessageContaining("no tracked table pay");
  }

  @Test
  void statusSaysWhenCaptureIsStopped() throws SQLException {
    items();
    app.run("EXEC sys.sp_cdc_set_subscription 'copy'", "UPDATE item SET qty = 0");
    history.lastLsn();
    Status running = history.status();

    app.run("EXEC sys.sp_cdc_stop_job 'capture'", "UPDATE item SET qty = 1");

    assertThat(running.problems(Status.USUAL_MAX_LAG)).isEmpty();
    assertThat(running.retention()).isEqualTo(Duration.ofDays(3));
    assertThat(running.subscriptions().get(0).behind()).isPositive();
    assertThat(running.backlog()).isZero();
    assertThat(history.status().backlog()).isPositive();
    assertThat(history.status().problems(Duration.ZERO))
        .contains("The capture job is stopped.")
        .anyMatch(problem -> problem.contains("has waited"));
  }

  @Test
  void aGapIsListedAndNothingIsComparedAcrossIt() throws SQLException {
    items();
    Lsn before = history.lastLsn();

    app.run("DROP TABLE item", "CREATE TABLE item (id INT PRIMARY KEY, name VARCHAR(20), qty INT)");

    assertThat(history.gaps()).map(History.Gap::table).containsOnly(history.table("item").name());
    assertThatThrownBy(() -> history.differences("item", before, Lsn.MAX, null, 1))
        .hasMessageContaining("gap");
    assertThatThrownBy(() -> history.rows("item", before, null, 1)).hasMessageContaining("gap");
  }

  @Test
  void mistakesAreNamed() throws SQLException {
    items();
    ChangeQuery all = ChangeQuery.all();

    assertThatIllegalArgumentException().isThrownBy(() -> history.changes(all, null, 0));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> history.changes(all, "not one", 1))
        .withMessageContaining("cursor");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> history.row("item", List.of(1, 2), Lsn.MAX))
        .withMessageContaining("one value for each column");
    assertThatThrownBy(() -> history.checkResumable(all.after(Lsn.MAX)))
        .hasMessageContaining("no such transaction");
    assertThatThrownBy(() -> Hindsight.history(database.bare().connection()))
        .hasMessageContaining("does not go through Hindsight");
    app.close();
    assertThatThrownBy(history::lastLsn).hasMessageContaining("closed");
  }
}
