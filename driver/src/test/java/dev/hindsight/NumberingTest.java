package dev.hindsight;

import static dev.hindsight.testing.Vendor.H2;
import static dev.hindsight.testing.Vendor.SQLITE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.hindsight.capture.log.Diagnostics;
import dev.hindsight.capture.log.LogStorage;
import dev.hindsight.capture.log.Materializer;
import dev.hindsight.capture.log.Retention;
import dev.hindsight.capture.log.Sequencer;
import dev.hindsight.capture.outbox.Chunk;
import dev.hindsight.capture.outbox.CommittedChunks;
import dev.hindsight.capture.session.Session;
import dev.hindsight.capture.spi.Outbox;
import dev.hindsight.capture.spi.TransactionSink;
import dev.hindsight.internal.jdbc.CapturingConnection;
import dev.hindsight.store.Lsn;
import dev.hindsight.store.Scratch;
import dev.hindsight.testing.Client;
import dev.hindsight.testing.Connections;
import dev.hindsight.testing.Contract;
import dev.hindsight.testing.Traces;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Timestamp;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Numbers transactions that no outbox would give, and with clocks that no machine here has. */
class NumberingTest extends Contract {
  private Session session;
  private Client bare;
  private int item;

  private interface Entries {
    void writeTo(TransactionSink sink) throws SQLException;
  }

  /** An outbox that holds one transaction. */
  private record OneTransaction(long micros, Entries entries) implements Outbox {
    @Override
    public boolean isEmpty(Connection connection) {
      return false;
    }

    @Override
    public boolean drain(
        Connection connection, Map<Long, CommittedChunks> published, TransactionSink sink)
        throws SQLException {
      sink.begin(new TransactionSink.Commit(1, micros, micros, null, false));
      entries.writeTo(sink);
      sink.end();
      return false;
    }

    @Override
    public long append(Connection connection, long transaction, Chunk chunk) {
      throw new AssertionError("Numbering does not append");
    }

    @Override
    public void admit(Connection connection, String user, boolean admitted) {
      throw new AssertionError("Numbering does not grant");
    }
  }

  @BeforeEach
  void oneChange() throws SQLException {
    items();
    app.run("UPDATE item SET qty = 11 WHERE id = 1").maxLsn();
    session = app.connection().unwrap(CapturingConnection.class).session();
    bare = database.bare();
    item = session.engine().config().instance("item").orElseThrow().table();
  }

  /** The log as a process sees it whose clock is so far ahead. */
  private LogStorage process(Duration ahead) {
    return new LogStorage(
        session.dialect(), new Scratch(database.folder()), Clock.offset(Clock.systemUTC(), ahead));
  }

  private void number(LogStorage storage, Entries entries) throws Exception {
    Materializer store = new Materializer(storage, database.folder().resolve("other"));
    try {
      new Sequencer(storage, store, new Diagnostics("test"))
          .number(bare.connection(), new OneTransaction(storage.now(bare.connection()), entries));
    } finally {
      store.close();
    }
  }

  @Test
  void aProcessWithAFastClockErasesNothingAndLaterCommitsKeepTheirTimes() throws Exception {
    only(H2, SQLITE);
    LogStorage fast = process(Duration.ofDays(365));
    Retention retention = new Retention(fast);
    retention.removeSome(bare.connection(), true);
    retention.removeSome(bare.connection(), true);
    number(fast, sink -> sink.ddl(item, null, "COMMENT from the future", Map.of()));
    assertThat(app.changes("item")).hasSize(2);
    assertThat(
            app.rows(
                "SELECT qty FROM item FOR SYSTEM_TIME AS OF ? WHERE id = 1",
                Timestamp.from(Instant.now())))
        .containsExactly("11");

    byte[] ahead = app.maxLsn();
    Instant before = Instant.now().minusSeconds(1);
    byte[] lsn = app.run("UPDATE item SET qty = 12 WHERE id = 1").maxLsn();

    assertThat(Lsn.fromBytes(lsn)).isGreaterThan(Lsn.fromBytes(ahead));
    assertThat(
            app.rows(
                "SELECT 1 FROM cdc.transactions WHERE start_lsn = ? AND commit_time < ?",
                lsn,
                Timestamp.from(before.plus(Duration.ofDays(2)))))
        .hasSize(1);
    assertThat(
            Lsn.time(
                fast.readHead(bare.connection(), false).state().clock().micros(Lsn.fromBytes(lsn))))
        .isBetween(before, Instant.now());
    assertThat(
            app.rows(
                "SELECT qty FROM item FOR SYSTEM_TIME AS OF ? WHERE id = 1",
                Timestamp.from(Instant.now().plusSeconds(1))))
        .containsExactly("12");
    assertThat(app.row("EXEC sys.sp_cdc_verify")).startsWith("verified");
  }

  @Test
  void aClockThatStaysAheadForADayIsBelievedAndItsExpiryBecomesAnEvent() throws Exception {
    only(H2, SQLITE);
    for (int days : new int[] {365, 366, 367, 368}) {
      new Retention(process(Duration.ofDays(days).plusMinutes(days - 365)))
          .removeSome(bare.connection(), true);
    }

    assertThat(app.changes("item")).isEmpty();
    assertThat(bare.rows("SELECT unreported_lsn FROM " + Traces.table(vendor, "log_tables")))
        .containsExactly("0");
    assertThat(app.rows("SELECT capture_instance, detail FROM cdc.events WHERE event = 'expire'"))
        .containsExactly("item 1 changes");
  }

  @Test
  void changesWaitWhileARestoreHasNotReachedTheSettings() throws Exception {
    String tracked = Traces.table(vendor, "tracked");
    bare.run("CREATE TABLE saved AS SELECT * FROM " + tracked, "DELETE FROM " + tracked);
    bare.run("UPDATE item SET qty = 12 WHERE id = 1");

    assertThatThrownBy(() -> session.engine().sequencer().number(bare.connection(), Map.of()))
        .hasMessageContaining("middle of a restore");

    bare.run("INSERT INTO " + tracked + " SELECT * FROM saved");
    Client restored = database.captured();
    assertThat(restored.changes("item")).hasSize(4);
    assertThat(restored.rows("SELECT reason FROM cdc.gaps")).isEmpty();
  }

  @Test
  void aRoundTakesTheSameStatementsHoweverManyTablesItTouches() throws Exception {
    assumeTrue(on(SQLITE), "one database is enough");
    for (int i = 0; i < 20; i++) {
      app.run("CREATE TABLE t" + i + " (id INT)").track("t" + i);
    }
    app.maxLsn();
    LogStorage storage = process(Duration.ZERO);
    number(storage, sink -> sink.gap(item, "to read the settings once"));
    AtomicInteger statements = new AtomicInteger();
    bare =
        new Client(
            Connections.before(bare.connection(), "prepareStatement", statements::incrementAndGet),
            vendor);

    number(storage, sink -> sink.gap(item, "one table"));
    int forOne = statements.getAndSet(0);
    number(storage, sink -> sink.gap(0, "all tables"));

    assertThat(statements).hasValue(forOne).hasValueLessThanOrEqualTo(8);
    assertThat(app.row("SELECT COUNT(*) FROM cdc.gaps WHERE reason = 'all tables'"))
        .isEqualTo("21");
  }

  @Test
  void anUnreadableRowIsKeptUntilItsTableHasSomethingErased() throws Exception {
    number(
        process(Duration.ZERO),
        sink ->
            sink.unreadable(
                0,
                List.of(ByteBuffer.wrap("nonsense".repeat(100_000).getBytes(UTF_8))),
                new IOException()));
    assertThat(app.row("SELECT capture_instance, reason FROM cdc.gaps"))
        .isEqualTo("item An outbox row could not be read");
    assertThat(Traces.log(bare)).contains("nonsense".repeat(100_000));

    app.run("EXEC sys.sp_cdc_erase 'item', '{\"id\":3}'");

    assertThat(Traces.log(bare)).doesNotContain("nonsense");
  }

  @Test
  void aRefilledStoreHasEachRowOnceAndInOrderWhateverTheTablesAndBlocks() throws Exception {
    List<String> tables = List.of("t0", "t1", "t2");
    for (String table : tables) {
      app.run("CREATE TABLE " + table + " (id INT PRIMARY KEY, body VARCHAR(4000))").track(table);
    }
    app.manual();
    Random random = new Random(Long.getLong("seed", 1));
    for (int id = 0; id < 600; id++) {
      app.update("INSERT INTO t" + random.nextInt(3) + " VALUES (?, ?)", id, "x".repeat(4000));
      if (id < 200 && random.nextInt(4) == 0) {
        app.commit();
      }
    }
    app.connection().setAutoCommit(true);
    List<String> queries =
        List.of(
            "SELECT * FROM cdc.transactions",
            "SELECT * FROM cdc.statements",
            "SELECT start_lsn, command_id, row_key FROM cdc.changes");
    List<List<String>> offered = new ArrayList<>();
    for (String query : queries) {
      offered.add(app.rows(query));
    }

    session.engine().materializer().delete();

    assertThat(offered.get(2)).hasSize(601);
    for (int i = 0; i < queries.size(); i++) {
      assertThat(app.rows(queries.get(i))).isEqualTo(offered.get(i)).doesNotHaveDuplicates();
    }
  }
}
