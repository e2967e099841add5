package dev.hindsight.store.chronicle;

import dev.hindsight.store.chronicle.isolated.BlockMap;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A file of fixed size that maps long keys to blocks of bytes, backed by a Chronicle Map.
 *
 * <p>One thread may {@link #put} and {@link #force} while any number {@link #get}. No method minds
 * an interrupt or the thread's context class loader. A file is never repaired: one that was not
 * forced after its last put does not open, and its owner fills a new one.
 *
 * <p>Each entry holds {@code | value | CRC-32C of key and value (4) |}. {@link Seal} draws the
 * rest.
 */
public final class BlockFile implements AutoCloseable {
  static final int MAX_ENTRIES = 1 << 24;
  private static final long MAX_CAPACITY_BYTES = 1L << 36;
  private static final Logger LOG = LoggerFactory.getLogger(BlockFile.class);

  private final Path path;
  private final BlockMap map;

  /** Null in a file that was opened for reading. */
  private final @Nullable RandomAccessFile writable;

  private final int maxEntries;

  /**
   * Guards the fields below, and the mapping against being unmapped under a reader. It also keeps
   * threads from meeting at Chronicle's own lock, which spins.
   */
  private final ReadWriteLock lock = new ReentrantReadWriteLock();

  /** In order of arrival while writing; complete and ascending in an opened file. */
  private long[] keys;

  private int keyCount;
  private boolean sealed;
  private boolean overwriteFailed;
  private boolean closed;

  private BlockFile(
      Path path, BlockMap map, @Nullable RandomAccessFile writable, int maxEntries, long[] keys) {
    this.path = path;
    this.map = map;
    this.writable = writable;
    this.maxEntries = maxEntries;
    this.keys = keys;
    this.keyCount = keys.length;
  }

  /**
   * Creates a file that only its owner can read, and allocates all of its disk space.
   *
   * <p>It holds {@code capacityBytes} of values in up to {@code maxEntries} entries, whatever their
   * sizes, and has headroom for values of up to 8 KB that grow by being overwritten.
   *
   * @throws IOException if the file exists, or if the disk is full, which leaves no file behind
   */
  public static BlockFile create(Path file, long capacityBytes, int maxEntries) throws IOException {
    if (capacityBytes < 0 || capacityBytes > MAX_CAPACITY_BYTES) {
      throw new IllegalArgumentException("capacityBytes is out of range: " + capacityBytes);
    }
    if (maxEntries < 1 || maxEntries > MAX_ENTRIES) {
      throw new IllegalArgumentException("maxEntries is out of range: " + maxEntries);
    }
    if (file.getFileSystem().supportedFileAttributeViews().contains("posix")) {
      Files.createFile(
          file, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
    } else {
      Files.createFile(file);
    }
    try {
      return ChronicleLoader.call(
          "Cannot create " + file, () -> layOut(file, capacityBytes, maxEntries));
    } catch (IOException e) {
      try {
        Files.deleteIfExists(file);
      } catch (IOException alsoFailed) {
        e.addSuppressed(alsoFailed);
      }
      throw e;
    }
  }

  private static BlockFile layOut(Path file, long capacityBytes, int maxEntries)
      throws IOException, ReflectiveOperationException {
    RandomAccessFile out = new RandomAccessFile(file.toFile(), "rw");
    BlockMap map = null;
    try {
      map = ChronicleLoader.maps().create(file.toFile(), out, capacityBytes, maxEntries);
      Seal.reserve(out, maxEntries);
      return new BlockFile(file, map, out, maxEntries, new long[0]);
    } catch (Throwable e) {
      try (out) {
        if (map != null) {
          map.close();
        }
      }
      throw e;
    }
  }

  /**
   * Opens, for reading only, a file that was forced after its last put.
   *
   * @throws IOException if it is missing, unfinished, foreign or damaged. Damage to an entry shows
   *     only when that entry is read.
   */
  public static BlockFile open(Path file) throws IOException {
    return ChronicleLoader.call(
        "Cannot open " + file,
        () -> {
          try (RandomAccessFile in = new RandomAccessFile(file.toFile(), "r")) {
            long[] keys = Seal.verify(in);
            BlockMap map = ChronicleLoader.maps().open(file.toFile(), in);
            return new BlockFile(file, map, null, keys.length, keys);
          }
        });
  }

  /**
   * Stores the value, in place of any that the key had. Readers see all of it or none of it.
   *
   * @throws IOException if the file is full, closed or read-only. A full file keeps its values and
   *     can still be forced.
   */
  public void put(long key, byte[] value) throws IOException {
    byte[] entry = Arrays.copyOf(value, value.length + Integer.BYTES);
    ByteBuffer.wrap(entry).putInt(value.length, checksum(key, value, value.length));
    lock.writeLock().lock();
    try {
      RandomAccessFile file = requireWritable();
      boolean isNew = !map.contains(key);
      if (overwriteFailed || (isNew && keyCount == maxEntries)) {
        throw new IOException(path + " is full");
      }
      if (sealed) {
        Seal.erase(file);
        sealed = false;
      }
      try {
        map.put(key, entry);
      } catch (IllegalStateException | IllegalArgumentException e) {
        // Chronicle frees the old value's space before it gives up. No later put may reuse it.
        overwriteFailed = !isNew;
        throw new IOException(path + " is full: no room for " + value.length + " bytes", e);
      }
      if (isNew) {
        remember(key);
      }
    } finally {
      lock.writeLock().unlock();
    }
  }

  private void remember(long key) {
    if (keyCount == keys.length) {
      keys = Arrays.copyOf(keys, Math.max(16, keyCount * 2));
    }
    keys[keyCount++] = key;
  }

  /**
   * Returns the key's value, or null if it has none.
   *
   * @throws IOException if the entry is damaged or the file is closed
   */
  public byte @Nullable [] get(long key) throws IOException {
    byte[] entry = read(key);
    if (entry == null) {
      return null;
    }
    int length = entry.length - Integer.BYTES;
    if (length < 0 || ByteBuffer.wrap(entry).getInt(length) != checksum(key, entry, length)) {
      throw new IOException(cannotRead(key, "its checksum does not match"));
    }
    return Arrays.copyOf(entry, length);
  }

  private byte @Nullable [] read(long key) throws IOException {
    lock.readLock().lock();
    try {
      requireOpen();
      byte[] entry = map.get(key);
      if (entry == null && writable == null && Arrays.binarySearch(keys, key) >= 0) {
        throw new IOException("its key is damaged");
      }
      return entry;
    } catch (IOException | RuntimeException | InternalError e) {
      // InternalError is how the JVM reports a mapped page that the disk could not supply.
      throw new IOException(cannotRead(key, e.getMessage()), e);
    } finally {
      lock.readLock().unlock();
    }
  }

  private String cannotRead(long key, @Nullable String reason) {
    return "Cannot read block " + key + " of " + path + ": " + reason;
  }

  /**
   * Makes every put so far durable, and the file fit to be opened until the next put. The folder
   * that names the file is not synced. Does nothing to a file that was opened for reading.
   */
  public void force() throws IOException {
    RandomAccessFile file = writable;
    // Only the writer's thread changes the seal, so readers need not wait for the disk.
    lock.readLock().lock();
    try {
      requireOpen();
      if (file == null) {
        return;
      }
      long[] sorted = Arrays.copyOf(keys, keyCount);
      Arrays.sort(sorted);
      // Values first: an overwritten value that never reached the disk would still pass its CRC.
      file.getFD().sync();
      sealed = true;
      Seal.write(file, map.structure(), sorted);
      file.getFD().sync();
    } finally {
      lock.readLock().unlock();
    }
  }

  /** Waits for calls in progress and releases the file without forcing it. Safe to repeat. */
  @Override
  public void close() {
    lock.writeLock().lock();
    try {
      if (!closed) {
        closed = true;
        ChronicleLoader.call("Cannot close " + path, this::release);
      }
    } catch (IOException e) {
      LOG.warn("{} may stay mapped until the JVM exits", path, e);
    } finally {
      lock.writeLock().unlock();
    }
  }

  private BlockFile release() throws IOException {
    try (writable) {
      map.close();
    }
    return this;
  }

  private void requireOpen() throws IOException {
    if (closed) {
      throw new IOException(path + " is closed");
    }
  }

  private RandomAccessFile requireWritable() throws IOException {
    requireOpen();
    if (writable == null) {
      throw new IOException(path + " is open for reading only");
    }
    return writable;
  }

  private static int checksum(long key, byte[] value, int length) {
    CRC32C crc = new CRC32C();
    crc.update(ByteBuffer.allocate(Long.BYTES).putLong(key).array());
    crc.update(value, 0, length);
    return (int) crc.getValue();
  }
}
