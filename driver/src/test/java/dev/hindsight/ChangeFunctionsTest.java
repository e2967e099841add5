package dev.hindsight;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.Await;
import dev.hindsight.testing.Client;
import dev.hindsight.testing.Contract;
import dev.hindsight.testing.Vendor;
import java.sql.DatabaseMetaData;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Timestamp;
import java.sql.Types;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The change table, the table functions and the scalar functions, as SQL Server defines them. */
class ChangeFunctionsTest extends Contract {
  private static final String RANGE = "(sys.fn_cdc_get_min_lsn('item'), sys.fn_cdc_get_max_lsn(), ";

  @BeforeEach
  void write() throws SQLException {
    items();
    app.run(
        "INSERT INTO item VALUES (4, 'd', 40), (5, 'e', 50)",
        "UPDATE item SET qty = 41 WHERE id = 4",
        "DELETE FROM item WHERE id IN (5, 2)",
        "UPDATE item SET name = 'x' WHERE id = 1",
        "UPDATE item SET qty = 11 WHERE id = 1",
        "DELETE FROM item WHERE id = 3",
        "INSERT INTO item VALUES (3, 'c', 30)");
  }

  private List<String> labels(String sql) throws SQLException {
    try (Statement statement = app.connection().createStatement()) {
      ResultSetMetaData meta = statement.executeQuery(sql).getMetaData();
      List<String> labels = new ArrayList<>();
      for (int i = 1; i <= meta.getColumnCount(); i++) {
        labels.add(meta.getColumnLabel(i).toLowerCase(Locale.ROOT));
      }
      return labels;
    }
  }

  @Test
  void eachHasItsColumnsInOrder() throws SQLException {
    assertThat(labels("SELECT * FROM cdc.item_CT"))
        .containsExactly(
            "__$start_lsn",
            "__$end_lsn",
            "__$seqval",
            "__$operation",
            "__$update_mask",
            "id",
            "name",
            "qty",
            "__$command_id");
    assertThat(labels("SELECT * FROM CDC.FN_CDC_GET_ALL_CHANGES_ITEM" + RANGE + "'all')"))
        .containsExactly(
            "__$start_lsn", "__$seqval", "__$operation", "__$update_mask", "id", "name", "qty");
    assertThat(labels("SELECT * FROM [cdc].[fn_cdc_get_net_changes_item]" + RANGE + "'all')"))
        .containsExactly("__$start_lsn", "__$operation", "__$update_mask", "id", "name", "qty");
  }

  @Test
  void allChangesGivesOldRowsOnlyOnRequest() throws SQLException {
    String query =
        "SELECT __$operation, qty FROM cdc.fn_cdc_get_all_changes_item"
            + RANGE
            + "%s) WHERE id = 4";
    assertThat(app.rows(query.formatted("N'all'"))).containsExactly("2 40", "4 41");
    assertThat(app.rows(query.formatted("' ALL update OLD '")))
        .containsExactly("2 40", "3 40", "4 41");
  }

  @Test
  void netChangesGivesOneRowForEachKey() throws SQLException {
    String query =
        "SELECT id, __$operation, __$update_mask, name, qty FROM cdc.fn_cdc_get_net_changes_item"
            + RANGE
            + "?) ORDER BY id";
    assertThat(app.rows(query, "all"))
        .containsExactly("1 4 null x 11", "2 1 null b 20", "3 4 null c 30", "4 2 null d 41");
    assertThat(app.rows(query, "all with mask"))
        .containsExactly("1 4 06 x 11", "2 1 null b 20", "3 4 07 c 30", "4 2 null d 41");
    assertThat(app.rows(query, "all with merge"))
        .containsExactly("1 5 null x 11", "2 1 null b 20", "3 5 null c 30", "4 5 null d 41");
    assertThat(
            app.bytes(
                "SELECT __$start_lsn FROM cdc.fn_cdc_get_net_changes_item"
                    + RANGE
                    + "'all') WHERE id = 3"))
        .isEqualTo(app.maxLsn());
  }

  @Test
  void aBadRangeIsError313AndNamesItsCause() throws SQLException {
    String max = "sys.fn_cdc_get_max_lsn()";
    String min = "sys.fn_cdc_get_min_lsn('item')";
    Map<String, String> causes =
        Map.of(
            "NULL, " + max + ", 'all'", "from_lsn is NULL",
            "sys.fn_cdc_decrement_lsn(" + min + "), " + max + ", 'all'", "where its history starts",
            min + ", sys.fn_cdc_increment_lsn(" + max + "), 'all'", "above the highest",
            max + ", " + min + ", 'all'", "above to_lsn",
            min + ", " + max + ", 'some'", "option",
            min + ", " + max, "2 arguments");
    causes.forEach(
        (arguments, cause) -> {
          SQLException failure =
              app.fails("SELECT * FROM cdc.fn_cdc_get_all_changes_item(" + arguments + ")");
          assertThat(failure.getErrorCode()).isEqualTo(313);
          assertThat(failure.getMessage()).contains("item", cause);
        });
    assertThat(
            app.rows(
                "SELECT id FROM cdc.fn_cdc_get_all_changes_item(" + max + ", " + max + ", 'all')"))
        .containsExactly("3");
    assertThat(
            app.rows(
                "SELECT * FROM cdc.fn_cdc_get_all_changes_item(sys.fn_cdc_increment_lsn("
                    + max
                    + "), "
                    + max
                    + ", 'all')"))
        .isEmpty();
    assertThat(app.fails("SELECT * FROM cdc.nothing_CT").getErrorCode()).isEqualTo(208);
  }

  @Test
  void thePollingScriptRunsAsOneText() throws SQLException {
    String script =
        """
        DECLARE @from binary(10), @to binary(10) = sys.fn_cdc_get_max_lsn(), @n int;
        SET @from = sys.fn_cdc_get_min_lsn('item');
        SELECT @n = MAX(id) FROM item WHERE id < ?;
        SELECT id, __$operation FROM cdc.fn_cdc_get_all_changes_item(@from, @to, N'all') WHERE id = @n AND __$operation > ?;""";
    assertThat(app.rows(script, 99, 0)).containsExactly("4 2", "4 4");
  }

  @Test
  void scalarFunctionsOfConstants() throws SQLException {
    assertThat(
            app.row(
                "SELECT sys.fn_cdc_increment_lsn(0x00FFFFFFFFFFFFFFFFFF), sys.fn_cdc_decrement_lsn(0x00000000000000000100), sys.fn_cdc_increment_lsn(NULL), sys.fn_cdc_get_min_lsn('none')"))
        .isEqualTo("01000000000000000000 000000000000000000ff null 00000000000000000000");
    assertThat(
            app.row(
                "SELECT sys.fn_cdc_get_column_ordinal('item', 'QTY'), sys.fn_cdc_get_column_ordinal('item', 'x'), sys.fn_cdc_get_column_ordinal('none', 'x')"))
        .isEqualTo("3 -1 null");
    assertThat(
            app.row(
                "SELECT sys.fn_cdc_is_bit_set(9, 0x0104), sys.fn_cdc_is_bit_set(2, 0x0104), sys.fn_cdc_is_bit_set(17, 0x0104), sys.fn_cdc_is_bit_set(1, NULL)"))
        .isEqualTo("1 0 0 null");
    assertThat(
            app.row(
                "SELECT sys.fn_cdc_has_column_changed('item', 'name', 0x02), sys.fn_cdc_has_column_changed('item', 'x', 0x02), sys.fn_cdc_map_lsn_to_time(0x00000000000000000001)"))
        .isEqualTo("1 null null");
  }

  @Test
  void scalarFunctionsOfColumnsAgreeWithThoseOfConstants() throws SQLException {
    // Enough quick commits that some share the millisecond to which SQLite shows a time.
    for (int i = 0; i < 20; i++) {
      app.run("UPDATE item SET qty = qty + 1 WHERE id = 1");
    }
    String all =
        "sys.fn_cdc_increment_lsn(%1$s), sys.fn_cdc_decrement_lsn(%1$s), sys.fn_cdc_map_lsn_to_time(%1$s), sys.fn_cdc_is_bit_set(2, %2$s), sys.fn_cdc_is_bit_set(9, %2$s),"
            + " sys.fn_cdc_has_column_changed('item', 'qty', %2$s), sys.fn_cdc_is_bit_set(sys.fn_cdc_get_column_ordinal('item', 'id'), %2$s), sys.fn_cdc_increment_lsn(%3$s),"
            + " sys.fn_cdc_map_time_to_lsn('smallest greater than or equal', sys.fn_cdc_map_lsn_to_time(%1$s))";
    for (List<String> row :
        app.table(
            "SELECT __$start_lsn, __$update_mask, "
                + all.formatted("__$start_lsn", "c.__$update_mask", "__$end_lsn")
                + " FROM cdc.item_CT c WHERE id = 1")) {
      assertThat(
              app.table("SELECT " + all.formatted("0x" + row.get(0), "0x" + row.get(1), "NULL"))
                  .get(0))
          .isEqualTo(row.subList(2, row.size()));
    }
    assertThat(
            app.row(
                "SELECT COUNT(*) FROM cdc.change_tables WHERE sys.fn_cdc_get_min_lsn(capture_instance) = start_lsn"))
        .isEqualTo("1");
    assertThat(
            app.row(
                "SELECT COUNT(*) FROM cdc.captured_columns WHERE sys.fn_cdc_get_column_ordinal('item', column_name) = column_ordinal"))
        .isEqualTo("3");
  }

  @Test
  void timesMapToLsnsAndBack() throws Exception {
    byte[] earlier = app.maxLsn();
    Instant committed = Instant.now();
    Await.until("the clock has moved on", () -> Instant.now().isAfter(committed.plusMillis(5)));
    Timestamp between = Timestamp.from(Instant.now().minusMillis(3));
    byte[] later = app.run("DELETE FROM item").maxLsn();
    String map = "SELECT sys.fn_cdc_map_time_to_lsn(?, ?)";

    assertThat(app.bytes(map, "largest less than or equal", between))
        .isEqualTo(earlier)
        .isEqualTo(app.bytes(map, "largest less than", between));
    assertThat(app.bytes(map, "smallest greater than", between))
        .isEqualTo(later)
        .isEqualTo(app.bytes(map, "smallest greater than or equal", between));
    assertThat(app.row(map, "nearest", between)).isEqualTo("null");
    assertThat(
            app.row(
                "SELECT sys.fn_cdc_map_time_to_lsn('largest less than', '2001-01-01 00:00:00')"))
        .isEqualTo("null");
    assertThat(
            app.bytes(
                "SELECT sys.fn_cdc_map_time_to_lsn('largest less than or equal', tran_end_time) FROM cdc.lsn_time_mapping WHERE start_lsn = ?",
                (Object) later))
        .isEqualTo(later);
    assertThat(
            app.bytes(
                "SELECT sys.fn_cdc_map_time_to_lsn('largest less than', sys.fn_cdc_map_lsn_to_time(?))",
                (Object) later))
        .isEqualTo(earlier);
    assertThat(app.row("SELECT COUNT(*) FROM cdc.lsn_time_mapping WHERE tran_id = 0x00"))
        .isEqualTo("1");
  }

  @Test
  void lsnsHaveAMaximumAndAMinimum() throws SQLException {
    assertThat(app.bytes("SELECT MAX(__$start_lsn) FROM cdc.item_CT"))
        .isEqualTo(app.maxLsn())
        .isEqualTo(app.bytes("SELECT MAX(l) FROM (SELECT __$start_lsn AS l FROM cdc.item_CT) x"));
    assertThat(app.bytes("SELECT MIN(m.start_lsn) FROM cdc.lsn_time_mapping m"))
        .isEqualTo(app.bytes("SELECT sys.fn_cdc_get_min_lsn('item')"));
    assertThat(
            app.rows(
                "SELECT qty FROM cdc.item_CT c WHERE __$operation = 4 AND __$seqval = (SELECT MAX(__$seqval) FROM cdc.item_CT l WHERE l.id = c.id) ORDER BY id"))
        .containsExactly("11", "41");
  }

  @Test
  void historyJoinsWithItselfAndWithLiveTablesAndFeedsWrites() throws SQLException {
    assertThat(
            app.rows(
                "SELECT o.qty, n.qty, i.name FROM cdc.item_CT o JOIN cdc.item_CT n ON n.__$seqval = o.__$seqval AND n.__$operation = 4"
                    + " JOIN item i ON i.id = o.id JOIN cdc.lsn_time_mapping ON cdc.lsn_time_mapping.start_lsn = o.__$start_lsn WHERE o.__$operation = 3 AND o.qty <> n.qty ORDER BY 1"))
        .containsExactly("10 11 x", "40 41 d");
    assertThat(
            app.rows(
                "SELECT i.id FROM item i LEFT JOIN cdc.item_CT c ON c.id = i.id AND c.__$operation = 2 WHERE c.id IS NULL"))
        .containsExactly("1");
    app.run(
            "CREATE TABLE copy (id INT, qty INT)",
            "CREATE TABLE mark (lsn "
                + (on(Vendor.POSTGRESQL, Vendor.SQLITE) ? "{blob}" : "BINARY(10)")
                + ")")
        .track("copy");
    assertThat(
            app.update(
                "INSERT INTO copy SELECT id, qty FROM cdc.item_CT WHERE __$operation = ?", 1))
        .isEqualTo(3);
    app.run(
        "INSERT INTO mark VALUES (sys.fn_cdc_get_max_lsn())",
        "DELETE FROM copy WHERE id IN (SELECT id FROM cdc.item_CT WHERE qty > 45)");
    assertThat(
            app.rows(
                "SELECT id FROM cdc.fn_cdc_get_all_changes_copy((SELECT sys.fn_cdc_increment_lsn(lsn) FROM mark), sys.fn_cdc_get_max_lsn(), 'all')"))
        .containsExactly("5");
  }

  @Test
  void narrowingByKeyOrLsnNeverDropsARowThatMatches() throws SQLException {
    String type =
        on(Vendor.H2)
            ? "VARCHAR_IGNORECASE(9)"
            : on(Vendor.SQLITE) ? "TEXT COLLATE NOCASE" : "VARCHAR(9)";
    app.run("CREATE TABLE word (w " + type + " PRIMARY KEY, n INT)")
        .track("word")
        .run("INSERT INTO word VALUES ('Abc', 1), ('Äpfel', 2), ('7', 3)");
    for (String condition :
        List.of(
            "w = 'abc'",
            "w = 'Abc'",
            "'Äpfel' = w",
            "w = 'apfel'",
            "w = 'äpfel'",
            "w = 'Abc' OR n = 2",
            "NOT w = 'Abc'",
            "w = '7' AND n = 3",
            "w = 'Ab' || 'c'")) {
      assertThat(app.rows("SELECT w, n FROM cdc.word_CT WHERE " + condition))
          .as(condition)
          .containsExactlyInAnyOrderElementsOf(
              app.rows("SELECT w, n FROM word WHERE " + condition));
    }
    byte[] lsn = app.bytes("SELECT __$start_lsn FROM cdc.item_CT WHERE qty = 41");
    Map<String, String> counts =
        Map.of("<", "2", "<=", "4", "=", "2", ">", "8", ">=", "10", "<>", "10");
    for (String operator : counts.keySet()) {
      assertThat(
              app.row(
                  "SELECT COUNT(*) FROM cdc.item_CT WHERE __$start_lsn " + operator + " ?",
                  (Object) lsn))
          .as(operator)
          .isEqualTo(counts.get(operator));
    }
  }

  @Test
  void historyCanBeReadInAReadOnlyTransaction() throws SQLException {
    only(Vendor.POSTGRESQL, Vendor.MARIADB, Vendor.SQLITE);
    app.run(on(Vendor.SQLITE) ? "PRAGMA query_only = ON" : "START TRANSACTION READ ONLY");
    assertThat(
            app.rows(
                "SELECT __$operation, COUNT(*) FROM cdc.item_CT GROUP BY __$operation ORDER BY 1"))
        .containsExactly("1 3", "2 3", "3 3", "4 3");
  }

  @Test
  void aReadInsideATransactionSeesOthersCommitsButNotItsOwn() throws SQLException {
    app.manual().row("SELECT COUNT(*) FROM item");
    database.captured().run("DELETE FROM item WHERE id = 4");
    assertThat(app.row("SELECT COUNT(*) FROM cdc.item_CT")).isEqualTo("13");
    app.commit();
    app.run("DELETE FROM item");
    assertThat(app.row("SELECT COUNT(*) AS n FROM cdc.item_CT c")).isEqualTo("13");
  }

  @Test
  void theCatalogListsTheCdcSchemaAndHidesTheLog() throws SQLException {
    DatabaseMetaData meta = app.connection().getMetaData();
    assertThat(Client.read(meta.getSchemas()))
        .extracting(row -> row.get(0).toLowerCase(Locale.ROOT))
        .containsOnlyOnce("cdc");
    assertThat(Client.read(meta.getTables(null, "cdc", "%", null)))
        .extracting(row -> row.get(2))
        .contains("item_CT", "change_tables")
        .noneMatch(name -> name.matches("(?i)hindsight.*"));
    assertThat(
            Client.read(
                meta.getTables(
                    app.connection().getCatalog(),
                    null,
                    "%",
                    new String[] {"TABLE", "BASE TABLE"})))
        .extracting(row -> row.get(2))
        .noneMatch(name -> name.matches("(?i)hindsight.*|.*_CT"));
    List<List<String>> columns = Client.read(meta.getColumns(null, "cdc", "item_CT", "%"));
    assertThat(columns)
        .extracting(row -> row.get(3).toLowerCase(Locale.ROOT))
        .isEqualTo(labels("SELECT * FROM cdc.item_CT"));
    assertThat(columns.get(6).get(4)).isEqualTo("" + Types.VARCHAR);
  }
}
