package dev.hindsight.capture.log;

import static java.util.Objects.requireNonNull;

import dev.hindsight.capture.jdbc.Jdbc;
import dev.hindsight.capture.spi.DatabaseLocation;
import dev.hindsight.capture.spi.Dialect;
import dev.hindsight.capture.spi.LogTables;
import dev.hindsight.store.Lsn;
import dev.hindsight.store.Scratch;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Clock;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicReference;

/**
 * The log's tables in one database: makes them, and is the way to read and to change them.
 * Thread-safe.
 */
public final class LogStorage {
  private static final Map<String, String> TABLES =
      Map.of(
          "log_head",
          "id INT NOT NULL, block BIGINT NOT NULL, block_id BIGINT NOT NULL, lsn BIGINT NOT NULL, last_lsn BIGINT NOT NULL, facts BIGINT NOT NULL, link VARCHAR(43) NOT NULL,"
              + " expiry BIGINT NOT NULL, trusted_time BIGINT NOT NULL, doubted_time BIGINT NOT NULL, PRIMARY KEY (id)",
          "log_tables",
          "table_id INT NOT NULL, block BIGINT NOT NULL, lsn BIGINT NOT NULL, link VARCHAR(43) NOT NULL, pinned_block BIGINT NOT NULL, oldest_lsn BIGINT NOT NULL, changes BIGINT NOT NULL, bytes BIGINT NOT NULL,"
              + " expired_block BIGINT NOT NULL, floor_lsn BIGINT NOT NULL, unreported_lsn BIGINT NOT NULL, unreported_time BIGINT NOT NULL, unreported_changes BIGINT NOT NULL, PRIMARY KEY (table_id)",
          "log_parts",
          "block BIGINT NOT NULL, table_id INT NOT NULL, piece INT NOT NULL, block_id BIGINT NOT NULL, previous_id BIGINT NOT NULL, previous_block BIGINT NOT NULL, previous_lsn BIGINT NOT NULL,"
              + " first_lsn BIGINT NOT NULL, last_lsn BIGINT NOT NULL, changes INT NOT NULL, raw_bytes INT NOT NULL, stored_bytes INT NOT NULL,"
              + " previous_link VARCHAR(43) NOT NULL, content VARCHAR(43) NOT NULL, payload LONG_BYTES NOT NULL, PRIMARY KEY (block, table_id, piece), UNIQUE (table_id, block, piece)",
          "log_facts",
          "fact BIGINT NOT NULL, kind VARCHAR(16) NOT NULL, table_id INT NOT NULL, link VARCHAR(43) NOT NULL, document LONG_TEXT NOT NULL, PRIMARY KEY (fact)",
          "unreadable",
          "lsn BIGINT NOT NULL, entry INT NOT NULL, piece INT NOT NULL, table_id INT NOT NULL, content LONG_BYTES NOT NULL, PRIMARY KEY (lsn, entry, piece)",
          "subscriptions",
          "name VARCHAR(128) NOT NULL, lsn BIGINT NOT NULL, holder VARCHAR(255), lease BIGINT, PRIMARY KEY (name)");

  private final Dialect dialect;
  private final Clock clock;
  private final SettingsTable settings;
  private final LogReader whole;
  private final LogReader granted;

  /** Work on the log under its lock. It may be begun several times. */
  interface Work<T> {
    T run(LogUpdate update) throws SQLException;
  }

  public LogStorage(Dialect dialect, Scratch scratch) {
    this(dialect, scratch, Clock.systemUTC());
  }

  /** The clock is the process's, which is also that of a database inside the process. */
  public LogStorage(Dialect dialect, Scratch scratch, Clock clock) {
    this.dialect = dialect;
    this.clock = clock;
    this.settings = new SettingsTable(dialect);
    this.whole = LogReader.ofTables(dialect, scratch);
    this.granted = LogReader.ofViews(dialect, scratch);
  }

  public Dialect dialect() {
    return dialect;
  }

  public LogTables sql() {
    return dialect.log();
  }

  public SettingsTable settings() {
    return settings;
  }

  /** Asks the database what the connection's user may do with the log. */
  public Rights rightsOf(Connection connection) throws SQLException {
    return new LogAccess(dialect, connection).rights();
  }

  /** Trusts the user with all history, so that its process can run the jobs. */
  public void grantLog(Connection connection, String user) throws SQLException {
    new LogAccess(dialect, connection).grantAll(user);
  }

  /** Creates the tables that are missing, and their first rows. */
  public void install(Connection connection) throws SQLException {
    sql().install(connection);
    for (Map.Entry<String, String> table : new TreeMap<>(TABLES).entrySet()) {
      sql().createTable(connection, table.getKey(), table.getValue());
    }
    if (Jdbc.number(connection, "SELECT COUNT(*) FROM " + whole.table("head")) == 0) {
      Jdbc.update(
          connection,
          "INSERT INTO " + whole.table("head") + " VALUES (1, 0, 0, 0, 0, 0, ?, 0, ?, 0)",
          Hashes.START,
          now(connection));
    }
    settings.install(connection);
  }

  /** The database's clock, in microseconds since 1970. */
  public long now(Connection connection) throws SQLException {
    return hasOwnClock() ? sql().now(connection) : processMicros();
  }

  /** Whether the database runs elsewhere, and so has a clock that is not the process's. */
  boolean hasOwnClock() {
    return dialect.location().kind() == DatabaseLocation.Kind.SERVER;
  }

  long processMicros() {
    return Lsn.micros(clock.instant());
  }

  /** The head, for a user who may run the jobs. */
  public Head readHead(Connection connection, boolean lock) throws SQLException {
    return whole.head(connection, lock);
  }

  LogReader reader() {
    return whole;
  }

  LogReader reader(Rights rights) {
    return rights.runsJobs() ? whole : granted;
  }

  /** Changes the log in a transaction of its own, on a connection that is in none. */
  <T> T update(Connection connection, Work<T> work) throws SQLException {
    AtomicReference<T> result = new AtomicReference<>();
    sql()
        .headTransaction(
            connection,
            () -> {
              LogUpdate update = new LogUpdate(connection, whole);
              result.set(work.run(update));
              update.finish();
            });
    return requireNonNull(result.get());
  }
}
