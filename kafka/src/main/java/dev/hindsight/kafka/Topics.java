package dev.hindsight.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.hindsight.Lsn;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.TopicConfig;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.TopicExistsException;
import org.jspecify.annotations.Nullable;

/** Creates the topics that are missing, and reads how far they have come. */
final class Topics implements AutoCloseable {
  private static final String WEEK = Long.toString(Duration.ofDays(7).toMillis());
  private static final Duration READ_TIMEOUT = Duration.ofMinutes(1);

  /** Every event stays for a week, and each row's last for good, so that a replay stays whole. */
  private static final Map<String, String> KEYED =
      Map.of(
          TopicConfig.CLEANUP_POLICY_CONFIG, TopicConfig.CLEANUP_POLICY_COMPACT,
          TopicConfig.MIN_COMPACTION_LAG_MS_CONFIG, WEEK,
          TopicConfig.DELETE_RETENTION_MS_CONFIG, WEEK);

  private static final Map<String, String> POSITION =
      Map.of(
          TopicConfig.CLEANUP_POLICY_CONFIG,
          TopicConfig.CLEANUP_POLICY_COMPACT,
          TopicConfig.SEGMENT_BYTES_CONFIG,
          Integer.toString(16 << 20));

  private final KafkaSettings settings;
  private final Admin admin;
  private final Set<String> existing = new HashSet<>();

  Topics(KafkaSettings settings) {
    this.settings = settings;
    this.admin = Admin.create(settings.admin());
  }

  void ensure(String topic, boolean keyed) throws ExecutionException, InterruptedException {
    if (!existing.contains(topic)) {
      create(
          new NewTopic(topic, Optional.empty(), Optional.empty())
              .configs(keyed ? KEYED : Map.of()));
    }
  }

  /** Looks first, because a user without the right to create gets no word that a topic exists. */
  private boolean create(NewTopic topic) throws ExecutionException, InterruptedException {
    existing.addAll(admin.listTopics().names().get());
    if (existing.contains(topic.name())) {
      return false;
    }
    try {
      admin.createTopics(List.of(topic)).all().get();
      existing.add(topic.name());
      return true;
    } catch (ExecutionException e) {
      if (e.getCause() instanceof TopicExistsException) {
        return false;
      }
      throw e;
    }
  }

  ProducerRecord<byte[], byte[]> position(Lsn lsn) {
    return new ProducerRecord<>(
        settings.positionTopic(), 0, "lsn".getBytes(UTF_8), lsn.toString().getBytes(UTF_8));
  }

  /**
   * The last committed position. Call this only after the earlier publishers have been shut out.
   * The search widens from the end, past what they left aborted.
   */
  @Nullable Lsn lastPosition() throws ExecutionException, InterruptedException {
    if (create(
        new NewTopic(settings.positionTopic(), Optional.of(1), Optional.empty())
            .configs(POSITION))) {
      return null;
    }
    TopicPartition partition = new TopicPartition(settings.positionTopic(), 0);
    long end =
        requireNonNull(
                admin
                    .listOffsets(Map.of(partition, OffsetSpec.latest()))
                    .all()
                    .get()
                    .get(partition))
            .offset();
    try (Consumer<byte[], byte[]> consumer = new KafkaConsumer<>(settings.consumer())) {
      consumer.assign(List.of(partition));
      for (long span = 16; ; span *= 16) {
        consumer.seek(partition, Math.max(0, end - span));
        Lsn last = readTo(consumer, partition, end);
        if (last != null || span >= end) {
          return last;
        }
      }
    }
  }

  private static @Nullable Lsn readTo(
      Consumer<byte[], byte[]> consumer, TopicPartition partition, long end) {
    long deadline = System.nanoTime() + READ_TIMEOUT.toNanos();
    Lsn last = null;
    while (consumer.position(partition) < end) {
      for (ConsumerRecord<byte[], byte[]> record : consumer.poll(Duration.ofMillis(100))) {
        last = Lsn.parse(new String(record.value(), UTF_8));
      }
      if (System.nanoTime() - deadline > 0) {
        throw new TimeoutException("Cannot read " + partition + " to its end");
      }
    }
    return last;
  }

  @Override
  public void close() {
    admin.close(Duration.ZERO);
  }
}
