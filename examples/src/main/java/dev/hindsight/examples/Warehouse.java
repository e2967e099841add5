package dev.hindsight.examples;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HexFormat;

/**
 * Keeps a copy of {@code orders} in another database in step, by net changes. Each round's rows and
 * the LSN that it reached commit together in the warehouse, so a restart at any point neither
 * repeats nor skips a change. Takes the two JDBC URLs, the first with {@code jdbc:cdc:}.
 */
public final class Warehouse {
  private static final int DELETE = 1;

  private final Connection source;
  private final Connection target;

  Warehouse(Connection source, Connection target) throws SQLException {
    this.source = source;
    this.target = target;
    try (Statement sql = target.createStatement()) {
      sql.execute("CREATE TABLE IF NOT EXISTS orders_copy (id INT PRIMARY KEY, total INT)");
      sql.execute("CREATE TABLE IF NOT EXISTS progress (lsn CHAR(20))");
    }
    target.setAutoCommit(false);
  }

  public static void main(String[] args) throws SQLException, InterruptedException {
    if (args.length != 2) {
      throw new IllegalArgumentException("Give the source's jdbc:cdc: URL and the warehouse's URL");
    }
    try (Connection source = DriverManager.getConnection(args[0]);
        Connection target = DriverManager.getConnection(args[1])) {
      Warehouse warehouse = new Warehouse(source, target);
      while (!Thread.interrupted()) {
        System.out.println(warehouse.catchUp() + " rows");
        Thread.sleep(5000);
      }
    }
  }

  /**
   * One round. The first copies the table as it was at one LSN; the others apply what came since.
   */
  int catchUp() throws SQLException {
    try (Statement sourceSql = source.createStatement();
        Statement targetSql = target.createStatement();
        ResultSet newest = sourceSql.executeQuery("SELECT sys.fn_cdc_get_max_lsn()");
        ResultSet progress = targetSql.executeQuery("SELECT lsn FROM progress")) {
      newest.next();
      byte[] to = newest.getBytes(1);
      byte[] reached = progress.next() ? HexFormat.of().parseHex(progress.getString(1)) : null;
      int rows =
          reached == null
              ? apply("SELECT 5, id, total FROM cdc.fn_cdc_as_of_dbo_orders(?)", to)
              : apply(
                  "SELECT __$operation, id, total FROM cdc.fn_cdc_get_net_changes_dbo_orders(sys.fn_cdc_increment_lsn(?), ?, 'all with merge')",
                  reached,
                  to);
      update("DELETE FROM progress");
      update("INSERT INTO progress VALUES (?)", HexFormat.of().formatHex(to));
      target.commit();
      return rows;
    } catch (SQLException e) {
      target.rollback();
      throw e;
    }
  }

  private int apply(String query, byte[]... lsns) throws SQLException {
    int rows = 0;
    try (PreparedStatement changes = source.prepareStatement(query)) {
      for (int i = 0; i < lsns.length; i++) {
        changes.setBytes(i + 1, lsns[i]);
      }
      for (ResultSet change = changes.executeQuery(); change.next(); rows++) {
        update("DELETE FROM orders_copy WHERE id = ?", change.getInt(2));
        if (change.getInt(1) != DELETE) {
          update("INSERT INTO orders_copy VALUES (?, ?)", change.getInt(2), change.getObject(3));
        }
      }
    }
    return rows;
  }

  private void update(String sql, Object... values) throws SQLException {
    try (PreparedStatement statement = target.prepareStatement(sql)) {
      for (int i = 0; i < values.length; i++) {
        statement.setObject(i + 1, values[i]);
      }
      statement.executeUpdate();
    }
  }
}
