package dev.hindsight.capture.jdbc;

import static java.util.Objects.requireNonNull;

import java.lang.invoke.MethodType;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Reaches methods of a vendor's driver that JDBC lacks. The driver may live in a class loader that
 * Hindsight's own cannot see, so its types are never named in code.
 */
public final class Reflection {
  private static final ClassValue<Map<String, Method>> METHODS =
      new ClassValue<>() {
        @Override
        protected Map<String, Method> computeValue(Class<?> type) {
          return new ConcurrentHashMap<>();
        }
      };

  private static final ClassValue<Map<String, Field>> FIELDS =
      new ClassValue<>() {
        @Override
        protected Map<String, Field> computeValue(Class<?> type) {
          return new ConcurrentHashMap<>();
        }
      };

  private Reflection() {}

  /** The vendor's own connection beneath any pool's wrapper. */
  public static Object vendorConnection(Connection connection, String className)
      throws SQLException {

    for (ClassLoader loader :
        Arrays.asList(
            connection.unwrap(Connection.class).getClass().getClassLoader(),
            Thread.currentThread().getContextClassLoader(),
            Reflection.class.getClassLoader())) {
      try {
        Class<?> type = Class.forName(className, false, loader);
        if (connection.isWrapperFor(type)) {
          return connection.unwrap(type);
        }
      } catch (ClassNotFoundException notInThisLoader) {
        LoggerFactory.getLogger(Reflection.class).trace("{} is not in {}", className, loader);
      }
    }
    throw Errors.refusal(
        "Cannot capture changes through "
            + connection.getClass().getName()
            + ": it does not unwrap to "
            + className
            + ". Use the database's own JDBC driver.");
  }

  /** Calls a method that never returns null. */
  public static Object get(Object target, String name, Object... arguments) throws SQLException {
    return requireNonNull(call(target, name, arguments), name);
  }

  /** Calls the method that has this name and takes these arguments. */
  public static @Nullable Object call(Object target, String name, Object... arguments)
      throws SQLException {
    Class<?> type = target instanceof Class<?> owner ? owner : target.getClass();
    try {
      Method method = METHODS.get(type).get(name);
      if (method == null || !accepts(method, arguments)) {
        method = find(type, name, arguments);
        METHODS.get(type).put(name, method);
      }
      return method.invoke(target, arguments);
    } catch (InvocationTargetException e) {
      throw e.getCause() instanceof SQLException failure
          ? failure
          : new SQLException(
              type.getName() + "." + name + " failed: " + e.getCause(), e.getCause());
    } catch (ReflectiveOperationException e) {
      throw unsupported(type, name, e);
    }
  }

  public static Field field(Class<?> type, String name) throws SQLException {
    try {
      Field field = FIELDS.get(type).get(name);
      if (field == null) {
        field = type.getDeclaredField(name);
        field.setAccessible(true);
        FIELDS.get(type).put(name, field);
      }
      return field;
    } catch (NoSuchFieldException e) {
      throw unsupported(type, name, e);
    }
  }

  public static @Nullable Object read(Field field, Object target) throws SQLException {
    try {
      return field.get(target);
    } catch (IllegalAccessException e) {
      throw unsupported(field.getDeclaringClass(), field.getName(), e);
    }
  }

  public static void write(Field field, Object target, Object value) throws SQLException {
    try {
      field.set(target, value);
    } catch (IllegalAccessException e) {
      throw unsupported(field.getDeclaringClass(), field.getName(), e);
    }
  }

  public static Constructor<?> constructor(Class<?> type, Class<?>... parameters)
      throws SQLException {
    try {
      return type.getConstructor(parameters);
    } catch (NoSuchMethodException e) {
      throw unsupported(type, "a constructor", e);
    }
  }

  public static Object create(Constructor<?> constructor, Object... arguments) throws SQLException {
    try {
      return constructor.newInstance(arguments);
    } catch (ReflectiveOperationException e) {
      throw unsupported(constructor.getDeclaringClass(), "a working constructor", e);
    }
  }

  /** A class from the same driver as the given object. */
  public static Class<?> sibling(Object vendorObject, String className) throws SQLException {
    try {
      return Class.forName(className, true, vendorObject.getClass().getClassLoader());
    } catch (ClassNotFoundException e) {
      throw unsupported(vendorObject.getClass(), className, e);
    }
  }

  private static Method find(Class<?> type, String name, Object[] arguments)
      throws NoSuchMethodException {
    // Base classes first: listing a subclass's methods can need libraries that are optional.
    Deque<Class<?>> owners = new ArrayDeque<>();
    for (Class<?> owner = type; owner != null; owner = owner.getSuperclass()) {
      owners.addFirst(owner);
    }
    for (Class<?> owner : owners) {
      for (Method method : owner.getDeclaredMethods()) {
        if (method.getName().equals(name) && accepts(method, arguments)) {
          method.setAccessible(true);
          return method;
        }
      }
    }
    throw new NoSuchMethodException(name);
  }

  private static boolean accepts(Method method, Object[] arguments) {
    if (method.getParameterCount() != arguments.length) {
      return false;
    }
    Class<?>[] types = arguments.length == 0 ? new Class<?>[0] : method.getParameterTypes();
    for (int i = 0; i < types.length; i++) {
      Class<?> type =
          types[i].isPrimitive() ? MethodType.methodType(types[i]).wrap().returnType() : types[i];
      if (!type.isInstance(arguments[i])) {
        return false;
      }
    }
    return true;
  }

  private static SQLException unsupported(Class<?> type, String member, Exception cause) {
    return new SQLFeatureNotSupportedException(
        "Hindsight does not support this version of the JDBC driver: "
            + type.getName()
            + " lacks "
            + member,
        "0A000",
        cause);
  }
}
