package dev.hindsight.examples;

import java.io.PrintStream;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HexFormat;
import java.util.List;

/**
 * An address book that can say where somebody lived before. Takes a JDBC URL; by default H2 in
 * memory.
 */
public final class AddressBook {
  private AddressBook() {}

  public static void main(String[] args) throws SQLException {
    run(args.length > 0 ? args[0] : "jdbc:cdc:h2:mem:addresses", System.out);
  }

  static void run(String url, PrintStream out) throws SQLException {
    try (Connection connection = DriverManager.getConnection(url);
        Statement sql = connection.createStatement()) {
      sql.execute(
          "CREATE TABLE contacts (id INT PRIMARY KEY, name VARCHAR(50), address VARCHAR(500))");
      sql.execute(
          "INSERT INTO contacts VALUES (1, 'Jordan', 'Taunusstraße'), (2, 'Meier', 'Bergstraße'), (3, 'Müller', 'Schlossallee')");
      sql.execute(
          "EXEC sys.sp_cdc_enable_table @source_schema = 'dbo', @source_name = 'contacts', @role_name = NULL");

      sql.execute("INSERT INTO contacts VALUES (4, 'Schulze', 'Meisenweg')");
      sql.execute("UPDATE contacts SET address = 'Birkenallee' WHERE name = 'Jordan'");
      sql.execute("DELETE FROM contacts WHERE name = 'Meier'");
      sql.execute("UPDATE contacts SET id = 33 WHERE id = 3");

      out.println("operation        mask  id  name     address");
      try (ResultSet change =
          sql.executeQuery(
              "SELECT * FROM cdc.dbo_contacts_CT ORDER BY __$start_lsn, __$command_id, __$operation")) {
        while (change.next()) {
          int operation = change.getInt("__$operation");
          out.printf(
              "%d %-14s 0x%s  %2d  %-8s %s%n",
              operation,
              List.of("delete", "insert", "before update", "after update").get(operation - 1),
              HexFormat.of().formatHex(change.getBytes("__$update_mask")),
              change.getInt("id"),
              change.getString("name"),
              change.getString("address"));
        }
      }
      try (ResultSet old =
          sql.executeQuery(
              "SELECT address FROM cdc.dbo_contacts_CT WHERE name = 'Jordan' AND __$operation = 3")) {
        old.next();
        out.printf("%nWhere did Jordan live before? %s%n", old.getString(1));
      }
    }
  }
}
