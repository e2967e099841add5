package dev.hindsight.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.zaxxer.hikari.HikariDataSource;
import dev.hindsight.Hindsight;
import dev.hindsight.internal.subscription.Publishing;
import dev.hindsight.kafka.testing.Broker;
import dev.hindsight.testing.Await;
import dev.hindsight.testing.Client;
import dev.hindsight.testing.Contract;
import dev.hindsight.testing.Vendor;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import javax.sql.DataSource;
import org.apache.kafka.connect.data.Struct;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What {@code cdc.kafka} does, on each database. */
class PublishingIT extends Contract {
  private Broker broker;

  @BeforeEach
  void startBroker() throws Exception {
    broker = Broker.shared();
  }

  @AfterEach
  void stopPublishing() {
    Publishing.stopAll();
  }

  private Client publish() throws SQLException {
    return database.captured(
        "cdc.kafka=" + broker.address(), "cdc.kafka.topic.prefix=" + database.name());
  }

  private Published topic(String table) throws Exception {
    String schema =
        switch (vendor) {
          case POSTGRESQL -> "public";
          case MARIADB -> database.name();
          case H2 -> "PUBLIC";
          case SQLITE -> "main";
        };
    return Published.read(broker, database.name() + "." + schema + "." + vendor.stored(table));
  }

  @Test
  void topicsReplayToTheTablesEvenIfProgressIsLost() throws Exception {
    items();
    publish();
    Published.awaitAll(app);
    byte[] snapshot = app.maxLsn();
    app.run(
        "EXEC sys.sp_cdc_set_context 'ann', 'restock'",
        "INSERT INTO item VALUES (4, 'ü', NULL)",
        "UPDATE item SET qty = qty + 1 WHERE id < 3",
        "UPDATE item SET id = 33 WHERE id = 3",
        "CREATE TABLE «Late one» (n INT)",
        "INSERT INTO «Late one» VALUES (7)",
        "EXEC sys.sp_cdc_enable_table 'dbo', 'Late one', 'late', @role_name = NULL");
    Published.awaitAll(app);

    // As if the publisher had died between Kafka's commit and saving its progress.
    Publishing.stopAll();
    app.update("EXEC sys.sp_cdc_set_subscription ?, ?", "kafka:" + database.name(), snapshot);
    app.run("DELETE FROM item WHERE id = 1");
    publish();
    Published.awaitAll(app);

    Published items = topic("item");
    assertThat(items.replay()).containsExactlyInAnyOrderElementsOf(app.rows("SELECT * FROM item"));
    assertThat(items.changes())
        .map(value -> value.get("op") + " " + value.getStruct("source").get("app_user"))
        .containsExactlyInAnyOrder(
            "r null", "r null", "r null", "c ann", "u null", "u null", "d null", "c null",
            "d null");
    assertThat(topic("Late_u0020one").events())
        .map(event -> event.key() + " " + Published.text(event.value().getStruct("after")))
        .containsExactly("null 7");
  }

  @Test
  void aValueThatItsSchemaCannotHoldGoesAsText() throws Exception {
    only(Vendor.POSTGRESQL, Vendor.SQLITE);
    app.run(
            "CREATE TABLE odd (id INT PRIMARY KEY, n NUMERIC(5, 1))",
            "INSERT INTO odd VALUES (1, 'NaN')")
        .track("odd");
    publish();
    Published.awaitAll(app);
    app.run("UPDATE odd SET n = 1.5");
    Published.awaitAll(app);

    List<Struct> changes = topic("odd").changes();

    assertThat(changes.get(1).getStruct("before").get("n")).isEqualTo("NaN");
    assertThat(changes.get(1).getStruct("after").get("n")).isEqualTo("1.5");
  }

  @Test
  void aWrappedPoolPublishesUnderTheDatabasesName() throws Exception {
    only(Vendor.POSTGRESQL);
    items();
    try (HikariDataSource pool = new HikariDataSource()) {
      pool.setJdbcUrl(database.bareUrl());
      pool.setMaximumPoolSize(1);
      DataSource source = Hindsight.wrap(pool, Map.of("cdc.kafka", broker.address()));
      try (Client client = new Client(source.getConnection(), vendor)) {
        client.run("DELETE FROM item WHERE id = 1");
      }
      Published.awaitAll(app);
    }

    assertThat(topic("item").replay()).containsExactlyInAnyOrder("2 b 20", "3 c 30");
  }

  @Test
  void topicsThatAreAheadOfTheDatabaseGetNothingMore() throws Exception {
    only(Vendor.H2);
    items();
    publish();
    Published.awaitAll(app);
    Publishing.stopAll();
    app.run("EXEC sys.sp_cdc_disable_db", "DELETE FROM item WHERE id = 1").track("item");

    publish();

    Await.until("publishing ends", () -> Publishing.failure().isPresent());
    assertThat((Throwable) Publishing.failure().get()).hasMessageContaining("ahead");
    assertThat(topic("item").events()).hasSize(3);
  }

  @Test
  void publishingWaitsForTheFirstTableAndEndsWithItsLastConnection() throws Exception {
    only(Vendor.H2);
    Client publishing = publish();
    items();
    Published.awaitAll(app);
    assertThat(topic("item").replay()).hasSize(3);

    publishing.close();

    Await.until(
        "the name is free", () -> app.row("SELECT holder FROM cdc.subscriptions").equals("null"));
  }

  @Test
  void badSettingsFailTheConnection() {
    only(Vendor.H2);
    String servers = "cdc.kafka=" + broker.address();
    assertThatThrownBy(() -> database.captured("cdc.kafka=127.0.0.1"))
        .hasMessageContaining("host:port");
    assertThatThrownBy(() -> database.captured(servers, "cdc.kafka.linger.ms=soon"))
        .hasMessageContaining("linger.ms");
    assertThatThrownBy(() -> database.captured(servers, "cdc.kafka.acks=1"))
        .hasMessageContaining("acks");
    assertThatThrownBy(() -> database.captured(servers, "cdc.kafka.transactional.id=x"))
        .hasMessageContaining("cannot be set");
    assertThatThrownBy(() -> database.captured(servers, "cdc.kafka.topic.prefix=a/b"))
        .hasMessageContaining("topic.prefix");
  }
}
