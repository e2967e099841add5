package dev.hindsight.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.hindsight.internal.subscription.Publishing;
import dev.hindsight.kafka.testing.Broker;
import dev.hindsight.testing.Await;
import dev.hindsight.testing.Client;
import dev.hindsight.testing.TestDatabase;
import dev.hindsight.testing.Vendor;
import io.debezium.engine.ChangeEvent;
import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.format.Json;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.TreeMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Real Debezium and Hindsight watch the same statements on PostgreSQL. */
@Timeout(240)
class DebeziumIT {
  private static final ObjectMapper JSON = new ObjectMapper();

  private static final String VALUES =
      """
      true, -7, 9007199254740993, 1.5, 0.1, -12.30, 3.14159, 'Grüße "x"', 'ab', '\\x00ff',
      '123e4567-e89b-12d3-a456-426614174000', '{"a": [1, null]}', '1969-12-31', '12:30:00.25', '12:30:00.25',
      '2024-02-29 12:30:00.000001', '1901-02-03 04:05:06.789', '2024-02-29 12:30:00.5+02', '2024-02-29 12:30:00+02'""";

  @Test
  void keysValuesSchemasAndTombstonesAreDebeziums() throws Exception {
    try (TestDatabase database = Vendor.POSTGRESQL.create()) {
      Broker broker = Broker.shared();
      Client app = database.captured();
      app.run(
              """
              CREATE TABLE typed (id int PRIMARY KEY, yes boolean, small smallint, big bigint, r real,
                d double precision, price numeric(9,2), free numeric, t text, c char(3), b bytea, u uuid,
                j jsonb, dt date, tm time, tm3 time(3), ts timestamp, ts3 timestamp(3), tz timestamptz,
                tz0 timestamptz(0))""",
              "CREATE TABLE pair (a int, b varchar(9), n int, PRIMARY KEY (a, b))",
              "CREATE TABLE keyless (n int)",
              "ALTER TABLE typed REPLICA IDENTITY FULL",
              "ALTER TABLE pair REPLICA IDENTITY FULL",
              "ALTER TABLE keyless REPLICA IDENTITY FULL",
              "INSERT INTO typed VALUES (1, " + VALUES + ")")
          .track("typed", "pair", "keyless");
      database.captured("cdc.kafka=" + broker.address());
      Published.awaitAll(app);

      List<ChangeEvent<String, String>> theirs;
      try {
        theirs = watchStatements(database, app);
        Published.awaitAll(app);
      } finally {
        Publishing.stopAll();
      }

      for (String table : List.of("typed", "pair", "keyless")) {
        String topic = database.name() + ".public." + table;
        Map<String, List<String>> expected = new TreeMap<>();
        for (ChangeEvent<String, String> event : theirs) {
          // Debezium also follows the delete of a row without a key with an empty record.
          if (event.destination().equals(topic) && (event.key() != null || event.value() != null)) {
            add(expected, event.key(), event.value());
          }
        }
        Map<String, List<String>> ours = new TreeMap<>();
        for (ConsumerRecord<byte[], byte[]> record : broker.read(topic)) {
          add(ours, text(record.key()), text(record.value()));
        }
        assertThat(ours).isNotEmpty().isEqualTo(expected);
      }
    }
  }

  private static List<ChangeEvent<String, String>> watchStatements(
      TestDatabase database, Client app) throws Exception {
    List<ChangeEvent<String, String>> events = new CopyOnWriteArrayList<>();
    try (DebeziumEngine<ChangeEvent<String, String>> debezium =
        DebeziumEngine.create(Json.class)
            .using(settings(database))
            .notifying(
                event -> {
                  events.add(event);
                })
            .build()) {
      new Thread(debezium).start();
      Await.until("Debezium has its snapshot", () -> !events.isEmpty());
      app.run(
          "INSERT INTO typed VALUES (2, " + VALUES + ")",
          "INSERT INTO typed (id) VALUES (3)",
          "UPDATE typed SET t = NULL, price = price * 2 WHERE id = 1",
          "UPDATE typed SET id = 22 WHERE id = 2",
          "DELETE FROM typed WHERE id = 3",
          "ALTER TABLE pair ADD extra text",
          "INSERT INTO keyless VALUES (1), (1)",
          "UPDATE keyless SET n = 2",
          "DELETE FROM keyless",
          "INSERT INTO pair VALUES (1, 'x', 1, 'e')",
          "UPDATE pair SET n = 2, extra = 'last'");
      Await.until(
          "Debezium has the last statement",
          () ->
              String.valueOf(events.get(events.size() - 1).value()).contains("\"extra\":\"last\""));
    }
    return events;
  }

  private static Properties settings(TestDatabase database) {
    Properties settings = new Properties();
    settings.put("name", "comparison");
    settings.put("connector.class", "io.debezium.connector.postgresql.PostgresConnector");
    settings.put("offset.storage", "org.apache.kafka.connect.storage.MemoryOffsetBackingStore");
    settings.put("database.hostname", "127.0.0.1");
    settings.put("database.port", Vendor.POSTGRESQL.port());
    settings.put("database.user", "postgres");
    settings.put("database.dbname", database.name());
    settings.put("topic.prefix", database.name());
    settings.put("plugin.name", "pgoutput");
    settings.put("slot.name", database.name());
    settings.put("slot.drop.on.stop", "true");
    settings.put("publication.autocreate.mode", "filtered");
    settings.put("schema.include.list", "public");
    return settings;
  }

  private static String text(byte[] bytes) {
    return bytes == null ? null : new String(bytes, UTF_8);
  }

  /** Leaves out what tells of the producer and the moment, and a decimal's declared precision. */
  private static void add(Map<String, List<String>> byKey, String key, String value)
      throws IOException {
    String event = "tombstone";
    if (value != null) {
      JsonNode tree = JSON.readTree(value);
      ObjectNode payload = (ObjectNode) tree.get("payload");
      payload.remove(List.of("transaction", "ts_ms", "ts_us", "ts_ns"));
      ((ObjectNode) payload.get("source")).retain("name", "db", "schema", "table");
      for (JsonNode field : tree.get("schema").get("fields")) {
        if (field.get("field").asText().equals("source")) {
          ((ObjectNode) field).retain("type", "optional", "field");
        }
      }
      tree.findValues("parameters")
          .forEach(parameters -> ((ObjectNode) parameters).remove("connect.decimal.precision"));
      event = tree.toString();
    }
    byKey.computeIfAbsent(String.valueOf(key), unseen -> new ArrayList<>()).add(event);
  }
}
