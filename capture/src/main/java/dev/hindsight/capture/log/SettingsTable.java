package dev.hindsight.capture.log;

import static java.util.Objects.requireNonNull;

import dev.hindsight.capture.jdbc.Errors;
import dev.hindsight.capture.jdbc.Jdbc;
import dev.hindsight.capture.jdbc.Json;
import dev.hindsight.capture.model.CaptureInstance;
import dev.hindsight.capture.model.Config;
import dev.hindsight.capture.model.DatabaseSettings;
import dev.hindsight.capture.model.TrackedTable;
import dev.hindsight.capture.spi.Dialect;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads and writes the {@link Config}. The table {@code config} has one row for the database, and
 * {@code tracked} one for each tracked table, so that connections which manage different tables do
 * not meet. Each row has a random stamp that changes with it, and only rows with a new stamp are
 * fetched. Thread-safe.
 */
public final class SettingsTable {
  /** The version of the log's tables and of all that is in them. */
  public static final int FORMAT = 3;

  /** Small enough that the stamps of a million tables can be summed. */
  private static final long STAMP_LIMIT = 1L << 42;

  /** How far an upgrade from format 2 has come. */
  public enum UpgradeStage {
    NOT_BEGUN,
    CONVERTING_LOG,
    REPLACING_TRIGGERS,
    DONE
  }

  private record Header(DatabaseSettings settings, UpgradeStage upgrade) {}

  private record Entry(TrackedTable table, List<CaptureInstance> instances) {}

  private record Stamped<T>(long stamp, T row) {}

  /** The rows as they were last seen, and the settings that they make. */
  private record Rows(
      Stamped<Header> header, Map<Integer, Stamped<Entry>> entries, long stampSum, Config config) {
    static Rows of(Stamped<Header> header, Map<Integer, Stamped<Entry>> entries) {
      List<Entry> all = entries.values().stream().map(Stamped::row).toList();
      return new Rows(
          header,
          entries,
          entries.values().stream().mapToLong(Stamped::stamp).sum(),
          new Config(
              header.row().settings(),
              all.stream().map(Entry::table).toList(),
              all.stream().flatMap(entry -> entry.instances().stream()).toList()));
    }
  }

  private record Summary(int format, long stamp, @Nullable String document, long stampSum) {}

  private final Dialect dialect;
  private final String config;
  private final String tracked;
  private volatile Rows lastSeen =
      Rows.of(
          new Stamped<>(0, new Header(Config.initial().settings(), UpgradeStage.DONE)), Map.of());

  SettingsTable(Dialect dialect) {
    this.dialect = dialect;
    this.config = dialect.log().table("config");
    this.tracked = dialect.log().table("tracked");
  }

  /** Creates what is missing of the two tables. */
  void install(Connection connection) throws SQLException {
    dialect
        .log()
        .createTable(
            connection,
            "tracked",
            "id INT PRIMARY KEY, stamp BIGINT NOT NULL, document LONG_TEXT NOT NULL");
    dialect
        .log()
        .createTable(
            connection,
            "config",
            "id INT PRIMARY KEY, format INT NOT NULL, stamp BIGINT NOT NULL, document LONG_TEXT NOT NULL");
    dialect.access().grant(connection, "SELECT", "tracked", null);
    dialect.access().grant(connection, "SELECT", "config", null);
    if (Jdbc.number(connection, "SELECT COUNT(*) FROM " + config) == 0) {
      Jdbc.update(
          connection,
          "INSERT INTO " + config + " VALUES (1, ?, ?, ?)",
          FORMAT,
          newStamp(),
          Json.write(new Header(Config.initial().settings(), UpgradeStage.DONE)));
    }
  }

  /**
   * The settings; null if the database is not enabled.
   *
   * @throws OutdatedFormatException until an upgrade from format 2 is complete
   */
  public @Nullable Config read(Connection connection) throws SQLException {
    Rows rows = rowsIfEnabled(connection);
    if (rows != null && rows.header().row().upgrade() != UpgradeStage.DONE) {
      throw new OutdatedFormatException();
    }
    return rows == null ? null : rows.config();
  }

  /** As {@link #read}, also in the midst of an upgrade. */
  public @Nullable Config readUnchecked(Connection connection) throws SQLException {
    Rows rows = rowsIfEnabled(connection);
    return rows == null ? null : rows.config();
  }

  /** As {@link #readUnchecked}, where the tables are known to exist. */
  @Nullable Config readExisting(Connection connection) throws SQLException {
    Rows rows = rows(connection);
    return rows == null ? null : rows.config();
  }

  private @Nullable Rows rowsIfEnabled(Connection connection) throws SQLException {
    Set<String> existing = dialect.log().existing(connection);
    if (existing.contains("config") && !existing.contains("tracked")) {
      checkFormat((int) Jdbc.number(connection, "SELECT format FROM " + config));
    }
    return existing.contains("config") && existing.contains("tracked") ? rows(connection) : null;
  }

  private @Nullable Rows rows(Connection connection) throws SQLException {
    Rows known = lastSeen;
    Summary now =
        Jdbc.first(
                connection,
                "SELECT format, stamp, CASE WHEN stamp <> ? THEN document END, (SELECT SUM(t.stamp) FROM "
                    + tracked
                    + " t) FROM "
                    + config,
                row -> new Summary(row.getInt(1), row.getLong(2), row.getString(3), row.getLong(4)),
                known.header().stamp())
            .orElse(null);
    if (now == null) {
      return null;
    }
    checkFormat(now.format());
    String document = now.document();
    if (document == null && now.stampSum() == known.stampSum()) {
      return known;
    }
    Rows rows =
        Rows.of(
            document == null
                ? known.header()
                : new Stamped<>(now.stamp(), Json.read(document, Header.class)),
            now.stampSum() == known.stampSum()
                ? known.entries()
                : entries(connection, known.entries()));
    lastSeen = rows;
    return rows;
  }

  private static void checkFormat(int format) throws SQLException {
    if (format == 2) {
      throw new OutdatedFormatException();
    } else if (format != FORMAT && format != 0) {
      throw Errors.refusal(
          "This database's history has format "
              + format
              + ", and this Hindsight knows formats 2 and "
              + FORMAT
              + ". Use the Hindsight that wrote it, or a later one.");
    }
  }

  /**
   * The rows of {@code tracked}. The limit overrides one that the session may have for all queries.
   */
  private Map<Integer, Stamped<Entry>> entries(
      Connection connection, Map<Integer, Stamped<Entry>> known) throws SQLException {
    String all = dialect.log().limit(Integer.MAX_VALUE);
    Map<Integer, Stamped<Entry>> entries = new HashMap<>();
    StringJoiner changed = new StringJoiner(", ");
    for (Stamped<Integer> id :
        Jdbc.query(
            connection,
            "SELECT stamp, id FROM " + tracked + all,
            row -> new Stamped<>(row.getLong(1), row.getInt(2)))) {
      Stamped<Entry> old = known.get(id.row());
      if (old != null && old.stamp() == id.stamp()) {
        entries.put(id.row(), old);
      } else {
        changed.add(id.row().toString());
      }
    }
    if (changed.length() > 0) {
      Jdbc.query(
              connection,
              "SELECT stamp, document FROM " + tracked + " WHERE id IN (" + changed + ")" + all,
              row -> new Stamped<>(row.getLong(1), Json.read(row.getString(2), Entry.class)))
          .forEach(entry -> entries.put(entry.row().table().id(), entry));
    }
    return entries;
  }

  /**
   * Writes the rows in which two versions of the settings differ, and returns all settings as they
   * then are. It fails if somebody else has changed one of those rows in between.
   */
  public Config write(Connection connection, Config before, Config after) throws SQLException {
    Rows stored = requireNonNull(rows(connection));
    Stamped<Header> header = stored.header();
    // Two first tables both bring the jobs, and need not fail each other for that.
    if (!after.settings().equals(before.settings())
        && !after.settings().equals(header.row().settings())) {
      checkUnchanged(header.row().settings().equals(before.settings()));
      header =
          replace(
              connection, config, 1, header, new Header(after.settings(), header.row().upgrade()));
    }
    Map<Integer, Stamped<Entry>> entries = new HashMap<>(stored.entries());
    for (int id :
        Stream.concat(before.tables().stream(), after.tables().stream())
            .map(TrackedTable::id)
            .distinct()
            .toList()) {
      Entry wanted = entry(after, id);
      if (Objects.equals(wanted, entry(before, id))) {
        continue;
      }
      Stamped<Entry> old = entries.remove(id);
      checkUnchanged(Objects.equals(old == null ? null : old.row(), entry(before, id)));
      if (wanted == null) {
        Jdbc.update(connection, "DELETE FROM " + tracked + " WHERE id = ?", id);
      } else {
        entries.put(
            id,
            old == null
                ? insert(connection, wanted)
                : replace(connection, tracked, id, old, wanted));
      }
    }
    Rows written = Rows.of(header, entries);
    lastSeen = written;
    return written.config();
  }

  private static @Nullable Entry entry(Config settings, int id) {
    return settings.table(id).map(table -> new Entry(table, settings.instancesOf(id))).orElse(null);
  }

  private Stamped<Entry> insert(Connection connection, Entry entry) throws SQLException {
    Stamped<Entry> stamped = new Stamped<>(newStamp(), entry);
    Jdbc.update(
        connection,
        "INSERT INTO " + tracked + " VALUES (?, ?, ?)",
        entry.table().id(),
        stamped.stamp(),
        Json.write(entry));
    return stamped;
  }

  private static <T> Stamped<T> replace(
      Connection connection, String table, int id, Stamped<T> old, T row) throws SQLException {
    Stamped<T> stamped = new Stamped<>(newStamp(), row);
    checkUnchanged(
        Jdbc.update(
                connection,
                "UPDATE " + table + " SET stamp = ?, document = ? WHERE id = ? AND stamp = ?",
                stamped.stamp(),
                Json.write(row),
                id,
                old.stamp())
            == 1);
    return stamped;
  }

  private static void checkUnchanged(boolean unchanged) throws SQLException {
    if (!unchanged) {
      throw new SQLException(
          "Another connection changed the same capture settings at the same time. Try again.",
          "40001");
    }
  }

  private static long newStamp() {
    return ThreadLocalRandom.current().nextLong(1, STAMP_LIMIT);
  }

  public UpgradeStage upgradeStage(Connection connection) throws SQLException {
    return Jdbc.number(connection, "SELECT format FROM " + config) == 2
        ? UpgradeStage.NOT_BEGUN
        : requireNonNull(rows(connection)).header().row().upgrade();
  }

  /** Puts these settings in the place of format 2's. The row that says so is written last. */
  public void beginUpgrade(Connection connection, Config converted) throws SQLException {
    Jdbc.update(connection, "DELETE FROM " + tracked + " WHERE id > 0");
    for (TrackedTable table : converted.tables()) {
      insert(connection, requireNonNull(entry(converted, table.id())));
    }
    Jdbc.update(
        connection,
        "UPDATE " + config + " SET format = ?, stamp = ?, document = ? WHERE id = 1",
        FORMAT,
        newStamp(),
        Json.write(new Header(converted.settings(), UpgradeStage.CONVERTING_LOG)));
  }

  public void advanceUpgrade(Connection connection, UpgradeStage stage) throws SQLException {
    Stamped<Header> header = requireNonNull(rows(connection)).header();
    replace(connection, config, 1, header, new Header(header.row().settings(), stage));
  }
}
