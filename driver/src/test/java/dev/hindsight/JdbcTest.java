package dev.hindsight;

import static dev.hindsight.testing.Vendor.H2;
import static dev.hindsight.testing.Vendor.MARIADB;
import static dev.hindsight.testing.Vendor.POSTGRESQL;
import static dev.hindsight.testing.Vendor.SQLITE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.mysql.cj.jdbc.MysqlXADataSource;
import com.zaxxer.hikari.HikariDataSource;
import dev.hindsight.testing.Client;
import dev.hindsight.testing.Contract;
import dev.hindsight.testing.Replay;
import dev.hindsight.testing.TestDatabase;
import java.io.ByteArrayInputStream;
import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Array;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import javax.sql.DataSource;
import javax.sql.XAConnection;
import javax.sql.XADataSource;
import javax.transaction.xa.XAResource;
import javax.transaction.xa.Xid;
import org.h2.jdbcx.JdbcDataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.mariadb.jdbc.MariaDbDataSource;
import org.postgresql.PGConnection;
import org.postgresql.xa.PGXADataSource;

/** The corners of JDBC: wrappers, vendor interfaces, streams, bulk loads and XA. */
class JdbcTest extends Contract {
  @Test
  void everythingLeadsBackToTheWrapper() throws SQLException {
    items();
    Connection connection = app.connection();
    assertThat(connection.unwrap(Connection.class)).isSameAs(connection);
    assertThat(connection.getMetaData().getConnection()).isSameAs(connection);
    assertThat(connection.getMetaData().getTables(null, null, "%", null).getStatement()).isNull();
    for (String sql : List.of("SELECT * FROM item", "SELECT * FROM cdc.item_CT")) {
      try (PreparedStatement statement = connection.prepareStatement(sql);
          ResultSet rows = statement.executeQuery()) {
        assertThat(statement.getConnection()).isSameAs(connection);
        assertThat(statement.unwrap(Statement.class)).isSameAs(statement);
        assertThat(rows.getStatement()).isSameAs(statement);
        assertThat(rows.unwrap(ResultSet.class)).isSameAs(rows);
      }
    }
    try (Statement statement = connection.createStatement()) {
      statement.executeUpdate(
          "INSERT INTO item VALUES (4, 'd', 4)", Statement.RETURN_GENERATED_KEYS);
      assertThat(statement.getGeneratedKeys().getStatement()).isSameAs(statement);
    }
  }

  @Test
  void anArrayLeadsNowhereAndCanBeBoundAgain() throws SQLException {
    only(POSTGRESQL, H2);
    try (Statement statement = app.connection().createStatement();
        ResultSet rows = statement.executeQuery("SELECT ARRAY[1, 2]")) {
      rows.next();
      assertThat(rows.getArray(1).getResultSet().getStatement()).isNull();
      assertThat(app.row("SELECT CARDINALITY(CAST(? AS INT ARRAY))", rows.getObject(1)))
          .isEqualTo("2");
    }
    Array made = app.connection().createArrayOf("integer", new Integer[] {1, 2, 3});
    assertThat(made.getResultSet().getStatement()).isNull();
    assertThat(app.row("SELECT CARDINALITY(CAST(? AS INT ARRAY))", made)).isEqualTo("3");
  }

  @Test
  void theVendorsOwnConnectionIsNoWayAround() throws SQLException {
    items();
    app.manual().run("UPDATE item SET qty = 1 WHERE id = 1");
    Client own =
        new Client(app.connection().unwrap(database.bare().connection().getClass()), vendor);
    own.run("UPDATE item SET qty = 2 WHERE id = 1");
    app.run("UPDATE item SET qty = 3 WHERE id = 1");
    own.commit();
    own.run("DELETE FROM item WHERE id = 1").commit();

    assertThat(app.rows("SELECT qty FROM cdc.item_CT WHERE __$operation <> 3"))
        .containsExactly("1", "2", "3", "3");
    assertThat(app.row("SELECT COUNT(DISTINCT __$start_lsn) FROM cdc.item_CT"))
        .isIn(on(SQLITE) ? List.of("1", "2") : List.of("2"));
  }

  @Test
  void bulkLoadsAreRecorded() throws Exception {
    only(POSTGRESQL, MARIADB, H2);
    items();
    Path file = Files.writeString(database.folder().resolve("items.csv"), "4,d,40\n5,e,50\n");
    if (on(POSTGRESQL)) {
      app.connection()
          .unwrap(PGConnection.class)
          .getCopyAPI()
          .copyIn("COPY item FROM STDIN (FORMAT csv)", new StringReader(Files.readString(file)));
    } else {
      (on(MARIADB) ? database.captured("allowLoadLocalInfile=true") : app)
          .run(
              on(MARIADB)
                  ? "LOAD DATA LOCAL INFILE '" + file + "' INTO TABLE item FIELDS TERMINATED BY ','"
                  : "INSERT INTO item SELECT * FROM CSVREAD('" + file + "', 'A,B,C')");
    }
    assertThat(app.changes("item")).containsExactly("2 4 d 40", "2 5 e 50");
  }

  @Test
  @Timeout(600)
  void aValueOf50MegabytesIsReadOnceAndComesBackWhole() throws SQLException {
    app.run("CREATE TABLE file (id INT PRIMARY KEY, n INT, content {blob})").track("file");
    byte[] content = new byte[50 << 20];
    new Random(1).nextBytes(content);
    try (PreparedStatement insert = app.prepare("INSERT INTO file VALUES (1, 0, ?)")) {
      insert.setBinaryStream(1, new ByteArrayInputStream(content), content.length);
      insert.executeUpdate();
    }
    app.run("UPDATE file SET n = 1");

    try (PreparedStatement query =
        app.prepare("SELECT content FROM cdc.file_CT WHERE __$operation = 4")) {
      query.setQueryTimeout(500);
      ResultSet rows = query.executeQuery();
      assertThat(rows.next()).isTrue();
      assertThat(Arrays.equals(rows.getBytes(1), content)).isTrue();
    }
  }

  @Test
  void aValueThatIsChangedAfterBindingGoesInAsTheVendorWouldSendIt() throws SQLException {
    app.run("CREATE TABLE t (id INT PRIMARY KEY, b {blob})").track("t");
    List<Client> clients = List.of(app, database.bare());
    for (Client client : clients) {
      byte[] value = {1};
      try (PreparedStatement insert =
          client.prepare("INSERT INTO t VALUES (?, ?)", clients.indexOf(client), value)) {
        value[0] = 2;
        insert.executeUpdate();
      }
    }
    assertThat(app.rows("SELECT b FROM t"))
        .containsOnly(app.row("SELECT b FROM cdc.t_CT WHERE id = 0"));
  }

  @Test
  void aWrappedPoolOfOneWritesAndReadsHistory() throws SQLException {
    items();
    database.closeConnections();
    try (HikariDataSource pool = new HikariDataSource()) {
      pool.setJdbcUrl(database.bareUrl());
      pool.setMaximumPoolSize(1);
      pool.setAutoCommit(false);
      DataSource captured = Hindsight.wrap(pool, Map.of("cdc.store", database.store().toString()));
      for (int id = 1; id <= 3; id++) {
        try (Client client = new Client(captured.getConnection(), vendor)) {
          client.update("DELETE FROM item WHERE id = ?", id);
          assertThat(client.changes("item")).hasSize(id - 1);
          client.commit();
        }
      }
      try (Client client = new Client(captured.getConnection(), vendor)) {
        assertThat(client.row("SELECT COUNT(DISTINCT __$start_lsn) FROM cdc.item_CT"))
            .isEqualTo("3");
      }
    }
  }

  private record Branch(int getFormatId, String name) implements Xid {
    @Override
    public byte[] getGlobalTransactionId() {
      return name.getBytes(UTF_8);
    }

    @Override
    public byte[] getBranchQualifier() {
      return new byte[] {1};
    }
  }

  @Test
  void anXaBranchIsRecordedWhenItCommits() throws Exception {
    only(POSTGRESQL, MARIADB, H2);
    items();
    XAConnection xa = Hindsight.wrapXa(xaSource(), Map.of()).getXAConnection();
    try {
      Client client = new Client(xa.getConnection(), vendor);
      XAResource resource = xa.getXAResource();
      for (int id = 1; id <= 3; id++) {
        Xid xid = new Branch(id, database.name() + id);
        resource.start(xid, XAResource.TMNOFLAGS);
        client.update("UPDATE item SET qty = 0 WHERE id = ?", id);
        client.update("DELETE FROM item WHERE id = ?", id);
        resource.end(xid, XAResource.TMSUCCESS);
        if (id < 3) {
          resource.prepare(xid);
        }
        assertThat(app.changes("item")).hasSize(id == 1 ? 0 : 3);
        if (id == 2) {
          resource.rollback(xid);
        } else {
          resource.commit(xid, id == 3);
        }
      }
    } finally {
      xa.close();
    }
    assertThat(app.changes("item"))
        .containsExactly("3 1 a 10", "4 1 a 0", "1 1 a 0", "3 3 c 30", "4 3 c 0", "1 3 c 0");
    assertThat(app.row("SELECT COUNT(DISTINCT __$start_lsn) FROM cdc.item_CT")).isEqualTo("2");
  }

  private XADataSource xaSource() throws SQLException {
    if (on(POSTGRESQL)) {
      PGXADataSource source = new PGXADataSource();
      source.setUrl(database.bareUrl());
      return source;
    }
    if (vendor.scheme().equals("mysql")) {
      MysqlXADataSource source = new MysqlXADataSource();
      source.setUrl(database.bareUrl());
      return source;
    }
    JdbcDataSource h2 = new JdbcDataSource();
    h2.setUrl(database.bareUrl());
    h2.setUser("sa");
    return on(H2) ? h2 : new MariaDbDataSource(database.bareUrl());
  }

  @Test
  void writersOfDifferentKeysNeverConflictAtSerializable() throws Exception {
    app.run(
            "CREATE TABLE t (id INT PRIMARY KEY, n INT)",
            "INSERT INTO t VALUES (0, 0), (1, 0), (2, 0), (3, 0)")
        .track("t");
    ExecutorService threads = Executors.newFixedThreadPool(4);
    List<Future<?>> done = new ArrayList<>();
    for (int thread = 0; thread < 4; thread++) {
      int key = thread;
      Client client = database.captured().manual();
      client.connection().setTransactionIsolation(Connection.TRANSACTION_SERIALIZABLE);
      // PostgreSQL would scan so small a table whole, and then conflict with or without capture.
      client.run(on(POSTGRESQL) ? "SET enable_seqscan = off" : "SELECT 1").commit();
      done.add(
          threads.submit(
              () -> {
                for (int i = 0; i < 40; i++) {
                  client.update("INSERT INTO t VALUES (?, 0)", 100 + key * 100 + i);
                  client.update("INSERT INTO t VALUES (? + ABS(SIGN(0)), 0)", 1000 + key * 100 + i);
                  client.commit();
                }
                return null;
              }));
    }
    threads.shutdown();
    for (Future<?> thread : done) {
      thread.get();
    }
    assertThat(app.row("SELECT COUNT(*), COUNT(DISTINCT __$start_lsn) FROM cdc.t_CT"))
        .isEqualTo("320 160");
  }

  @Test
  void aDeadlockTakesTheLosersChangesWithIt() throws Exception {
    only(POSTGRESQL, MARIADB, H2);
    items();
    Replay replay = new Replay(app, "item");
    CyclicBarrier bothHoldOne = new CyclicBarrier(2);
    ExecutorService threads = Executors.newFixedThreadPool(2);
    List<Future<Boolean>> won = new ArrayList<>();
    for (int id = 1; id <= 2; id++) {
      int own = id;
      Client client = database.captured().manual();
      won.add(
          threads.submit(
              () -> {
                client.update("UPDATE item SET qty = qty + 1 WHERE id = ?", own);
                bothHoldOne.await();
                try {
                  return client.update("UPDATE item SET qty = qty + 100 WHERE id = ?", 3 - own)
                      == 1;
                } catch (SQLException deadlock) {
                  return false;
                } finally {
                  client.commit();
                }
              }));
    }
    threads.shutdown();
    assertThat(List.of(won.get(0).get(), won.get(1).get())).containsExactlyInAnyOrder(true, false);
    assertThat(replay.check(app)).isEqualTo(4);
  }

  @Test
  void aTriggerThatKeepsATotalReadsNoMoreOfALargeTable() throws SQLException {
    only(POSTGRESQL, MARIADB);
    app.run(
        "CREATE TABLE total (id INT PRIMARY KEY, n INT)",
        "CREATE TABLE sale (id INT)",
        on(POSTGRESQL)
            ? "INSERT INTO total SELECT g, 0 FROM generate_series(1, 50000) g"
            : "INSERT INTO total WITH RECURSIVE s (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM s WHERE n < 99) SELECT a.n * 100 + b.n, 0 FROM s a, s b");
    app.run(
            on(MARIADB)
                ? new String[] {
                  "CREATE TRIGGER sold AFTER INSERT ON sale FOR EACH ROW UPDATE total SET n = n + 1 WHERE id = NEW.id"
                }
                : new String[] {
                  "CREATE FUNCTION sold() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN UPDATE total SET n = n + 1 WHERE id = NEW.id; RETURN NULL; END'",
                  "CREATE TRIGGER sold AFTER INSERT ON sale FOR EACH ROW EXECUTE FUNCTION sold()"
                })
        .track("total")
        .manual();
    String reads =
        on(POSTGRESQL)
            ? "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'total'"
            : vendor.isMySql()
                ? "SELECT COUNT_FETCH FROM performance_schema.table_io_waits_summary_by_table WHERE OBJECT_SCHEMA = DATABASE() AND OBJECT_NAME = 'total'"
                : "SELECT VARIABLE_VALUE FROM information_schema.SESSION_STATUS WHERE VARIABLE_NAME = 'ROWS_READ'";
    long before = Long.parseLong(app.row(reads));
    app.run("INSERT INTO sale VALUES (7)");
    assertThat(Long.parseLong(app.row(reads)) - before).isBetween(1L, 5L);
    app.commit();
    assertThat(app.changes("total")).containsExactly("3 7 0", "4 7 1");
  }

  @Test
  void aDatabaseCanBeChosenAsASchema() throws Exception {
    only(MARIADB);
    items();
    app.run("DELETE FROM item WHERE id = 1");
    try (TestDatabase other = vendor.create()) {
      String[] options = {"useCatalogTerm=Schema", "databaseTerm=SCHEMA"};
      assumeTrue(
          other.bare(options).connection().getSchema() != null, "The driver has no such option");
      Client moving = other.captured(options);
      moving.connection().setSchema(database.name());
      assertThat(moving.changes("item")).containsExactly("1 1 a 10");
    }
  }

  @Test
  void aConnectionCanMoveToAnotherDatabase() throws Exception {
    only(MARIADB);
    items();
    try (TestDatabase other = vendor.create()) {
      Client there = other.captured().run("CREATE TABLE item (id INT)").track("item");
      app.run(
          "USE " + other.name(),
          "INSERT INTO item VALUES (7)",
          "DELETE FROM " + database.name() + ".item WHERE id = 1");
      assertThat(app.changes("item")).containsExactly("2 7").isEqualTo(there.changes("item"));
      app.connection().setCatalog(database.name());
      assertThat(app.changes("item")).containsExactly("1 1 a 10");
    }
  }
}
