package dev.hindsight.store;

import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.hindsight.store.segment.StoreFolder;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Gives room for bytes that may be more than the application's heap can spare: a file in this
 * folder that is mapped into memory, has no name, and goes when its buffer is collected.
 */
public record Scratch(Path folder) {
  private static final long HEAP = Runtime.getRuntime().maxMemory();

  /** Up to this size, room is on the heap. */
  public static final long HEAP_BYTES = HEAP / 32;

  /** A value is copied several times on its way to the application. */
  private static final int COPIES = 5;

  private static final long BYTES_BETWEEN_COLLECTIONS = 1 << 30;
  private static final AtomicLong UNCOLLECTED = new AtomicLong();

  /** A buffer of exactly this capacity. */
  public ByteBuffer allocate(int bytes) throws IOException {
    if (bytes <= HEAP_BYTES) {
      return ByteBuffer.allocate(bytes);
    }
    // The collector does not see the disk fill. The JDK does the same for its direct buffers.
    if (UNCOLLECTED.addAndGet(bytes) > BYTES_BETWEEN_COLLECTIONS) {
      UNCOLLECTED.set(bytes);
      System.gc();
    }
    try (FileChannel file = open()) {
      // A full disk fails here. Under a mapping of a file with holes it would crash a later write.
      ByteBuffer zeros = ByteBuffer.allocate(256 * 1024);
      for (int left = bytes; left > 0; ) {
        left -= file.write(zeros.clear().limit(Math.min(left, zeros.capacity())));
      }
      return file.map(FileChannel.MapMode.READ_WRITE, 0, bytes);
    }
  }

  /** An empty file that only its owner can read, and that goes when it is closed. */
  public FileChannel open() throws IOException {
    StoreFolder.createPrivate(folder);
    return FileChannel.open(
        Files.createTempFile(folder, "hindsight", ".scratch"), READ, WRITE, DELETE_ON_CLOSE);
  }

  /** Gives its argument back, unless so many bytes could exhaust the heap. */
  public static int requireFitsHeap(int bytes) {
    if (bytes > HEAP / COPIES) {
      throw new UncheckedIOException(
          new IOException(
              "A value of %s MB is in history, and reading it takes a heap of over %s MB. Raise -Xmx, or leave its column out."
                  .formatted(bytes >> 20, (bytes >> 20) * COPIES)));
    }
    return bytes;
  }
}
