package dev.hindsight.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hindsight.testing.Contract;
import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import jakarta.persistence.OptimisticLockException;
import jakarta.persistence.Version;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.IntStream;
import org.hibernate.SessionFactory;
import org.hibernate.cfg.Configuration;
import org.hibernate.tool.schema.spi.SchemaManagementException;
import org.junit.jupiter.api.Test;

class HibernateIT extends Contract {
  private static final String ACCOUNT =
      "CREATE TABLE account (id {serial}, balance INT NOT NULL, version INT NOT NULL)";

  @Entity(name = "account")
  static class Account {
    @Id
    @GeneratedValue(strategy = GenerationType.IDENTITY)
    Integer id;

    int balance;
    @Version int version;
  }

  /** Has an assigned key, without which inserts are not batched. */
  @Entity(name = "entry")
  static class Entry {
    @Id int id;
    int amount;
  }

  private SessionFactory factory(String schemaAction) {
    return new Configuration()
        .addAnnotatedClass(Account.class)
        .addAnnotatedClass(Entry.class)
        .setProperty("jakarta.persistence.jdbc.url", database.url("cdc.tables=*"))
        .setProperty("hibernate.hbm2ddl.auto", schemaAction)
        .setProperty("hibernate.hbm2ddl.halt_on_error", true)
        .setProperty("hibernate.jdbc.batch_size", 20)
        .buildSessionFactory();
  }

  private List<String> history(String columns, String table) throws SQLException {
    return app.rows(
        "SELECT __$operation, "
            + columns
            + " FROM cdc.dbo_"
            + table
            + "_CT ORDER BY __$start_lsn, __$command_id, __$operation");
  }

  @Test
  void identityKeysAndOptimisticLocks() throws SQLException {
    // Hibernate's SQLite dialect would create the key without a type, which leaves it null.
    app.run(ACCOUNT);
    try (SessionFactory factory = factory("none")) {
      Account stale = new Account();
      Account second = new Account();
      factory.inTransaction(session -> List.of(stale, second).forEach(session::persist));
      factory.inTransaction(session -> session.find(Account.class, stale.id).balance = 5);
      stale.balance = 9;

      assertThatThrownBy(() -> factory.inStatelessTransaction(session -> session.update(stale)))
          .isInstanceOfAny(OptimisticLockException.class, org.hibernate.StaleStateException.class);
      assertThat(List.of(stale.id, second.id)).containsExactly(1, 2);
      assertThat(history("id, balance, version", "account"))
          .containsExactly("2 1 0 0", "2 2 0 0", "3 1 0 0", "4 1 5 1");
    }
  }

  @Test
  void batchesAndBulkStatements() throws SQLException {
    try (SessionFactory factory = factory("create-only")) {
      factory.inTransaction(
          session -> {
            for (int id = 0; id < 50; id++) {
              Entry entry = new Entry();
              entry.id = id;
              session.persist(entry);
            }
          });
      factory.inTransaction(
          session ->
              session
                  .createQuery("from entry order by id", Entry.class)
                  .list()
                  .forEach(entry -> entry.amount = 1));
      factory.inTransaction(
          session -> {
            assertThat(
                    session
                        .createMutationQuery("update entry set amount = amount + 1 where id < 10")
                        .executeUpdate())
                .isEqualTo(10);
            assertThat(session.createMutationQuery("delete entry where id >= 45").executeUpdate())
                .isEqualTo(5);
          });

      List<String> history = history("id, amount", "entry");
      assertThat(history)
          .hasSize(175)
          .startsWith(
              IntStream.range(0, 50).mapToObj(id -> "2 " + id + " 0").toArray(String[]::new))
          .containsSubsequence("3 9 0", "4 9 1", "3 9 1", "4 9 2", "1 49 1");
      assertThat(app.row("SELECT COUNT(DISTINCT __$start_lsn) FROM cdc.dbo_entry_CT"))
          .isEqualTo("3");
    }
  }

  @Test
  void schemaValidation() throws SQLException {
    app.run(ACCOUNT, "CREATE TABLE entry (id INT PRIMARY KEY)");
    assertThatThrownBy(() -> factory("validate"))
        .isInstanceOf(SchemaManagementException.class)
        .hasMessageContaining("amount");
    app.run("ALTER TABLE entry ADD amount INT NOT NULL DEFAULT 0");

    try (SessionFactory factory = factory("validate")) {
      factory.inTransaction(session -> session.persist(new Entry()));
    }

    assertThat(history("id, amount", "entry")).containsExactly("2 0 0");
  }
}
