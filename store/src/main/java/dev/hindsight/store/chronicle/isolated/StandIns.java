package dev.hindsight.store.chronicle.isolated;

import java.io.File;
import java.io.FileDescriptor;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.channels.FileChannel;
import java.util.Map;
import java.util.regex.Pattern;
import net.openhft.chronicle.hash.impl.util.CanonicalRandomAccessFiles.FileIOAction;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.helpers.NOPLogger;

/**
 * What Chronicle's classes call in place of the static methods that {@code ChronicleLoader} lists.
 * Each has the name and the erased signature of the method that it replaces.
 */
public final class StandIns {
  private static final Map<String, String> SETTINGS =
      Map.of(
          "background.releaser", "false",
          "chronicle.analytics.disable", "true");

  private static final Pattern PLATFORM_PROPERTY =
      Pattern.compile("(java|jdk|sun|com\\.ibm|os|user|file|line|path)\\..*");

  private StandIns() {}

  /** Hides the application's properties, such as {@code debug} or those for its own Chronicle. */
  public static @Nullable String getProperty(String name) {
    return PLATFORM_PROPERTY.matcher(name).matches()
        ? System.getProperty(name)
        : SETTINGS.get(name);
  }

  public static @Nullable String getProperty(String name, @Nullable String otherwise) {
    String value = getProperty(name);
    return value == null ? otherwise : value;
  }

  /** The original copies {@code ./system.properties} into the JVM's properties. */
  public static void findAndLoadSystemProperties() {}

  /** The original may create {@code ./tmp}. */
  public static String findTmp() {
    return System.getProperty("java.io.tmpdir");
  }

  /** The original may create a folder named {@code target}. */
  public static String findTarget() {
    return findTmp();
  }

  /** Declines an exit hook, which would pin the loader and cannot be added during shutdown. */
  public static boolean add(int priority, Runnable hook) {
    return false;
  }

  /** Chronicle's failures reach us as exceptions. Its log adds only start-up notices. */
  public static Logger getLogger(Class<?> owner) {
    return NOPLogger.NOP_LOGGER;
  }

  public static Logger getLogger(String name) {
    return NOPLogger.NOP_LOGGER;
  }

  /** Goes into file headers. The original reads a resource that cannot be relocated. */
  public static String version() {
    return "hindsight";
  }

  /**
   * The original shares one handle per path, and so would hand out the old file when a path is
   * reused after a delete or a rename. The caller owns this handle and closes it.
   */
  public static RandomAccessFile acquire(File name) {
    return Request.current().file();
  }

  public static void release(File name) {}

  /** File locks are not needed: only the caller that created a file ever writes it. */
  public static boolean tryRunExclusively(File name, FileChannel channel, FileIOAction action)
      throws IOException {
    action.fileIOAction();
    return true;
  }

  public static void acquireSharedFileLock(File name, FileChannel channel) {}

  public static void releaseSharedFileLock(File name) {}

  /** The original needs native code. {@link #map} allocates the space. */
  public static void fallocate(FileDescriptor file, long offset, long length) {}

  public static long map(
      FileChannel channel, FileChannel.MapMode mode, long start, long size, int pageSize)
      throws IOException {
    return Request.current().mapping().map(channel, start, size, pageSize);
  }

  public static boolean isValueInterfaceOrImplClass(Class<?> type) {
    return false;
  }

  /** A map of plain keys and values asks for one value interface only, its global state. */
  public static Class<?> nativeClassFor(Class<?> type) {
    return GlobalState.class.asSubclass(type);
  }

  public static Object newNativeReference(Class<?> type) {
    return type.cast(new GlobalState());
  }
}
