package dev.hindsight.faults;

import com.sun.management.UnixOperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;

/** The repetitive work that a {@link Console} can be given. */
final class Chores {
  private static int serial;

  private Chores() {}

  static long medianNanos(Connection connection, String sql) throws SQLException {
    long[] times = new long[1001];
    for (int i = 0; i < times.length; i++) {
      long start = System.nanoTime();
      try (Statement statement = connection.createStatement();
          ResultSet rows = statement.executeQuery(sql)) {
        while (rows.next()) {
          rows.getObject(1);
        }
      }
      times[i] = System.nanoTime() - start;
    }
    Arrays.sort(times);
    return times[times.length / 2];
  }

  /** Keeps reading history, whatever comes of it. On SQLite, readers are who fills the store. */
  static void watch(String url) {
    while (true) {
      try (Connection connection = DriverManager.getConnection(url);
          Statement statement = connection.createStatement()) {
        statement.execute("SELECT sys.fn_cdc_get_max_lsn()");
      } catch (SQLException e) {
        System.err.println("A read failed with " + e.getSQLState());
      }
      LockSupport.parkNanos(300_000_000);
    }
  }

  /** No text comes twice. One in a hundred changes a row. */
  static void runTexts(Connection connection, int count) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      for (int i = 0; i < count; i++) {
        int n = serial++;
        statement.execute(
            n % 100 == 0
                ? "UPDATE account SET balance = " + n + " WHERE id = 0"
                : n % 1000 == 1
                    ? "SELECT sys.fn_cdc_get_max_lsn() AS c" + n
                    : n % 10 == 2
                        ? "DELETE FROM entry WHERE id = " + n
                        : "SELECT balance FROM account t" + n + " WHERE id = 0");
      }
    }
  }

  /** Some write, some leave a transaction open, and some leave a history query open. */
  static void openConnections(String url, int count) throws SQLException {
    for (int i = 0; i < count; i++) {
      try (Connection connection = DriverManager.getConnection(url)) {
        connection.setAutoCommit(i % 20 != 0);
        Statement left = connection.createStatement();
        if (i % 10 == 0) {
          left.execute("UPDATE account SET balance = balance + 1 WHERE id = 1");
        } else if (i % 50 == 1) {
          left.executeQuery("SELECT * FROM cdc.account_CT").next();
        }
      }
    }
  }

  /** Live heap bytes, threads and open files. */
  static String usage() {
    System.gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed()
        + "\t"
        + ManagementFactory.getThreadMXBean().getThreadCount()
        + "\t"
        + ((UnixOperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean())
            .getOpenFileDescriptorCount();
  }
}
