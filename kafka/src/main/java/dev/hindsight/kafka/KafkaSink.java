package dev.hindsight.kafka;

import static java.util.Objects.requireNonNull;

import dev.hindsight.Change;
import dev.hindsight.Lsn;
import dev.hindsight.Subscription;
import dev.hindsight.Transaction;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.jspecify.annotations.Nullable;

/**
 * Publishes each batch of transactions, together with its last LSN, in one Kafka transaction.
 *
 * <p>That makes it exactly once whatever the lease says: opening fences every earlier producer and
 * settles its open transaction, and only then reads the LSN. After any failure the producer is
 * thrown away, so a commit whose outcome is unknown is decided the same way.
 */
final class KafkaSink implements Subscription.Sink {
  private final KafkaSettings settings;
  private final Events events;
  private @Nullable Producer<byte[], byte[]> producer;
  private @Nullable Topics topics;
  private @Nullable Lsn pending;

  KafkaSink(KafkaSettings settings) {
    this.settings = settings;
    this.events = new Events(settings);
  }

  @Override
  public @Nullable Lsn open() throws ExecutionException, InterruptedException {
    producer = new KafkaProducer<>(settings.producer());
    producer.initTransactions();
    topics = new Topics(settings);
    return topics.lastPosition();
  }

  @Override
  public void accept(Transaction transaction) throws ExecutionException, InterruptedException {
    if (pending == null) {
      requireNonNull(producer).beginTransaction();
    }
    pending = transaction.lsn();
    long total = 0;
    Map<String, Long> perTopic = new HashMap<>();
    for (Change change : transaction.changes()) {
      String topic = events.topic(change.table());
      requireNonNull(topics).ensure(topic, !change.table().key().isEmpty());
      Events.Place place = new Events.Place(++total, perTopic.merge(topic, 1L, Long::sum));
      events.records(transaction, change, place).forEach(this::send);
    }
  }

  /** A send that fails makes the commit fail. */
  private void send(ProducerRecord<byte[], byte[]> record) {
    var unused = requireNonNull(producer).send(record);
  }

  @Override
  public void flush() {
    if (pending != null) {
      send(requireNonNull(topics).position(pending));
      requireNonNull(producer).commitTransaction();
      pending = null;
    }
  }

  @Override
  public void close() {
    pending = null;
    if (producer != null) {
      producer.close(Duration.ZERO);
      producer = null;
    }
    if (topics != null) {
      topics.close();
      topics = null;
    }
  }
}
