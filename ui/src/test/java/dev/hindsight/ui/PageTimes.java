package dev.hindsight.ui;

import dev.hindsight.ChangeQuery;
import dev.hindsight.Hindsight;
import dev.hindsight.History;
import dev.hindsight.Lsn;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;

/**
 * Measures the browser's pages on a large history, which it first writes unless it is there. Its
 * arguments are the {@code jdbc:cdc:} URL of a database of its own, and the number of change rows.
 */
public final class PageTimes {
  private static final int ORDERS = 500_000;
  private static final int UPDATES_PER_TRANSACTION = 100;
  private static final int RUNS = 9;

  private PageTimes() {}

  public static void main(String[] arguments) throws Exception {
    try (Connection connection = DriverManager.getConnection(arguments[0])) {
      if (!isEnabled(connection)) {
        write(connection, Long.parseLong(arguments[1]));
      }
      History history = Hindsight.history(connection);
      System.out.println(history.count(ChangeQuery.all()));
      try (Visitor visitor = new Visitor(arguments[0], true)) {
        System.out.println("Page: first, median and slowest of the next " + RUNS + ", in ms");
        for (var page : pages(history).entrySet()) {
          double[] millis = new double[1 + RUNS];
          for (int run = 0; run < millis.length; run++) {
            long start = System.nanoTime();
            String html = visitor.text(page.getValue(), 200);
            millis[run] = (System.nanoTime() - start) / 1e6;
            if (html.contains("role=\"alert\"")) {
              throw new IllegalStateException(page.getKey() + " shows an error: " + html);
            }
          }
          Arrays.sort(millis, 1, millis.length);
          System.out.printf(
              Locale.ROOT,
              "%-44s %6.0f %6.0f %6.0f%n",
              page.getKey(),
              millis[0],
              millis[1 + RUNS / 2],
              millis[RUNS]);
        }
      }
    }
  }

  private static boolean isEnabled(Connection connection) throws SQLException {
    try (Statement statement = connection.createStatement();
        var row = statement.executeQuery("SELECT is_cdc_enabled FROM sys.databases")) {
      return row.next() && row.getInt(1) == 1;
    }
  }

  private static Map<String, String> pages(History history) throws SQLException {
    Lsn large =
        history
            .changes(ChangeQuery.all().byAppUser("import"), null, 1)
            .items()
            .get(0)
            .commit()
            .lsn();
    Lsn last = history.lastLsn();
    Instant middle = large.time().plus(Duration.between(large.time(), last.time()).dividedBy(2));
    Map<String, String> pages = new LinkedHashMap<>();
    pages.put("Activity", "");
    pages.put("Activity of one table", "?table=counters");
    pages.put("Activity of a user with a twentieth", "?user=user7");
    pages.put("Activity of a user with half of all", "?user=job");
    pages.put("  with its chart", "?user=job&wait=yes");
    pages.put("Activity of a user with one transaction", "?user=import");
    pages.put("Activity, deletes only", "?op=delete");
    pages.put("Activity up to the middle", "?to=" + middle);
    pages.put("A transaction of 100 rows", "transaction?lsn=" + last);
    pages.put("A transaction of 500,000 rows", "transaction?lsn=" + large);
    pages.put("A row", "row?table=orders&key=250001");
    pages.put("A row that every transaction changed", "row?table=counters&key=1");
    pages.put("A table now", "table?table=orders");
    pages.put("A table as of the middle", "table?table=orders&at=" + middle);
    pages.put("Differences since the middle", "compare?table=orders&from=" + middle);
    pages.put("Undo of the last transaction", "undo?lsn=" + last);
    pages.put(
        "Undo of one in the middle",
        "undo?lsn="
            + history
                .changes(ChangeQuery.all().since(middle), null, 1)
                .items()
                .get(0)
                .commit()
                .lsn());
    pages.put("Undo of a user with half of all", "undo?user=job");
    pages.put("Tables", "tables");
    pages.put("Health", "health");
    return pages;
  }

  /**
   * One import, and then small transactions of a job and ten users. An update is two change rows.
   */
  private static void write(Connection connection, long changeRows) throws SQLException {
    try (Statement sql = connection.createStatement()) {
      sql.execute("CREATE TABLE digits (d INT)");
      sql.execute("INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)");
      sql.execute("CREATE TABLE counters (id INT PRIMARY KEY, n INT)");
      sql.execute("INSERT INTO counters VALUES (1, 0)");
      sql.execute(
          "CREATE TABLE orders (id INT PRIMARY KEY, status VARCHAR(20), total DECIMAL(10, 2), note VARCHAR(80))");
      sql.execute("EXEC sys.sp_cdc_enable_table 'dbo', 'counters', @role_name = NULL");
      sql.execute("EXEC sys.sp_cdc_enable_table 'dbo', 'orders', @role_name = NULL");
      connection.setAutoCommit(false);
      try (Hindsight.Scope scope = Hindsight.context("import", null)) {
        sql.execute(
            "INSERT INTO orders SELECT a.d * 100000 + b.d * 10000 + c.d * 1000 + d.d * 100 + e.d * 10 + f.d,"
                + " 'placed', 10, 'Leave it with a neighbour'"
                + " FROM digits a, digits b, digits c, digits d, digits e, digits f WHERE a.d < 5");
        connection.commit();
      }
      for (long i = 0; ORDERS + i * 2 * UPDATES_PER_TRANSACTION < changeRows; i++) {
        long first = i * UPDATES_PER_TRANSACTION % ORDERS;
        String user = i % 2 == 0 ? "job" : "user" + i % 20;
        try (Hindsight.Scope scope = Hindsight.context(user, "ticket " + i)) {
          sql.execute(
              "UPDATE orders SET total = total + 1 WHERE id >= "
                  + first
                  + " AND id < "
                  + (first + UPDATES_PER_TRANSACTION));
          sql.execute("UPDATE counters SET n = n + 1 WHERE id = 1");
          if (i % 49 == 0) {
            sql.execute("DELETE FROM orders WHERE id = " + (first + 50));
          }
          connection.commit();
        }
      }
      connection.setAutoCommit(true);
    }
  }
}
