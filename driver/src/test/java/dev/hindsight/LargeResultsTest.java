package dev.hindsight;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.Client;
import dev.hindsight.testing.Contract;
import dev.hindsight.testing.Vendor;
import java.math.BigDecimal;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Queries over more history than fits in one page, or in one statement. */
class LargeResultsTest extends Contract {
  private static final int ROWS = 1 << 17;

  @Test
  void scansArePagedAndOtherQueriesStaged() throws SQLException {
    app.run("CREATE TABLE big (id INT PRIMARY KEY, pad VARCHAR(300))")
        .track("big")
        .run("INSERT INTO big VALUES (1, '" + "x".repeat(300) + "')");
    for (int rows = 1; rows < ROWS; rows *= 2) {
      app.update("INSERT INTO big SELECT id + ?, pad FROM big", rows);
    }
    app.run("DELETE FROM big WHERE id > 1000 AND id <= 2000");

    try (Statement statement = app.connection().createStatement()) {
      long sum = 0;
      try (ResultSet rows =
          statement.executeQuery(
              "SELECT id FROM cdc.big_CT WHERE __$operation = 2 ORDER BY __$start_lsn, __$seqval")) {
        for (int row = 1; rows.next(); row++) {
          assertThat(rows.getRow()).isEqualTo(row);
          sum += rows.getInt(1);
        }
      }
      assertThat(sum).isEqualTo((long) ROWS * (ROWS + 1) / 2);
      assertThat(
              Client.read(
                  statement.executeQuery("SELECT id FROM cdc.big_CT WHERE id % 2 = 0 LIMIT 700")))
          .hasSize(700);
      statement.setMaxRows(300);
      assertThat(Client.read(statement.executeQuery("SELECT id FROM cdc.big_CT"))).hasSize(300);
    }
    assertThat(
            app.rows(
                "SELECT __$operation, COUNT(*), MAX(LENGTH(pad)) FROM cdc.big_CT GROUP BY __$operation ORDER BY 1"))
        .containsExactly("1 1000 300", "2 " + ROWS + " 300");
    assertThat(
            app.row(
                "SELECT COUNT(*) FROM cdc.fn_cdc_get_net_changes_big(sys.fn_cdc_get_min_lsn('big'), sys.fn_cdc_get_max_lsn(), 'all')"))
        .isEqualTo("" + (ROWS - 1000));
    assertThat(
            app.row(
                "SELECT COUNT(*) FROM cdc.big_CT d JOIN cdc.big_CT i ON i.id = d.id WHERE d.__$operation = 1"))
        .isEqualTo("2000");
    assertThat(app.rows("SELECT __$operation FROM cdc.big_CT WHERE id = 1500"))
        .containsExactly("2", "1");

    try (Statement statement = app.connection().createStatement();
        ResultSet running = statement.executeQuery("SELECT id FROM cdc.big_CT")) {
      database
          .captured()
          .update("EXEC sys.sp_cdc_cleanup_change_table 'big', ?", (Object) app.maxLsn());
      assertThat(Client.read(running)).as("a scan that cleanup overtook").hasSize(ROWS + 1000);
    }
    assertThat(app.row("SELECT COUNT(*) FROM cdc.big_CT")).isEqualTo("1000");
  }

  /** Past its first page, a scan that filters nothing is answered without the host. */
  @Test
  void aScanGivesWhatTheHostWouldHave() throws SQLException {
    app.run(
            "CREATE TABLE mix (id INT PRIMARY KEY, s VARCHAR(400), d DECIMAL(8,2), b {blob}, due DATE, t "
                + (on(Vendor.MARIADB) ? "DATETIME(3)" : "TIMESTAMP")
                + ", f DOUBLE PRECISION)")
        .track("mix")
        .manual();
    for (int id = 0; id < 700; id++) {
      app.update(
          "INSERT INTO mix VALUES (?, ?, ?, ?, '2024-02-29', '2024-02-29 10:00:0"
              + id % 10
              + ".5', ?)",
          id,
          id % 7 == 0 ? null : "ü\"".repeat(id % 150),
          BigDecimal.valueOf(id * 10L, 2),
          new byte[] {0, (byte) id},
          id / 3.0);
    }
    app.run("UPDATE mix SET d = NULL WHERE id > 690").commit();
    assertScansAgree("*", "c.*", "t, id, c.s, id", "id, due");
    if (on(Vendor.POSTGRESQL, Vendor.MARIADB)) {
      String ids = "SELECT id FROM cdc.mix_CT";
      Client binary =
          database.captured(on(Vendor.MARIADB) ? "useServerPrepStmts=true" : "prepareThreshold=-1");
      assertThat(binary.rows(ids)).isEqualTo(app.rows(ids));
    }
    if (on(Vendor.POSTGRESQL, Vendor.MARIADB)) {
      app.run(
              on(Vendor.MARIADB)
                  ? "ALTER TABLE mix MODIFY due DATETIME, MODIFY d DECIMAL(9,3)"
                  : "ALTER TABLE mix ALTER due TYPE TIMESTAMP, ALTER d TYPE DECIMAL(9,3)")
          .commit();
      assertScansAgree("id, due", "d");
    }
  }

  private void assertScansAgree(String... selections) throws SQLException {
    for (String selection : selections) {
      String scan = "SELECT " + selection + " FROM cdc.mix_CT c";
      assertThat(app.table(scan)).as(scan).hasSize(718).isEqualTo(app.table(scan + " WHERE 1 = 1"));
    }
  }

  @Test
  void rowsOfMixedSizesComeInCommitOrder() throws SQLException {
    app.run(
            "CREATE TABLE memo (id INT PRIMARY KEY, body TEXT)",
            "CREATE TABLE copy (place " + vendor.sql("{serial}") + ", id INT, body TEXT)")
        .track("memo")
        .manual();
    List<String> expected = new ArrayList<>();
    for (int id = 1; id <= 300; id++) {
      int length = List.of(1, 3000, 9000, 200, 1).get(id % 5);
      app.update("INSERT INTO memo VALUES (?, ?)", id, "x".repeat(length));
      expected.add(id + " " + length);
    }
    app.commit();
    String all =
        "cdc.fn_cdc_get_all_changes_memo(sys.fn_cdc_get_min_lsn('memo'), sys.fn_cdc_get_max_lsn(), 'all')";

    app.run("INSERT INTO copy (id, body) SELECT id, body FROM " + all);

    assertThat(app.rows("SELECT id, LENGTH(body) FROM cdc.memo_CT")).isEqualTo(expected);
    assertThat(app.rows("SELECT id, LENGTH(body) FROM " + all)).isEqualTo(expected);
    assertThat(app.rows("SELECT id, LENGTH(body) FROM copy ORDER BY place")).isEqualTo(expected);
  }
}
