package dev.hindsight.capture.log;

import dev.hindsight.capture.catalog.Config;
import dev.hindsight.capture.catalog.State;
import dev.hindsight.store.StoreView;

/** Everything that one query sees of history. It stays the same until it is closed. */
public record History(Config config, State state, StoreView view) implements AutoCloseable {
  @Override
  public void close() {
    view.close();
  }
}
