package dev.hindsight.kafka.testing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.Await;
import dev.hindsight.testing.TestDatabase;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import kafka.tools.StorageTool;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.common.utils.Utils;

/** A real Kafka broker on loopback, in a process of its own so that it can be killed. */
public final class Broker {
  private static Broker shared;

  private final Path folder = Files.createTempDirectory("hindsight-kafka");
  private final int port;
  private Process process;

  private Broker() throws IOException {
    int controller;
    try (ServerSocket first = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        ServerSocket second = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      port = first.getLocalPort();
      controller = second.getLocalPort();
    }
    Files.writeString(
        folder.resolve("server.properties"),
        """
        process.roles=broker,controller
        node.id=1
        listeners=PLAINTEXT://127.0.0.1:%d,CONTROLLER://127.0.0.1:%d
        controller.listener.names=CONTROLLER
        controller.quorum.voters=1@127.0.0.1:%2$d
        log.dirs=%s
        num.partitions=3
        auto.create.topics.enable=false
        offsets.topic.replication.factor=1
        transaction.state.log.replication.factor=1
        transaction.state.log.min.isr=1
        transaction.state.log.num.partitions=1
        log.cleaner.dedupe.buffer.size=4000000
        broker.heartbeat.interval.ms=500
        broker.session.timeout.ms=3000
        """
            .formatted(port, controller, folder.resolve("data").toString().replace('\\', '/')));
  }

  /** The broker of this JVM's tests, which ends with it. */
  public static synchronized Broker shared() throws Exception {
    if (shared == null) {
      Broker broker = new Broker();
      Runtime.getRuntime()
          .addShutdownHook(
              new Thread(
                  () -> {
                    broker.kill();
                    TestDatabase.delete(broker.folder);
                  }));
      shared = broker;
    }
    shared.start();
    return shared;
  }

  public String address() {
    return "127.0.0.1:" + port;
  }

  /** Starts the broker unless it is running. */
  public void start() throws Exception {
    if (process != null && process.isAlive()) {
      return;
    }
    Path log = folder.resolve("broker.log");
    process = Jvm.start(Broker.class, log, folder.toString());
    Await.until(
        "the broker listens",
        () -> {
          assertThat(process.isAlive()).as(Files.readString(log)).isTrue();
          try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
            return socket.isConnected();
          } catch (IOException notYet) {
            return false;
          }
        });
  }

  public void kill() {
    process.destroyForcibly().onExit().join();
  }

  public Admin admin() {
    return Admin.create(Map.of("bootstrap.servers", address()));
  }

  /** All that a read_committed consumer gets of a topic, once no transaction is open on it. */
  public List<ConsumerRecord<byte[], byte[]>> read(String topic) throws Exception {
    List<ConsumerRecord<byte[], byte[]>> records = new ArrayList<>();
    try (Admin admin = admin();
        KafkaConsumer<byte[], byte[]> consumer =
            new KafkaConsumer<>(
                Map.of(
                    "bootstrap.servers",
                    address(),
                    "isolation.level",
                    "read_committed",
                    "auto.offset.reset",
                    "earliest",
                    "fetch.max.wait.ms",
                    20),
                new ByteArrayDeserializer(),
                new ByteArrayDeserializer())) {
      List<TopicPartition> partitions =
          consumer.partitionsFor(topic).stream()
              .map(each -> new TopicPartition(topic, each.partition()))
              .toList();
      consumer.assign(partitions);
      for (TopicPartition partition : partitions) {
        long end =
            admin
                .listOffsets(Map.of(partition, OffsetSpec.latest()))
                .partitionResult(partition)
                .get()
                .offset();
        Await.until(
            partition + " is read",
            () -> {
              consumer.poll(Duration.ofMillis(20)).forEach(records::add);
              return consumer.position(partition) >= end;
            });
      }
    }
    return records;
  }

  public static void main(String[] arguments) throws IOException {
    String config = Path.of(arguments[0], "server.properties").toString();
    if (!Files.exists(Path.of(arguments[0], "data"))) {
      StorageTool.execute(
          new String[] {"format", "--config", config, "--cluster-id", Uuid.randomUuid().toString()},
          System.out);
    }
    new KafkaRaftServer(KafkaConfig.fromProps(Utils.loadProps(config)), Time.SYSTEM).startup();
    Jvm.haltWithParent();
  }
}
