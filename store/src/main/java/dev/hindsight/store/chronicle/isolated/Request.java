package dev.hindsight.store.chronicle.isolated;

import java.io.RandomAccessFile;
import java.util.Objects;

/** Carries to the stand-ins what Chronicle's builder has no setting for. */
record Request(RandomAccessFile file, Mapping mapping) {
  static final ThreadLocal<Request> CURRENT = new ThreadLocal<>();

  static Request current() {
    return Objects.requireNonNull(CURRENT.get(), "No map is being built on this thread");
  }
}
