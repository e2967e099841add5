package dev.hindsight.internal.subscription;

import dev.hindsight.Subscription;
import java.util.Map;

/** What the Kafka module provides, through ServiceLoader, so that the driver need not know it. */
public interface Publisher {
  /** A subscription's name, and where its transactions go. */
  record Target(String name, Subscription.Sink sink) {}

  /**
   * Checks the settings, and contacts nothing.
   *
   * @param settings those under {@code cdc.kafka.}, and {@code bootstrap.servers}
   * @throws IllegalArgumentException if one is not valid
   */
  Target target(String database, Map<String, String> settings);
}
