package dev.hindsight.capture.log;

import static java.util.Objects.requireNonNull;

import dev.hindsight.capture.catalog.Config;
import dev.hindsight.capture.catalog.State;
import dev.hindsight.capture.dialect.LogSql;
import dev.hindsight.capture.jdbc.Jdbc;
import dev.hindsight.capture.jdbc.Json;
import dev.hindsight.capture.sql.Fragment;
import dev.hindsight.store.LogPosition;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** Reads and writes the settings, the head and the blocks. Thread-safe. */
public final class LogTables {
  /** The version of the tables and of all that is in them. */
  public static final int FORMAT = 2;

  private static final int PARTS_PER_READ = 16;

  private final LogSql sql;
  // The documents last read, so that they are fetched and parsed only when they have changed.
  private volatile Stamped lastRead = new Stamped(0, null);
  private volatile @Nullable Head lastHead;

  public LogTables(LogSql sql) {
    this.sql = sql;
  }

  public LogSql sql() {
    return sql;
  }

  /** The settings; null if the database is not enabled. */
  public @Nullable Config readConfig(Connection connection) throws SQLException {
    return sql.existing(connection).contains("config") ? readExistingConfig(connection) : null;
  }

  private record Stamped(long stamp, @Nullable Config config) {}

  @Nullable Config readExistingConfig(Connection connection) throws SQLException {
    Stamped known = lastRead;
    Stamped read =
        Jdbc.first(
                connection,
                "SELECT format, stamp, CASE WHEN stamp <> ? THEN document END FROM "
                    + sql.table("config"),
                row -> {
                  if (row.getInt(1) != FORMAT) {
                    throw new SQLException(
                        "This database's history has format "
                            + row.getInt(1)
                            + ", and this Hindsight knows format "
                            + FORMAT
                            + (row.getInt(1) > FORMAT
                                ? ". Upgrade Hindsight."
                                : ". Run sys.sp_cdc_disable_db with the build that wrote it."),
                        "0A000");
                  }
                  String document = row.getString(3);
                  return document == null
                      ? known
                      : new Stamped(row.getLong(2), Json.read(document, Config.class));
                },
                known.stamp())
            .orElse(new Stamped(0, null));
    lastRead = read;
    return read.config();
  }

  /** Creates the tables that are missing, and their first rows. */
  public void install(Connection connection) throws SQLException {
    sql.install(connection);
    if (Jdbc.number(connection, "SELECT COUNT(*) FROM " + sql.table("head")) == 0) {
      Jdbc.update(
          connection,
          "INSERT INTO " + sql.table("head") + " VALUES (1, 0, 0, 0, 1, ?, ?)",
          stamp(),
          Json.write(State.EMPTY));
    }
    if (readExistingConfig(connection) == null) {
      Jdbc.update(
          connection,
          "INSERT INTO " + sql.table("config") + " VALUES (1, ?, 0, ?, ?)",
          FORMAT,
          stamp(),
          Json.write(Config.initial()));
    }
  }

  /** Saves the settings as their next version, unless somebody else has saved one first. */
  public Config writeConfig(Connection connection, Config changed) throws SQLException {
    Config next = changed.nextVersion();
    if (Jdbc.update(
            connection,
            "UPDATE "
                + sql.table("config")
                + " SET version = ?, stamp = ?, document = ? WHERE version = ?",
            next.version(),
            stamp(),
            Json.write(next),
            changed.version())
        != 1) {
      throw new SQLException(
          "Another connection changed the capture settings at the same time. Try again.", "40001");
    }
    return next;
  }

  private static long stamp() {
    return ThreadLocalRandom.current().nextLong(1, Long.MAX_VALUE);
  }

  public Head readHead(Connection connection, boolean lock) throws SQLException {
    Head known = lastHead;
    Head head =
        Jdbc.first(
                connection,
                "SELECT block, block_id, lsn, first_block, state_id, CASE WHEN state_id <> ? THEN state END FROM "
                    + sql.table("head")
                    + " WHERE id = 1"
                    + (lock ? sql.forUpdate() : ""),
                row -> {
                  String state = row.getString(6);
                  return new Head(
                      new LogPosition(row.getLong(1), row.getLong(2), row.getLong(3)),
                      row.getLong(4),
                      row.getLong(5),
                      state == null
                          ? requireNonNull(known).state()
                          : Json.read(state, State.class));
                },
                known == null ? 0 : known.stateId())
            .orElseThrow(
                () ->
                    new SQLException(
                        "The row in "
                            + sql.table("head")
                            + " has been deleted. Restore it from a backup.",
                        "XX001"));
    lastHead = head;
    return head;
  }

  /** The floor in the head that was read last. */
  public long lastKnownFloor() {
    Head head = lastHead;
    return head == null ? 0 : head.state().floor();
  }

  void writeHead(Connection connection, Head old, Head head) throws SQLException {
    Fragment update =
        Fragment.of("UPDATE " + sql.table("head") + " SET block = ")
            .value(head.position().block())
            .add(", block_id = ")
            .value(head.position().id())
            .add(", lsn = ")
            .value(head.position().lsn())
            .add(", first_block = ")
            .value(head.firstBlock());
    if (head.stateId() != old.stateId()) {
      update
          .add(", state_id = ")
          .value(head.stateId())
          .add(", state = ")
          .value(Json.write(head.state()));
    }
    update.add(" WHERE id = 1").update(connection);
  }

  /** Stores an encoded block whose last change has the given LSN. */
  void writeBlock(Connection connection, long block, byte[] bytes, long lastLsn)
      throws SQLException {
    int size = sql.pieceBytes();
    int parts = (bytes.length - 1) / size + 1;
    for (int part = 0; part < parts; part++) {
      Jdbc.update(
          connection,
          "INSERT INTO " + sql.table("log") + " VALUES (?, ?, ?, ?, ?)",
          block,
          part,
          parts,
          lastLsn,
          parts == 1
              ? bytes
              : Arrays.copyOfRange(bytes, part * size, Math.min(bytes.length, (part + 1) * size)));
    }
  }

  private record Part(long block, int parts, ByteBuffer bytes) {}

  /** Some blocks from this one on, still encoded; none if it is not there. */
  List<byte[]> readBlocks(Connection connection, long first, int atMost) throws SQLException {
    String select = "SELECT block, parts, payload FROM " + sql.table("log") + " WHERE ";
    Jdbc.Row<Part> reader =
        row -> new Part(row.getLong(1), row.getInt(2), ByteBuffer.wrap(row.getBytes(3)));
    List<byte[]> blocks = new ArrayList<>();
    for (Part part :
        Jdbc.query(
            connection,
            select
                + "block >= ? AND block < ? ORDER BY block, part LIMIT "
                + Math.max(atMost, PARTS_PER_READ),
            reader,
            first,
            first + atMost)) {
      if (part.block() != first + blocks.size() || (part.parts() > 1 && !blocks.isEmpty())) {
        break;
      }
      if (part.parts() > 1) {
        ByteArrayOutputStream whole = new ByteArrayOutputStream();
        Jdbc.query(connection, select + "block = ? ORDER BY part", reader, first)
            .forEach(piece -> whole.writeBytes(piece.bytes().array()));
        return whole.size() == 0 ? List.of() : List.of(whole.toByteArray());
      }
      blocks.add(part.bytes().array());
    }
    return blocks;
  }
}
