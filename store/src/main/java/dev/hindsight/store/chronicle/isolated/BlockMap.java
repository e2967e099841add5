package dev.hindsight.store.chronicle.isolated;

import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import org.jspecify.annotations.Nullable;

/**
 * A persisted map, as seen from outside Chronicle's class loader. Reads may overlap each other; the
 * caller keeps everything else apart. Chronicle's own failures arrive unchecked.
 */
public interface BlockMap {
  /** Makes maps, on a thread that nobody interrupts. A map has no further use for its handle. */
  interface Factory {
    /** Lays a map out in an empty file, and allocates its disk space. */
    BlockMap create(File name, RandomAccessFile file, long capacityBytes, int maxEntries)
        throws IOException;

    /** Maps a file whose structure the caller has verified. The file is never written. */
    BlockMap open(File name, RandomAccessFile file) throws IOException;
  }

  /**
   * The bytes at the start of the file that Chronicle trusts without a check: header, hash table
   * and free list.
   *
   * @param length where they end and the entries begin
   * @param lockOffset where among them the 8-byte lock lies, which every read changes
   */
  record Structure(long length, long lockOffset) {}

  Structure structure();

  boolean contains(long key);

  void put(long key, byte[] value);

  byte @Nullable [] get(long key) throws IOException;

  void close();
}
