package dev.hindsight;

import static dev.hindsight.testing.Vendor.H2;
import static dev.hindsight.testing.Vendor.MARIADB;
import static dev.hindsight.testing.Vendor.POSTGRESQL;
import static dev.hindsight.testing.Vendor.SQLITE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.Client;
import dev.hindsight.testing.Contract;
import dev.hindsight.testing.Steps;
import dev.hindsight.testing.Vendor;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Schema changes lose nothing, and old rows stay readable. */
class SchemaChangesTest extends Contract {
  @BeforeEach
  void startWithHistory() throws SQLException {
    app.run("CREATE TABLE t (id INT PRIMARY KEY, a VARCHAR(10), n INT)")
        .track("t")
        .run("INSERT INTO t VALUES (1, 'abcdefgh', 70000)");
  }

  private List<String> ddl() throws SQLException {
    return app.rows(
        "SELECT required_column_update, ddl_command FROM cdc.ddl_history ORDER BY ddl_lsn");
  }

  /**
   * The triggers of MariaDB and SQLite name each column, and so have to be renewed before the next
   * write.
   */
  private void alterOutside(String change) throws Exception {
    // SQLite refuses to drop a column that a trigger names, unless Hindsight takes that off.
    (on(SQLITE) && change.startsWith("DROP") ? database.captured() : database.bare())
        .run("ALTER TABLE t " + change);
    if (on(MARIADB, SQLITE)) {
      awaitFollowed("t");
    }
  }

  @Test
  void creatingATableThatExistsIsNoSchemaChange() throws SQLException {
    app.run("CREATE TABLE IF NOT EXISTS t (id INT PRIMARY KEY)");

    assertThat(ddl()).isEmpty();
  }

  @Test
  void aWriteBeforeTheTriggersAreRenewedIsRecordedWholeOrLeavesAGap() throws Exception {
    database.bare().run("ALTER TABLE t ADD COLUMN b INT", "UPDATE t SET b = 5");
    awaitFollowed("t");

    if (app.rows("SELECT * FROM cdc.gaps").isEmpty()) {
      assertThat(app.changes("t")).endsWith("3 1 abcdefgh 70000 null", "4 1 abcdefgh 70000 5");
    } else {
      assertThat(vendor).isIn(MARIADB, SQLITE);
    }
  }

  private String retype(String column, String type) {
    return on(MARIADB)
        ? "ALTER TABLE t MODIFY " + column + " " + type
        : "ALTER TABLE t ALTER COLUMN " + column + " SET DATA TYPE " + type;
  }

  @Test
  void anAddedColumnIsNullInOlderRows() throws SQLException {
    app.run("ALTER TABLE t ADD COLUMN b INT DEFAULT 5", "UPDATE t SET n = 1");

    assertThat(app.changes("t"))
        .containsExactly("2 1 abcdefgh 70000 null", "3 1 abcdefgh 70000 5", "4 1 abcdefgh 1 5");
    assertThat(ddl()).containsExactly("0 ALTER TABLE t ADD COLUMN b INT DEFAULT 5");
    assertThat(app.rows("SELECT * FROM cdc.gaps")).isEmpty();
  }

  @Test
  void aDroppedColumnKeepsItsOldValuesAndItsOrdinal() throws SQLException {
    app.run(
        "ALTER TABLE t DROP COLUMN a",
        "UPDATE t SET n = 1",
        "ALTER TABLE t ADD COLUMN b INT",
        "UPDATE t SET b = 2");

    assertThat(app.changes("t"))
        .containsExactly(
            "2 1 abcdefgh 70000 null",
            "3 1 null 70000 null",
            "4 1 null 1 null",
            "3 1 null 1 null",
            "4 1 null 1 2");
    assertThat(app.rows("SELECT __$update_mask FROM cdc.t_CT WHERE __$operation = 4"))
        .containsExactly("04", "08");
  }

  @Test
  void aRenamedColumnKeepsItsHistoryEvenWhenNamesAreSwapped() throws SQLException {
    app.run(
        "ALTER TABLE t RENAME COLUMN n TO m",
        "ALTER TABLE t RENAME COLUMN a TO n",
        "INSERT INTO t VALUES (2, 'x', 2)");

    assertThat(app.rows("SELECT id, n, m FROM cdc.t_CT"))
        .containsExactly("1 abcdefgh 70000", "2 x 2");
    assertThat(ddl()).hasSize(2);
  }

  @Test
  void aColumnThatReplacesADroppedOneDoesNotTakeItsPast() throws SQLException {
    app.run(
        "ALTER TABLE t ADD COLUMN b VARCHAR(9)",
        "UPDATE t SET b = 'new'",
        "ALTER TABLE t DROP COLUMN a",
        "ALTER TABLE t RENAME COLUMN b TO a");

    assertThat(app.rows("SELECT a, a_dropped_2 FROM cdc.t_CT WHERE __$operation <> 3"))
        .containsExactly("null abcdefgh", "new abcdefgh");
  }

  @Test
  void narrowingAndWideningKeepEveryValue() throws SQLException {
    only(POSTGRESQL, MARIADB, H2);
    app.run(
        "UPDATE t SET a = 'ab', n = 1",
        retype("a", "VARCHAR(2)"),
        retype("n", "SMALLINT"),
        "INSERT INTO t VALUES (2, 'xy', 2)",
        retype("n", "DECIMAL(22, 2)"),
        "INSERT INTO t VALUES (3, 'z', 12345678901234567890.25)");

    assertThat(app.rows("SELECT a FROM cdc.t_CT"))
        .containsExactly("abcdefgh", "abcdefgh", "ab", "xy", "z");
    assertThat(new BigDecimal(app.row("SELECT SUM(n) FROM cdc.t_CT")))
        .isEqualByComparingTo("12345678901234707893.25");
    assertThat(ddl()).extracting(row -> row.charAt(0)).containsExactly('1', '1', '1');
  }

  @Test
  void aColumnOfTwoUnrelatedTypesIsText() throws SQLException {
    only(POSTGRESQL, MARIADB, H2);
    app.run(
        "UPDATE t SET a = '12'",
        retype("a", "INT" + (on(POSTGRESQL) ? " USING a::int" : "")),
        "UPDATE t SET a = a + 1");

    assertThat(app.rows("SELECT a FROM cdc.t_CT"))
        .containsExactly("abcdefgh", "abcdefgh", "12", "12", "13");
  }

  @Test
  void aValueStaysReadableWhenItsEnumLosesIt() throws SQLException {
    only(POSTGRESQL, MARIADB, H2);
    app.run(
        on(POSTGRESQL)
            ? "CREATE TYPE hue AS ENUM ('red', 'blue'); ALTER TABLE t ADD e hue"
            : "ALTER TABLE t ADD e ENUM('red', 'blue')",
        "UPDATE t SET e = 'red'",
        "UPDATE t SET e = 'blue'");
    app.run(
        on(POSTGRESQL)
            ? "ALTER TYPE hue RENAME VALUE 'red' TO 'green'"
            : retype("e", "ENUM('green', 'blue')"));

    assertThat(app.rows("SELECT e FROM cdc.t_CT WHERE __$operation = 4"))
        .containsExactly("red", "blue");
  }

  @Test
  void captureFollowsARenamedTable() throws SQLException {
    app.run("ALTER TABLE t RENAME TO u", "DELETE FROM u");

    assertThat(app.changes("t")).containsExactly("2 1 abcdefgh 70000", "1 1 abcdefgh 70000");
    assertThat(ddl()).containsExactly("0 ALTER TABLE t RENAME TO u");
    assertThat(app.rows("SELECT * FROM cdc.gaps")).isEmpty();
  }

  @Test
  void aRecreatedTableGoesOnAfterAGap() throws SQLException {
    app.run("DROP TABLE t");
    assertThat(app.changes("t")).containsExactly("2 1 abcdefgh 70000");
    app.run("CREATE TABLE t (id INT PRIMARY KEY, n INT, z INT)", "INSERT INTO t VALUES (1, 2, 3)");

    assertThat(app.changes("t")).containsExactly("2 1 abcdefgh 70000 null", "2 1 null 2 3");
    assertThat(ddl()).hasSize(2);
    assertThat(app.rows("SELECT reason FROM cdc.gaps"))
        .singleElement()
        .asString()
        .contains("Another table took this one's name");
  }

  @Test
  void copyAndRenameMigrationsGoOnWithTheName() throws SQLException {
    database
        .captured("cdc.tables=*")
        .manual()
        .run(
            "CREATE TABLE t_new (id INT PRIMARY KEY, n BIGINT, a VARCHAR(10))",
            "INSERT INTO t_new SELECT id, n, a FROM t",
            "DROP TABLE t",
            "ALTER TABLE t_new RENAME TO t",
            "UPDATE t SET n = 1")
        .commit();
    app.run(
        "ALTER TABLE t RENAME TO t_old",
        "CREATE TABLE t (id INT NOT NULL, n BIGINT, a VARCHAR(10), CONSTRAINT second_key PRIMARY KEY (id))",
        "INSERT INTO t SELECT * FROM t_old",
        "DROP TABLE t_old",
        "DELETE FROM t");

    assertThat(app.changes("t"))
        .containsExactly(
            "2 1 abcdefgh 70000",
            "3 1 abcdefgh 70000",
            "4 1 abcdefgh 1",
            "2 1 abcdefgh 1",
            "1 1 abcdefgh 1");
    assertThat(app.rows("SELECT capture_instance FROM cdc.gaps")).containsExactly("t", "t");
  }

  @Test
  void aSchemaChangeThatIsRolledBackLeavesNoTrace() throws SQLException {
    only(POSTGRESQL, SQLITE);
    app.manual()
        .run(
            "UPDATE t SET n = 1",
            "SAVEPOINT s",
            "ALTER TABLE t DROP COLUMN a",
            "UPDATE t SET n = 2",
            "ROLLBACK TO SAVEPOINT s",
            "UPDATE t SET a = 'b'")
        .commit();
    app.run("ALTER TABLE t RENAME TO u", "DELETE FROM u").connection().rollback();
    app.run("DELETE FROM t").commit();

    assertThat(app.changes("t"))
        .containsExactly(
            "2 1 abcdefgh 70000",
            "3 1 abcdefgh 70000",
            "4 1 abcdefgh 1",
            "3 1 abcdefgh 1",
            "4 1 b 1",
            "1 1 b 1");
    assertThat(ddl()).isEmpty();
  }

  @Test
  void writesOnBothSidesOfASchemaChangeShareItsTransaction() throws SQLException {
    only(POSTGRESQL, SQLITE);
    app.manual()
        .run(
            "UPDATE t SET n = 1 WHERE id IN (SELECT 1)",
            "ALTER TABLE t ADD b INT DEFAULT 3",
            "UPDATE t SET n = 2 WHERE id IN (SELECT 1)",
            "ALTER TABLE t RENAME a TO c",
            "UPDATE t SET c = 'c'")
        .commit();

    assertThat(app.rows("SELECT c, n, b FROM cdc.t_CT WHERE __$operation = 4"))
        .containsExactly("abcdefgh 1 null", "abcdefgh 2 3", "c 2 3");
    assertThat(ddl()).hasSize(2);
  }

  @Test
  void openStatementsFollowChangesMadeOutsideTheDriver() throws Exception {
    for (boolean manual : List.of(false, true)) {
      app.connection().setAutoCommit(!manual);
      try (PreparedStatement update = app.prepare("UPDATE t SET n = n + 1 WHERE id = ?", 1)) {
        for (int i = 0; i < 12; i++) {
          update.executeUpdate();
        }
        for (String change :
            List.of(
                "ADD COLUMN b INT DEFAULT 5",
                "RENAME COLUMN a TO z",
                "RENAME COLUMN z TO a",
                "DROP COLUMN b")) {
          if (manual) {
            app.commit();
          }
          alterOutside(change);
          assertThat(update.executeUpdate()).isEqualTo(1);
        }
      }
    }
    app.commit();

    assertThat(
            app.rows("SELECT n - 70000, a, b FROM cdc.t_CT WHERE __$operation = 4 AND n > 70027"))
        .containsExactly(
            "28 abcdefgh null",
            "29 abcdefgh 5",
            "30 abcdefgh 5",
            "31 abcdefgh 5",
            "32 abcdefgh null");
    assertThat(ddl())
        .hasSize(8)
        .allMatch(
            row ->
                row.contains("outside the driver")
                    || (on(SQLITE) && row.endsWith("DROP COLUMN b")));
    assertThat(app.rows("SELECT * FROM cdc.gaps")).isEmpty();
  }

  @Test
  void anOpenBatchFollowsAChangeMadeOutsideTheDriver() throws Exception {
    Steps steps = new Steps(app);
    String counts =
        app.countsInsertsOnlyWithoutTriggers() || !app.hasBatchCounts() ? "[-2, -2]" : "[1, 1]";
    assertThat(steps.perform("INSERT INTO t (id) VALUES (?) << 2 | 3")).isEqualTo(counts);
    alterOutside("ADD COLUMN b INT DEFAULT 5");
    assertThat(steps.perform("INSERT INTO t (id) VALUES (?) << 4 | 5")).isEqualTo(counts);

    assertThat(app.rows("SELECT id, b FROM cdc.t_CT WHERE id > 1"))
        .containsExactly("2 null", "3 null", "4 5", "5 5");
  }

  @Test
  void aTableRenamedOutsideTheDriverIsStillRecorded() throws SQLException {
    database.bare().run("ALTER TABLE t RENAME TO u", "INSERT INTO u VALUES (2, 'b', 2)");
    app.run("DELETE FROM u WHERE id = 1");

    assertThat(app.changes("t"))
        .containsExactly("2 1 abcdefgh 70000", "2 2 b 2", "1 1 abcdefgh 70000");
  }

  @Test
  void anOldSnapshotStillRecordsTheNewColumns() throws SQLException {
    only(POSTGRESQL);
    app.connection().setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
    app.manual().row("SELECT 1");
    database.bare().run("ALTER TABLE t DROP a, ADD b TEXT");
    app.run("INSERT INTO t VALUES (2, 2, 'x')", "INSERT INTO t SELECT 3, 3, ltrim('y')").commit();

    assertThat(app.changes("t"))
        .containsExactly("2 1 abcdefgh 70000 null", "2 2 null 2 x", "2 3 null 3 y");
  }

  @Test
  void theBareDriverIsUnharmedByItsOwnSchemaChanges() throws SQLException {
    Client outside = database.bare();
    outside.run(
        "ALTER TABLE t ADD COLUMN b INT",
        "ALTER TABLE t RENAME COLUMN a TO c",
        "INSERT INTO t (id) VALUES (2)",
        "UPDATE t SET n = 3",
        "ALTER TABLE t RENAME TO u",
        "DELETE FROM u WHERE id = 1");

    assertThat(outside.rows("SELECT id, n FROM u")).containsExactly("2 3");
  }

  @Test
  void triggersThatAreInPlaceAreLeftAlone() throws SQLException {
    only(Vendor.MARIADB);
    items();
    String created =
        "SELECT TRIGGER_NAME, CREATED FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = DATABASE() ORDER BY 1";
    List<String> before = app.rows(created);
    app.run("DO SLEEP(0.02)", "CREATE TABLE other (id INT)");
    assertThat(app.rows(created)).isNotEmpty().isEqualTo(before);
  }
}
