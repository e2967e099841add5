package dev.hindsight.kafka;

import dev.hindsight.internal.subscription.Publisher;
import java.util.Map;

/** The driver's way into this module. */
public final class KafkaPublisher implements Publisher {
  @Override
  public Target target(String database, Map<String, String> settings) {
    KafkaSettings checked = KafkaSettings.of(database, settings);
    return new Target("kafka:" + checked.prefix(), new KafkaSink(checked));
  }
}
