package dev.hindsight;

import static dev.hindsight.testing.Vendor.H2;
import static dev.hindsight.testing.Vendor.MARIADB;
import static dev.hindsight.testing.Vendor.POSTGRESQL;
import static dev.hindsight.testing.Vendor.SQLITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hindsight.testing.Client;
import dev.hindsight.testing.Contract;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import org.h2.tools.Server;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * What cannot be exact is refused, with the way out, and changes nothing. docs/limits.md lists
 * these.
 */
class RefusalsTest extends Contract {
  private void assertRefused(Client client, String sql, String wayOut) throws SQLException {
    SQLException refusal = client.fails(sql);
    assertThat(refusal.getSQLState()).isEqualTo("0A000");
    assertThat(refusal.getMessage()).contains(wayOut);
    assertThat(app.rows("SELECT qty FROM item ORDER BY id")).containsExactly("10", "20", "30");
    assertThat(app.changes("item")).isEmpty();
  }

  @BeforeEach
  void track() throws SQLException {
    items();
  }

  @Test
  void aTableThatCannotKeepThePromises() throws SQLException {
    only(POSTGRESQL, MARIADB, SQLITE);
    app.run(
        on(POSTGRESQL)
            ? "CREATE UNLOGGED TABLE t (a INT)"
            : on(MARIADB)
                ? "CREATE TABLE t (a INT) ENGINE = MyISAM"
                : "CREATE VIRTUAL TABLE t USING fts5(a)");
    assertRefused(
        app, "EXEC sys.sp_cdc_enable_table 'dbo', 't', @role_name = NULL", "Cannot track");
    assertThatThrownBy(() -> database.captured("cdc.tables=t"))
        .hasMessageContaining("Cannot track");
  }

  @Test
  void truncateThatWouldRemoveRowsUnseen() throws SQLException {
    only(POSTGRESQL);
    assertRefused(
        database.captured().run("BEGIN ISOLATION LEVEL REPEATABLE READ"),
        "TRUNCATE item",
        "Use DELETE");
  }

  @Test
  void truncateOfATableWithItsOwnDeleteTrigger() throws SQLException {
    only(MARIADB, H2);
    app.run(
        "CREATE TRIGGER own AFTER DELETE ON item FOR EACH ROW "
            + (on(H2) ? "CALL 'dev.hindsight.JavaRoutines$Total'" : "SET @gone = 1"));
    assertRefused(app, "TRUNCATE TABLE item", "Use DELETE");
  }

  @Test
  void truncateOutOfSight() throws SQLException {
    only(MARIADB);
    app.run("CREATE PROCEDURE wipe() TRUNCATE TABLE `item`", "CREATE PROCEDURE tidy() CALL wipe()");
    for (String sql :
        List.of(
            "CALL tidy()",
            "EXECUTE IMMEDIATE 'TRUNCATE item'",
            "PREPARE p FROM 'truncate table item'",
            "BEGIN NOT ATOMIC TRUNCATE item; END")) {
      assertRefused(app, sql, "Use DELETE");
    }
  }

  @Test
  void truncateThatNoTextShowsBecomesAGap() throws SQLException {
    only(MARIADB, H2);
    app.run("EXECUTE IMMEDIATE CONCAT('TRUN', 'CATE TABLE item')");
    assertThat(app.rows("SELECT reason FROM cdc.gaps"))
        .singleElement()
        .asString()
        .contains("TRUNCATE");
  }

  @Test
  void aFunctionOrScriptThatCommits() throws Exception {
    only(H2);
    app.run("CREATE ALIAS sneak FOR 'dev.hindsight.JavaRoutines.takeAndCommit'");
    assertRefused(app, "CALL sneak(1)", "Send those statements");
    assertRefused(app, "EXECUTE IMMEDIATE 'TRUNCATE TABLE item'", "Use DELETE");
    assertRefused(app, "PREPARE wipe AS TRUNCATE TABLE item", "Use DELETE");
    Path script =
        Files.writeString(
            database.folder().resolve("script.sql"), "DELETE FROM item WHERE id = 1; COMMIT;");
    assertRefused(app, "RUNSCRIPT FROM '" + script + "'", "Send those statements");
  }

  @Test
  void writesToAnH2Server() throws SQLException {
    only(H2);
    Server server = Server.createTcpServer("-tcpPort", "0", "-tcpDaemon").start();
    try {
      Client remote =
          database.connect(
              database
                  .url()
                  .replace(
                      "jdbc:cdc:h2:", "jdbc:cdc:h2:tcp://127.0.0.1:" + server.getPort() + "/"));
      assertRefused(remote, "DELETE FROM item", "embedded");
      app.run("DELETE FROM item WHERE id = 1");
      assertThat(remote.changes("item")).containsExactly("1 1 a 10");
      remote.close();
    } finally {
      server.stop();
    }
  }

  @Test
  void writesToAnAttachedDatabase() throws SQLException {
    only(SQLITE);
    Client other =
        database
            .connect("jdbc:cdc:sqlite::memory:")
            .run("ATTACH '" + database.folder().resolve(database.name() + ".db") + "' AS far");
    assertRefused(other, "DELETE FROM far.item", "main database");
    assertThat(other.row("SELECT COUNT(*) FROM far.item")).isEqualTo("3");
    other.run("DETACH far");
  }

  @Test
  void writesToCdcObjects() throws SQLException {
    for (String sql :
        List.of(
            "DELETE FROM cdc.item_CT",
            "UPDATE cdc.change_tables SET role_name = 'x'",
            "INSERT INTO cdc.transactions (note) VALUES ('x')",
            "DROP TABLE cdc.item_CT",
            "TRUNCATE TABLE cdc.item_CT")) {
      assertRefused(app, sql, "read-only");
    }
    assertRefused(app, "CREATE VIEW v AS SELECT * FROM cdc.item_CT", "only in the driver");
  }
}
