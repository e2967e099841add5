package dev.hindsight.packaging;

import dev.hindsight.store.chronicle.BlockFile;
import java.nio.file.Path;

/**
 * Uses each bundled library from a JVM that has only the shaded jar. Tests compile against the
 * unshaded classes, so relocated ones are reached by reflection.
 */
final class Probe {
  private static final String SHADED = "dev.hindsight.shaded.";

  record Point(int x, String label) {}

  private Probe() {}

  public static void main(String[] args) throws Exception {
    if (args[0].equals("log")) {
      log();
    } else {
      useLibraries();
    }
  }

  private static void log() throws ReflectiveOperationException {
    Object logger =
        type("org.slf4j.LoggerFactory").getMethod("getLogger", String.class).invoke(null, "probe");
    Class<?> api = type("org.slf4j.Logger");
    api.getMethod("debug", String.class).invoke(logger, "hidden");
    api.getMethod("warn", String.class, Object.class, Object.class)
        .invoke(logger, "it's {} o'clock", 5, new IllegalStateException("the cause"));
  }

  private static void useLibraries() throws Exception {
    Path path = Path.of("blocks");
    try (BlockFile file = BlockFile.create(path, 100, 1)) {
      file.put(1, new byte[] {42});
      file.force();
    }
    try (BlockFile file = BlockFile.open(path)) {
      System.out.println(file.get(1)[0]);
    }
    System.out.println(System.getProperty("planted"));

    Class<?> gson = type("com.google.gson.Gson");
    System.out.println(
        gson.getMethod("fromJson", String.class, Class.class)
            .invoke(gson.getConstructor().newInstance(), "{x: 1, label: a}", Point.class));

    Class<?> caffeine = type("com.github.benmanes.caffeine.cache.Caffeine");
    Object builder = caffeine.getMethod("newBuilder").invoke(null);
    caffeine.getMethod("maximumSize", long.class).invoke(builder, 10);
    Object cache = caffeine.getMethod("build").invoke(builder);
    Class<?> cacheApi = type("com.github.benmanes.caffeine.cache.Cache");
    cacheApi.getMethod("put", Object.class, Object.class).invoke(cache, "key", "cached");
    System.out.println(cacheApi.getMethod("getIfPresent", Object.class).invoke(cache, "key"));

    Object parser =
        type("net.sf.jsqlparser.parser.CCJSqlParserUtil")
            .getMethod("newParser", String.class)
            .invoke(null, "delete from t");
    System.out.println(parser.getClass().getMethod("Statement").invoke(parser));
  }

  private static Class<?> type(String name) throws ClassNotFoundException {
    return Class.forName(SHADED + name);
  }
}
