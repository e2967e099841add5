package dev.hindsight.store.segment;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A numbered folder under a database's store, which this process holds by a file lock. A folder
 * whose process has ended is taken over with what it contains.
 */
public final class StoreFolder implements AutoCloseable {
  private static final String LOCK = "lock";

  private final Path path;
  private final FileChannel lock;

  private StoreFolder(Path path, FileChannel lock) {
    this.path = path;
    this.lock = lock;
  }

  public static StoreFolder claim(Path database) throws IOException {
    for (int slot = 0; ; slot++) {
      StoreFolder folder = tryClaim(database.resolve(Integer.toString(slot)));
      if (folder != null) {
        return folder;
      }
    }
  }

  private static @Nullable StoreFolder tryClaim(Path path) throws IOException {
    createPrivate(path);
    // Closing any channel on a file drops all of this process's locks on it, so a folder that this
    // JVM holds must not even be probed. System properties are shared by all class loaders.
    if (System.getProperties().putIfAbsent(heldKey(path), "held") != null) {
      return null;
    }
    StoreFolder folder = null;
    try {
      FileChannel channel =
          FileChannel.open(path.resolve(LOCK), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
      try {
        folder = channel.tryLock() == null ? null : new StoreFolder(path, channel);
      } finally {
        if (folder == null) {
          channel.close();
        }
      }
    } finally {
      if (folder == null) {
        System.clearProperty(heldKey(path));
      }
    }
    return folder;
  }

  private static String heldKey(Path path) {
    return "hindsight.store." + path.toAbsolutePath().normalize();
  }

  /** Makes the folder, and those above it, for their owner alone. */
  public static void createPrivate(Path path) throws IOException {
    if (path.getFileSystem().supportedFileAttributeViews().contains("posix")) {
      Files.createDirectories(
          path, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    } else {
      Files.createDirectories(path);
    }
  }

  /**
   * Deletes every folder of the database's store that no process holds, then the store if empty.
   */
  public static void deleteUnheld(Path database) throws IOException {
    if (!Files.isDirectory(database)) {
      return;
    }
    for (Path slot : list(database)) {
      try (StoreFolder folder = Files.isDirectory(slot) ? tryClaim(slot) : null) {
        if (folder != null) {
          for (Path file : list(slot)) {
            Files.deleteIfExists(file);
          }
          Files.deleteIfExists(slot);
        }
      }
    }
    if (list(database).isEmpty()) {
      Files.deleteIfExists(database);
    }
  }

  public Path path() {
    return path;
  }

  /** Whether nobody has deleted the folder since it was claimed. */
  public boolean exists() {
    return Files.exists(path.resolve(LOCK));
  }

  /** All files but the lock, by name. */
  public List<Path> files() throws IOException {
    return list(path).stream().filter(file -> !file.endsWith(LOCK)).toList();
  }

  private static List<Path> list(Path folder) throws IOException {
    try (Stream<Path> files = Files.list(folder)) {
      return files.sorted().toList();
    }
  }

  @Override
  public void close() throws IOException {
    try {
      lock.close();
    } finally {
      System.clearProperty(heldKey(path));
    }
  }
}
