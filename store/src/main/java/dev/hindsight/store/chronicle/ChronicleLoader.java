package dev.hindsight.store.chronicle;

import dev.hindsight.store.chronicle.CallRedirector.Method;
import dev.hindsight.store.chronicle.isolated.BlockMap;
import java.io.IOException;
import java.io.InputStream;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/**
 * Chronicle's private class loader. It has a module of its own, so the parts of the JDK that
 * Chronicle needs are opened to nobody else. It shows Chronicle none of the application's classes
 * or resources, and reroutes the calls by which Chronicle would change the JVM around it.
 *
 * <p>Shading relocates the class names in these strings together with the classes.
 */
final class ChronicleLoader extends ClassLoader {
  private static final String CHRONICLE = "net.openhft.";
  private static final String SLF4J = "org.slf4j.";
  private static final String FILES =
      "net.openhft.chronicle.hash.impl.util.CanonicalRandomAccessFiles";
  private static final String ISOLATED = BlockMap.class.getPackageName() + ".";

  /** StandIns gives the reason for each. */
  private static final CallRedirector REDIRECTOR =
      new CallRedirector(
          Set.of(
              new Method("java.lang.System", "getProperty"),
              new Method("org.slf4j.LoggerFactory", "getLogger"),
              new Method(FILES, "acquire"),
              new Method(FILES, "release"),
              new Method(FILES, "tryRunExclusively"),
              new Method(FILES, "acquireSharedFileLock"),
              new Method(FILES, "releaseSharedFileLock"),
              new Method("net.openhft.chronicle.core.Jvm", "findAndLoadSystemProperties"),
              new Method("net.openhft.chronicle.core.OS", "findTarget"),
              new Method("net.openhft.chronicle.core.OS", "findTmp"),
              new Method("net.openhft.chronicle.core.OS", "map"),
              new Method("net.openhft.chronicle.core.shutdown.PriorityHook", "add"),
              new Method("net.openhft.chronicle.hash.impl.util.BuildVersion", "version"),
              new Method("net.openhft.chronicle.hash.impl.util.jna.PosixFallocate", "fallocate"),
              new Method("net.openhft.chronicle.values.Values", "isValueInterfaceOrImplClass"),
              new Method("net.openhft.chronicle.values.Values", "nativeClassFor"),
              new Method("net.openhft.chronicle.values.Values", "newNativeReference")),
          ISOLATED + "StandIns");

  static {
    registerAsParallelCapable();
  }

  private static final ChronicleLoader INSTANCE = new ChronicleLoader();

  private static BlockMap.@Nullable Factory factory;

  private ChronicleLoader() {
    super("hindsight-chronicle", getPlatformClassLoader());
  }

  /** Starts Chronicle on first use. Call it inside {@link #call}. */
  static synchronized BlockMap.Factory maps() throws ReflectiveOperationException {
    if (factory == null) {
      ModuleOpenings.openTo(INSTANCE.getUnnamedModule());
      factory =
          INSTANCE
              .loadClass(ISOLATED + "ChronicleBlockMap$Maps")
              .asSubclass(BlockMap.Factory.class)
              .getConstructor()
              .newInstance();
    }
    return factory;
  }

  /**
   * Runs the task on a short-lived thread and waits for it, keeping the caller's interrupt status.
   * Chronicle finds classes through the context class loader, and an interrupt would close the
   * channel that it reads and writes.
   *
   * @param failure how the message of any exception begins
   */
  static <T> T call(String failure, Callable<T> task) throws IOException {
    try {
      return CompletableFuture.supplyAsync(() -> unchecked(task), ChronicleLoader::start).join();
    } catch (CompletionException e) {
      throw new IOException(failure + ": " + e.getCause(), e.getCause());
    }
  }

  private static <T> T unchecked(Callable<T> task) {
    try {
      return task.call();
    } catch (Exception e) {
      throw new CompletionException(e);
    }
  }

  private static void start(Runnable task) {
    Thread thread = new Thread(null, task, "hindsight-block-file", 0, false);
    thread.setDaemon(true);
    thread.setContextClassLoader(INSTANCE);
    thread.start();
  }

  @Override
  protected Class<?> findClass(String name) throws ClassNotFoundException {
    if (name.startsWith(SLF4J) || name.startsWith(BlockMap.class.getName())) {
      return Class.forName(name, false, ChronicleLoader.class.getClassLoader());
    }
    if (!name.startsWith(CHRONICLE) && !name.startsWith(ISOLATED)) {
      throw new ClassNotFoundException(name);
    }
    byte[] bytes = read(name);
    if (name.startsWith(CHRONICLE)) {
      bytes = REDIRECTOR.redirect(bytes);
    }
    return defineClass(name, bytes, 0, bytes.length, ChronicleLoader.class.getProtectionDomain());
  }

  /** Reads a class as a resource, which works wherever our jar is, even nested in another. */
  private static byte[] read(String name) throws ClassNotFoundException {
    String resource = "/" + name.replace('.', '/') + ".class";
    // Some loaders read jars through a channel, which an interrupt would close.
    boolean interrupted = Thread.interrupted();
    try (InputStream in = ChronicleLoader.class.getResourceAsStream(resource)) {
      if (in == null) {
        throw new ClassNotFoundException(name);
      }
      return in.readAllBytes();
    } catch (IOException e) {
      throw new ClassNotFoundException(name, e);
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }
}
