package dev.hindsight;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.hindsight.capture.jdbc.Json;
import dev.hindsight.capture.log.Format2Log;
import dev.hindsight.capture.log.History;
import dev.hindsight.capture.log.LogStorage;
import dev.hindsight.capture.log.Rights;
import dev.hindsight.capture.log.SystemTable;
import dev.hindsight.capture.model.CaptureInstance;
import dev.hindsight.capture.model.SchemaEvolution;
import dev.hindsight.capture.model.SchemaVersion;
import dev.hindsight.capture.model.TableSchema;
import dev.hindsight.capture.session.Session;
import dev.hindsight.internal.jdbc.CapturingConnection;
import dev.hindsight.store.Change;
import dev.hindsight.store.Image;
import dev.hindsight.store.Layout;
import dev.hindsight.store.Scratch;
import dev.hindsight.store.codec.ChangeWriter;
import dev.hindsight.store.codec.Compression;
import dev.hindsight.testing.Client;
import dev.hindsight.testing.Connections;
import dev.hindsight.testing.TestDatabase;
import dev.hindsight.testing.Vendor;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.zip.CRC32C;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Converts a log of format 2 that is too large for a fixture, and so is written here. */
class Format2LogTest {
  private static final int TRANSACTIONS = 300;
  private static final int CHANGES_EACH = 700;

  /** No multiple of a transaction, so that most blocks end inside one. */
  private static final int CHANGES_PER_BLOCK = 10_007;

  private static final long FIRST_LSN = 1_700_000_000_000_000L;
  private static final int DISABLED_TABLE = 16;

  private final List<Change> written = new ArrayList<>();
  private TestDatabase database;
  private Client bare;
  private Session session;
  private CaptureInstance item;

  @BeforeEach
  void writeOldLog() throws Exception {
    assumeTrue(Vendor.SQLITE.isAvailable());
    database = Vendor.SQLITE.create();
    // While the job is stopped, the present log stays empty.
    Client app =
        database
            .captured()
            .run(
                "CREATE TABLE item (id INT PRIMARY KEY)",
                "EXEC sys.sp_cdc_enable_db",
                "EXEC sys.sp_cdc_add_job 'capture', 0")
            .track("item");
    session = app.connection().unwrap(CapturingConnection.class).session();
    item = session.engine().config().instance("item").orElseThrow();
    bare =
        database
            .bare()
            .run(
                "CREATE TABLE hindsight_head (first_block, block, lsn, state)",
                "CREATE TABLE hindsight_log (block, part, lsn, payload)");
    for (long lsn = FIRST_LSN; lsn < FIRST_LSN + TRANSACTIONS; lsn++) {
      for (int id = 1; id <= CHANGES_EACH; id++) {
        written.add(row(lsn, id, id == 5 ? DISABLED_TABLE : item.table(), id));
      }
      written.add(row(lsn, CHANGES_EACH, SystemTable.TRANSACTIONS.id(), ""));
    }
    int blocks = 0;
    for (int from = 0; from < written.size(); from += CHANGES_PER_BLOCK) {
      writeBlock(
          ++blocks, written.subList(from, Math.min(written.size(), from + CHANGES_PER_BLOCK)));
    }
    List<SchemaVersion> versions =
        List.of(
            SchemaEvolution.next(
                List.of(),
                new TableSchema(
                    0,
                    List.of(new TableSchema.Column("id", "INT", 0, false, false)),
                    List.of("id")),
                null,
                FIRST_LSN));
    bare.update(
        "INSERT INTO hindsight_head VALUES (1, ?, ?, ?)",
        blocks,
        FIRST_LSN + TRANSACTIONS - 1,
        Json.write(
            Map.of(
                "versions",
                Map.of(item.table(), versions, DISABLED_TABLE, versions),
                "starts",
                Map.of(item.id(), Map.of("lsn", FIRST_LSN, "floor", FIRST_LSN, "version", 0)),
                "floor",
                0)));
  }

  private static Change row(long lsn, int commandId, int table, Object value) {
    return new Change(
        lsn, commandId, commandId, new Layout(table, 0, List.of(0)), null, Image.ofText(value));
  }

  private void writeBlock(int number, List<Change> changes) throws Exception {
    ChangeWriter encoded = new ChangeWriter();
    changes.forEach(encoded::add);
    ByteBuffer deflated = Compression.deflate(encoded.slices(), new Scratch(database.folder()));
    ByteBuffer block =
        ByteBuffer.allocate(41 + deflated.remaining())
            .put((byte) 1)
            .position(33)
            .putInt(encoded.size())
            .put(deflated);
    CRC32C crc = new CRC32C();
    crc.update(block.array(), 0, block.position());
    byte[] bytes = block.putInt((int) crc.getValue()).array();
    for (int part = 0; part < 3; part++) {
      bare.update(
          "INSERT INTO hindsight_log VALUES (?, ?, ?, ?)",
          number,
          part,
          changes.get(changes.size() - 1).lsn(),
          Arrays.copyOfRange(bytes, bytes.length * part / 3, bytes.length * (part + 1) / 3));
    }
  }

  @AfterEach
  void drop() throws Exception {
    if (database != null) {
      database.close();
    }
  }

  private List<Change> converted(int table) throws Exception {
    try (History history =
        session
            .engine()
            .materializer()
            .read(bare.connection(), Rights.OWNER, session.engine().config())) {
      return history.view().scan(table, 0, Long.MAX_VALUE).toList();
    }
  }

  private List<Change> original(int table) {
    return written.stream().filter(change -> change.layout().table() == table).toList();
  }

  @Test
  void aConversionThatIsCutOffAgainAndAgainCopiesEachChangeOnce() throws Exception {
    int cuts = 0;
    for (boolean done = false; !done; ) {
      AtomicInteger left = new AtomicInteger(12 + 4 * cuts);
      try {
        Format2Log.convert(
            Connections.before(
                bare.connection(),
                "prepareStatement",
                () -> {
                  if (left.decrementAndGet() == 0) {
                    throw new SQLException("cut");
                  }
                  return null;
                }),
            new LogStorage(session.dialect(), new Scratch(database.folder())));
        done = true;
      } catch (SQLException cut) {
        assertThat(cut.getMessage()).isEqualTo("cut");
        cuts++;
      }
    }
    Format2Log.convert(
        bare.connection(), new LogStorage(session.dialect(), new Scratch(database.folder())));

    assertThat(cuts).isGreaterThan(2);
    assertThat(converted(item.table()).equals(original(item.table())))
        .as("the same changes")
        .isTrue();
    assertThat(converted(SystemTable.TRANSACTIONS.id()))
        .isEqualTo(original(SystemTable.TRANSACTIONS.id()));
    assertThat(converted(DISABLED_TABLE)).isEmpty();
    assertThat(converted(SystemTable.GAPS.id())).isEmpty();
  }

  @Test
  void damagedAndMissingBlocksBecomeGaps() throws Exception {
    bare.run(
        "DELETE FROM hindsight_log WHERE block = 3 AND part = 1 OR block = (SELECT block FROM hindsight_head)");

    Format2Log.convert(
        bare.connection(), new LogStorage(session.dialect(), new Scratch(database.folder())));

    assertThat(converted(SystemTable.GAPS.id()))
        .extracting(Change::lsn)
        .containsExactly(written.get(3 * CHANGES_PER_BLOCK).lsn(), FIRST_LSN + TRANSACTIONS - 1);
    assertThat(converted(item.table()).size())
        .isCloseTo(
            original(item.table()).size() - CHANGES_PER_BLOCK - written.size() % CHANGES_PER_BLOCK,
            within(100));
  }
}
