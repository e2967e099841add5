package dev.hindsight.benchmarks;

import static java.util.stream.Collectors.joining;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.List;
import java.util.SplittableRandom;

/** The one shape that all tables have, and rows for it that compress no better than real ones. */
final class Ledger {
  static final String COLUMNS = "id, branch, balance, owner, note";
  static final String TYPED_VALUES =
      "branch INT, balance INT, owner VARCHAR(40), note VARCHAR(100)";
  private static final List<String> WORDS =
      List.of(
          "invoice",
          "refund",
          "monthly",
          "transfer",
          "card",
          "fee",
          "savings",
          "order",
          "pending",
          "approved",
          "north",
          "south",
          "retail",
          "online",
          "credit",
          "review");

  private Ledger() {}

  static void create(Connection connection, String table, int rows) throws SQLException {
    Sql.run(connection, "CREATE TABLE " + table + " (id INT PRIMARY KEY, " + TYPED_VALUES + ")");
    insert(connection, table, 0, rows);
  }

  /** Inserts rows with the keys from {@code first} on, as one batch in one transaction. */
  static void insert(Connection connection, String table, int first, int rows) throws SQLException {
    connection.setAutoCommit(false);
    try (PreparedStatement insert = connection.prepareStatement(insertInto(table))) {
      for (int id = first; id < first + rows; id++) {
        Sql.bind(insert, row(id));
        insert.addBatch();
      }
      insert.executeBatch();
    }
    connection.commit();
    connection.setAutoCommit(true);
  }

  static String insertInto(String table) {
    return "INSERT INTO " + table + " (" + COLUMNS + ") VALUES (?, ?, ?, ?, ?)";
  }

  static Object[] row(int id) {
    SplittableRandom random = new SplittableRandom(id);
    String note = random.ints(4, 0, WORDS.size()).mapToObj(WORDS::get).collect(joining(" "));
    return new Object[] {
      id,
      random.nextInt(100),
      random.nextInt(1_000_000),
      "customer-" + random.nextInt(10_000_000),
      note
    };
  }
}
