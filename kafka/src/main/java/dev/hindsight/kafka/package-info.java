/** Publishes history to Kafka when {@code cdc.kafka} is set. It has no API of its own. */
@NullMarked
package dev.hindsight.kafka;

import org.jspecify.annotations.NullMarked;
