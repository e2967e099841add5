package dev.hindsight.benchmarks;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicInteger;

/** The writes that are measured. No two clients wait for one row, except in TPC-B. */
enum Workload {
  UPDATE("update", "Autocommit update by key"),
  INSERT_KEYS("insert-keys", "Autocommit insert that returns its key"),
  TPCB("tpcb", "TPC-B transaction"),
  INSERT_BATCH("insert-batch", "Batch of 1,000 inserts"),
  UPDATE_BATCH("update-batch", "Batch of 1,000 updates"),
  UPDATE_ALL("update-all", "One update of 100,000 rows");

  static final int ACCOUNTS = 20_000;
  private static final int BATCH = 1000;
  private static final int TELLERS = 100;
  private static final int BRANCHES = 10;
  private static final int KEYS_PER_CLIENT = 20_000_000;

  private final String option;
  private final String title;

  Workload(String option, String title) {
    this.option = option;
    this.title = title;
  }

  String option() {
    return option;
  }

  String title() {
    return title;
  }

  /** Each table with its rows at the start. */
  Map<String, Integer> tables(Plan plan) {
    return switch (this) {
      case UPDATE, UPDATE_BATCH -> Map.of("account", ACCOUNTS);
      case TPCB -> Map.of("account", ACCOUNTS, "teller", TELLERS, "branch", BRANCHES, "entry", 0);
      case INSERT_KEYS, INSERT_BATCH -> Map.of("entry", 0);
      case UPDATE_ALL -> Map.of("account", plan.size(100_000));
    };
  }

  Load.Operation client(Connection connection, int client, int clients) throws SQLException {
    SplittableRandom random = new SplittableRandom(client);
    AtomicInteger nextKey = new AtomicInteger(client * KEYS_PER_CLIENT);
    int share = ACCOUNTS / clients;
    connection.setAutoCommit(this != TPCB && this != UPDATE_BATCH);
    return switch (this) {
      case UPDATE ->
          () -> add(connection, "account", client * share + random.nextInt(share), random);
      case INSERT_KEYS -> () -> insertWithKey(connection, nextKey.getAndIncrement());
      case TPCB -> () -> tpcb(connection, random, nextKey.getAndIncrement());
      case INSERT_BATCH ->
          () -> {
            Ledger.insert(connection, "entry", nextKey.getAndAdd(BATCH), BATCH);
            return BATCH;
          };
      case UPDATE_BATCH ->
          () ->
              updateBatch(
                  connection, client * share + random.nextInt(Math.max(1, share - BATCH)), random);
      case UPDATE_ALL ->
          () -> 2 * Sql.update(connection, "UPDATE account SET balance = balance + 1");
    };
  }

  private static String addTo(String table) {
    return "UPDATE " + table + " SET balance = balance + ? WHERE id = ?";
  }

  private static int add(Connection connection, String table, int id, SplittableRandom random)
      throws SQLException {
    return 2 * Sql.update(connection, addTo(table), random.nextInt(1, 100), id);
  }

  private static int insertWithKey(Connection connection, int id) throws SQLException {
    try (PreparedStatement insert =
        connection.prepareStatement(Ledger.insertInto("entry"), Statement.RETURN_GENERATED_KEYS)) {
      Sql.bind(insert, Ledger.row(id));
      int changes = insert.executeUpdate();
      insert.getGeneratedKeys().close();
      return changes;
    }
  }

  private static int tpcb(Connection connection, SplittableRandom random, int entry)
      throws SQLException {
    int account = random.nextInt(ACCOUNTS);
    int changes = add(connection, "account", account, random);
    Sql.lookUp(connection, "SELECT balance FROM account WHERE id = ?", account);
    changes += add(connection, "teller", random.nextInt(TELLERS), random);
    changes += add(connection, "branch", random.nextInt(BRANCHES), random);
    changes += Sql.update(connection, Ledger.insertInto("entry"), Ledger.row(entry));
    connection.commit();
    return changes;
  }

  private static int updateBatch(Connection connection, int first, SplittableRandom random)
      throws SQLException {
    try (PreparedStatement update = connection.prepareStatement(addTo("account"))) {
      for (int id = first; id < first + BATCH; id++) {
        Sql.bind(update, random.nextInt(1, 100), id);
        update.addBatch();
      }
      update.executeBatch();
    }
    connection.commit();
    return 2 * BATCH;
  }
}
