package dev.hindsight.internal.logging;

import java.lang.reflect.Method;
import java.text.MessageFormat;
import java.util.EnumMap;
import java.util.Map;
import java.util.Optional;
import java.util.ResourceBundle;
import org.jspecify.annotations.Nullable;

/**
 * A logger of the application's own SLF4J, 1.7 or 2. It is reached by reflection, through names
 * that are put together at run time, because shading relocates every mention of SLF4J in this jar.
 */
final class ApplicationLogger implements System.Logger {
  private static final String SLF4J = String.join(".", "org", "slf4j");
  private static final boolean HAS_PROVIDER = hasProvider();

  private record Methods(Method isEnabled, Method log) {}

  private final String name;
  private final Object logger;
  private final Map<Level, Methods> levels = new EnumMap<>(Level.class);

  private ApplicationLogger(String name) throws ReflectiveOperationException {
    this.name = name;
    logger = slf4j("LoggerFactory").getMethod("getLogger", String.class).invoke(null, name);
    levels.put(Level.TRACE, methods("isTraceEnabled", "trace"));
    levels.put(Level.DEBUG, methods("isDebugEnabled", "debug"));
    levels.put(Level.INFO, methods("isInfoEnabled", "info"));
    levels.put(Level.WARNING, methods("isWarnEnabled", "warn"));
    levels.put(Level.ERROR, methods("isErrorEnabled", "error"));
  }

  static Optional<System.Logger> find(String name) {
    try {
      return HAS_PROVIDER ? Optional.of(new ApplicationLogger(name)) : Optional.empty();
    } catch (ReflectiveOperationException | LinkageError unusable) {
      return Optional.empty();
    }
  }

  /** Pools bring the API alone, which would print a warning and then discard our messages. */
  private static boolean hasProvider() {
    String services = "/META-INF/services/" + SLF4J + ".spi.SLF4JServiceProvider";
    String binder = "/" + SLF4J.replace('.', '/') + "/impl/StaticLoggerBinder.class";
    return ApplicationLogger.class.getResource(services) != null
        || ApplicationLogger.class.getResource(binder) != null
        || System.getProperty(String.join(".", "slf4j", "provider")) != null;
  }

  private static Class<?> slf4j(String type) throws ClassNotFoundException {
    return Class.forName(SLF4J + "." + type);
  }

  private static Methods methods(String isEnabled, String log) throws ReflectiveOperationException {
    Class<?> type = slf4j("Logger");
    return new Methods(
        type.getMethod(isEnabled), type.getMethod(log, String.class, Throwable.class));
  }

  @Override
  public String getName() {
    return name;
  }

  @Override
  public boolean isLoggable(Level level) {
    Methods methods = levels.get(level);
    return methods != null && Boolean.TRUE.equals(call(methods.isEnabled()));
  }

  @Override
  public void log(
      Level level, @Nullable ResourceBundle bundle, String message, @Nullable Throwable thrown) {
    Methods methods = levels.get(level);
    if (methods != null) {
      call(methods.log(), message, thrown);
    }
  }

  @Override
  public void log(
      Level level, @Nullable ResourceBundle bundle, String format, Object @Nullable ... params) {
    String message = params == null ? format : MessageFormat.format(format, params);
    log(level, bundle, message, (Throwable) null);
  }

  private @Nullable Object call(Method method, @Nullable Object... arguments) {
    try {
      return method.invoke(logger, arguments);
    } catch (ReflectiveOperationException e) {
      // A broken appender must not fail the application's statement.
      System.getLogger(name).log(Level.WARNING, "Cannot log through the application's SLF4J", e);
      return null;
    }
  }
}
