package dev.hindsight.store.chronicle;

import java.lang.instrument.Instrumentation;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Opens to Chronicle's private module what would otherwise take JVM flags. */
public final class ModuleOpenings {
  private static final Module JAVA_BASE = Object.class.getModule();
  private static final Set<String> OPENED = Set.of("java.lang.reflect");
  private static final Set<String> EXPORTED = Set.of("sun.nio.ch", "jdk.internal.ref");

  private static volatile @Nullable Instrumentation agent;

  private ModuleOpenings() {}

  /**
   * Lets a Java agent make the openings by the supported route in place of {@code Unsafe}. It has
   * an effect only before the first {@link BlockFile} is created or opened.
   */
  public static void use(Instrumentation instrumentation) {
    agent = instrumentation;
  }

  static void openTo(Module target) throws ReflectiveOperationException {
    Instrumentation instrumentation = agent;
    if (instrumentation != null) {
      instrumentation.redefineModule(
          JAVA_BASE,
          Set.of(),
          grants(EXPORTED, target),
          grants(OPENED, target),
          Set.of(),
          Map.of());
    } else {
      MethodHandles.Lookup lookup = trustedLookup();
      grant(lookup, "implAddExports", EXPORTED, target);
      grant(lookup, "implAddOpens", OPENED, target);
    }
  }

  private static Map<String, Set<Module>> grants(Set<String> packages, Module target) {
    return packages.stream().collect(Collectors.toMap(name -> name, name -> Set.of(target)));
  }

  private static void grant(
      MethodHandles.Lookup lookup, String method, Set<String> packages, Module target)
      throws ReflectiveOperationException {
    MethodHandle handle =
        lookup.findVirtual(
            Module.class, method, MethodType.methodType(void.class, String.class, Module.class));
    for (String name : packages) {
      try {
        handle.invoke(JAVA_BASE, name, target);
      } catch (Throwable e) {
        throw new InvocationTargetException(e, "Cannot open " + name);
      }
    }
  }

  /** Unsafe is used by reflection because javac's warning about it cannot be suppressed. */
  private static MethodHandles.Lookup trustedLookup() throws ReflectiveOperationException {
    Class<?> type = Class.forName("sun.misc.Unsafe");
    Field instance = type.getDeclaredField("theUnsafe");
    instance.setAccessible(true);
    Object unsafe = instance.get(null);
    // The field is set when its class is initialized.
    Field trusted = MethodHandles.lookup().getClass().getDeclaredField("IMPL_LOOKUP");
    Object base = type.getMethod("staticFieldBase", Field.class).invoke(unsafe, trusted);
    Object offset = type.getMethod("staticFieldOffset", Field.class).invoke(unsafe, trusted);
    return (MethodHandles.Lookup)
        type.getMethod("getObject", Object.class, long.class).invoke(unsafe, base, offset);
  }
}
