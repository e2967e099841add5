package dev.hindsight.capture.dialect.mariadb;

import dev.hindsight.capture.catalog.TableName;
import dev.hindsight.capture.jdbc.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;

/**
 * Tells whether a table's triggers were made for the columns that it has now, without taking a lock
 * that would keep anybody from mending them. Shared by a database's connections.
 */
final class ShapeCheck {
  /**
   * How long an answer stands. The question costs more than a write, and replacing a table takes
   * longer than this. The triggers themselves notice added, dropped and renamed columns.
   */
  private static final long LEASE_NANOS = TimeUnit.MILLISECONDS.toNanos(2);

  static final String SIGNATURE =
      """
      (SELECT CONV(SUM(CRC32(CONCAT_WS(' ', ORDINAL_POSITION, COLUMN_NAME, COLUMN_TYPE, COLLATION_NAME, COLUMN_KEY))), 10, 36) \
      FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?)""";

  private final Map<TableName, Long> checkedAt = new ConcurrentHashMap<>();

  static String sealName(int table, String signature) {
    return "hindsight_" + table + "_for_" + signature;
  }

  boolean isRecent(TableName table) {
    Long at = checkedAt.get(table);
    return at != null && System.nanoTime() - at < LEASE_NANOS;
  }

  /** True also if there is no such table, as the statement will find out by itself. */
  boolean isCurrent(Connection connection, TableName table) throws SQLException {
    long start = System.nanoTime();
    boolean current =
        Jdbc.first(
                connection,
                "SELECT "
                    + SIGNATURE
                    + ", (SELECT MAX(TRIGGER_NAME) FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = ? AND EVENT_OBJECT_TABLE = ? AND TRIGGER_NAME REGEXP '^hindsight_[0-9]+_for_')",
                row ->
                    row.getString(1) == null
                        || String.valueOf(row.getString(2)).endsWith("_for_" + row.getString(1)),
                table.schema(),
                table.name(),
                table.schema(),
                table.name())
            .orElseThrow();
    if (current) {
      checkedAt.put(table, start);
    }
    return current;
  }

  void forget() {
    checkedAt.clear();
  }
}
