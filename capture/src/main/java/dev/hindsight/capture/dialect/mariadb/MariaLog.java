package dev.hindsight.capture.dialect.mariadb;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import dev.hindsight.capture.catalog.TableName;
import dev.hindsight.capture.dialect.LogSql;
import dev.hindsight.capture.jdbc.Action;
import dev.hindsight.capture.jdbc.Jdbc;
import dev.hindsight.capture.log.Chunk;
import dev.hindsight.capture.log.Entries;
import dev.hindsight.capture.log.OutboxRow;
import dev.hindsight.capture.log.Source;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The log's tables, named {@code hindsight_*}. */
final class MariaLog implements LogSql {
  /** Rises with every call on the server. The server's id is left out of the top byte. */
  static final String STAMP = "(UUID_SHORT() & 72057594037927935)";

  /** UTC_TIMESTAMP stands still during a statement, and SYSDATE knows only local time. */
  private static final String NOW =
      "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) + TIMESTAMPDIFF(MICROSECOND, NOW(6), SYSDATE(6))";

  private static final int WORTH_A_RANGE = 16;
  private static final Logger LOG = LoggerFactory.getLogger(MariaLog.class);
  private static final String OPTIONS =
      ") ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin";
  private static final List<String> PUBLIC_GRANTS =
      List.of("SELECT ON config", "SELECT ON backlog", "INSERT ON commits");

  private final String database;
  private final Map<Long, String> shapes = new ConcurrentHashMap<>();

  MariaLog(String database) {
    this.database = database;
  }

  @Override
  public String table(String name) {
    return MariaDialect.quote(database) + ".hindsight_" + name;
  }

  @Override
  public Set<String> existing(Connection connection) throws SQLException {
    return Set.copyOf(
        Jdbc.strings(
            connection,
            "SELECT SUBSTRING(TABLE_NAME, 11) FROM information_schema.TABLES WHERE TABLE_SCHEMA = ? AND TABLE_NAME LIKE 'hindsight%'",
            database));
  }

  @Override
  public void install(Connection connection) throws SQLException {
    String create = "CREATE TABLE IF NOT EXISTS ";
    Jdbc.run(
        connection,
        create
            + table("outbox")
            + " (txn BIGINT NOT NULL, seq BIGINT NOT NULL, part INT NOT NULL DEFAULT 0, stamp BIGINT NOT NULL DEFAULT (seq),"
            + " micros BIGINT NOT NULL DEFAULT ("
            + NOW
            + "), db_user VARCHAR(384) DEFAULT (LEFT(USER(), CHAR_LENGTH(USER()) - CHAR_LENGTH(SUBSTRING_INDEX(USER(), '@', -1)) - 1)),"
            + " kind INT NOT NULL DEFAULT "
            + TriggerRows.LABEL
            + ", table_id INT, ref BIGINT, note MEDIUMTEXT, image LONGBLOB, after_image LONGBLOB,"
            + " bytes BIGINT NOT NULL DEFAULT (IFNULL(LENGTH(image), 0) + IFNULL(LENGTH(after_image), 0)), PRIMARY KEY (txn, seq, part),"
            + " CONSTRAINT whole_images CHECK ((image IS NOT NULL OR kind IN (1, 4, 5, 6)) AND (after_image IS NOT NULL OR kind NOT IN (1, 2)))"
            + OPTIONS
            + " STATS_PERSISTENT = 0",
        create
            + table("head")
            + " (id INT PRIMARY KEY, block BIGINT NOT NULL, block_id BIGINT NOT NULL, lsn BIGINT NOT NULL, first_block BIGINT NOT NULL, state_id BIGINT NOT NULL, state LONGTEXT NOT NULL"
            + OPTIONS,
        create
            + table("log")
            + " (block BIGINT, part INT, parts INT NOT NULL, lsn BIGINT NOT NULL, payload MEDIUMBLOB NOT NULL, PRIMARY KEY (block, part)"
            + OPTIONS,
        create
            + table("subscriptions")
            + " (name VARCHAR(128) PRIMARY KEY, lsn BIGINT NOT NULL, holder VARCHAR(255), lease BIGINT"
            + OPTIONS,
        create
            + table("shapes")
            + " (fingerprint BIGINT PRIMARY KEY, shape LONGTEXT NOT NULL"
            + OPTIONS,
        "CREATE OR REPLACE ALGORITHM = TEMPTABLE VIEW "
            + table("backlog")
            + " AS SELECT MIN(micros) AS oldest FROM "
            + table("outbox"),
        "CREATE OR REPLACE VIEW "
            + table("commits")
            + " AS SELECT txn, seq, note FROM "
            + table("outbox"),
        create
            + table("config")
            + " (id INT PRIMARY KEY, format INT NOT NULL, version BIGINT NOT NULL, stamp BIGINT NOT NULL, document LONGTEXT NOT NULL"
            + OPTIONS);
    try {
      for (String grant : PUBLIC_GRANTS) {
        Jdbc.run(connection, "GRANT " + qualified(grant) + " TO PUBLIC");
      }
    } catch (SQLException e) {
      LOG.info(
          "Users without rights on the whole database cannot see what is tracked, so their statements' text is not recorded: {}",
          e.getMessage());
    }
  }

  private String qualified(String grant) {
    return grant.substring(0, grant.lastIndexOf(' ') + 1)
        + table(grant.substring(grant.lastIndexOf(' ') + 1));
  }

  /** Grants outlive their tables in MariaDB. */
  @Override
  public void uninstall(Connection connection) throws SQLException {
    List<String> revokes =
        Jdbc.query(
            connection,
            """
        SELECT DISTINCT TABLE_NAME, GRANTEE FROM information_schema.TABLE_PRIVILEGES
        WHERE TABLE_SCHEMA = ? AND TABLE_NAME LIKE 'hindsight%' AND GRANTEE NOT LIKE '''PUBLIC''%'""",
            row ->
                "REVOKE ALL ON "
                    + MariaDialect.quote(new TableName(database, row.getString(1)))
                    + " FROM "
                    + MariaAccess.account(
                        row.getString(2).replaceAll("^'|'$", "").replace("'@'", "@")),
            database);
    for (String revoke :
        Stream.concat(
                revokes.stream(),
                PUBLIC_GRANTS.stream().map(grant -> "REVOKE " + qualified(grant) + " FROM PUBLIC"))
            .toList()) {
      try {
        Jdbc.run(connection, revoke);
      } catch (SQLException notGranted) {
        LOG.debug("{} failed", revoke, notGranted);
      }
    }
    Jdbc.run(
        connection,
        "DROP VIEW IF EXISTS " + table("backlog") + ", " + table("commits"),
        "DROP TABLE IF EXISTS "
            + Stream.concat(TABLES.stream(), Stream.of("shapes"))
                .map(this::table)
                .collect(joining(", ")));
  }

  /** Only management appends here, each chunk as a transaction of its own. */
  @Override
  public long append(Connection connection, long transaction, Chunk chunk) throws SQLException {
    return Jdbc.number(
        connection,
        "INSERT INTO "
            + table("outbox")
            + " (txn, seq, part, stamp, kind, image) VALUES ("
            + STAMP
            + ", ?, ?, "
            + STAMP
            + ", 0, ?) RETURNING txn",
        chunk.position(),
        chunk.part(),
        chunk.bytes());
  }

  void rememberShape(Connection connection, Source source) throws SQLException {
    Jdbc.update(
        connection,
        "INSERT IGNORE INTO " + table("shapes") + " VALUES (?, ?)",
        source.fingerprint(),
        source.json());
  }

  @Override
  public RowReader triggerRows(Connection connection, Entries entries) {
    return new TriggerRows(
        entries,
        row -> {
          String json = shapes.get(row.ref());
          if (json == null) {
            json =
                Jdbc.string(
                        connection,
                        "SELECT shape FROM " + table("shapes") + " WHERE fingerprint = ?",
                        row.ref())
                    .orElseThrow();
            shapes.put(row.ref(), json);
          }
          return Source.parse(row.table(), json);
        });
  }

  @Override
  public boolean deletesByRow() {
    return true;
  }

  /**
   * A range locks the row after it, which may be an open transaction's. So a range ends before the
   * last row of its own transaction, and that one goes by its key.
   */
  @Override
  public void deleteRows(Connection connection, List<OutboxRow> rows) throws SQLException {
    try (PreparedStatement byKey =
        connection.prepareStatement(
            "DELETE FROM " + table("outbox") + " WHERE txn = ? AND seq = ? AND part = ?")) {
      for (List<OutboxRow> run : rows.stream().collect(groupingBy(OutboxRow::txn)).values()) {
        OutboxRow last = run.get(run.size() - 1);
        boolean ranged = run.size() >= WORTH_A_RANGE;
        if (ranged) {
          Jdbc.update(
              connection,
              "DELETE "
                  + table("outbox")
                  + " FROM "
                  + table("outbox")
                  + " FORCE INDEX (PRIMARY) WHERE txn = ? AND seq >= ? AND seq < ?",
              last.txn(),
              run.get(0).seq(),
              last.seq());
        }
        for (OutboxRow row : run) {
          if (!ranged || row.seq() == last.seq()) {
            Jdbc.bind(byKey, row.txn(), row.seq(), row.part());
            byKey.addBatch();
          }
        }
      }
      byKey.executeBatch();
    }
  }

  @Override
  public String latestStamp() {
    return STAMP;
  }

  /** The timeout frees the head's lock if this process is paused while it holds it. */
  @Override
  public void transaction(Connection connection, Action work) throws SQLException {
    Jdbc.run(
        connection,
        "SET @hindsight_timeout = @@idle_transaction_timeout, idle_transaction_timeout = 4",
        "SET TRANSACTION ISOLATION LEVEL READ COMMITTED");
    Action restore =
        () -> Jdbc.run(connection, "SET idle_transaction_timeout = @hindsight_timeout");
    try {
      LogSql.between(connection, "START TRANSACTION", work);
    } catch (SQLException e) {
      restore.after(e);
      throw e;
    }
    restore.run();
  }

  @Override
  public boolean isReadOnly(Connection connection) throws SQLException {
    return connection.isReadOnly()
        || Jdbc.isTrue(connection, "SELECT @@read_only NOT IN ('0', 'OFF') OR @@tx_read_only");
  }

  @Override
  public long now(Connection connection) throws SQLException {
    return Jdbc.number(connection, "SELECT " + NOW);
  }
}
