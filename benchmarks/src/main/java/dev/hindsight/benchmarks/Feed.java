package dev.hindsight.benchmarks;

import java.util.function.IntConsumer;

/** A durable reader of the inserts into {@code entry}. */
interface Feed {
  /**
   * Hands over each new row's key, from where the last reading ended, until the result is closed.
   */
  AutoCloseable read(IntConsumer keys) throws Exception;
}
