package dev.hindsight.store.chronicle;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.instrument.Instrumentation;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.jar.Attributes;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Chronicle's side effects come with its first use, so each test starts a JVM of its own. */
class IsolationTest {
  private static final String JAVA =
      Path.of(System.getProperty("java.home"), "bin", "java").toString();

  @TempDir Path folder;

  @Test
  void theApplicationNoticesNothing() throws Exception {
    Files.writeString(folder.resolve("system.properties"), "planted=true");
    Path tmp = Files.createDirectory(folder.resolve("tmp"));

    assertThat(run(Watchful.class, JAVA, "-Djava.io.tmpdir=" + tmp, "-Djvm.resource.tracing=true"))
        .containsExactly(
            "read 42",
            "interrupted true",
            "planted null",
            "opened false",
            "exported false",
            "new threads []");
    assertThat(tmp).isEmptyDirectory();
  }

  @Test
  void worksWhenFirstUsedDuringShutdown() throws Exception {
    assertThat(run(Late.class, JAVA)).containsExactly("read 42");
  }

  @Test
  void anAgentCanMakeTheOpenings() throws Exception {
    Manifest manifest = new Manifest();
    manifest.getMainAttributes().put(Attributes.Name.MANIFEST_VERSION, "1.0");
    manifest.getMainAttributes().putValue("Premain-Class", Agent.class.getName());
    Path jar = folder.resolve("agent.jar");
    new JarOutputStream(Files.newOutputStream(jar), manifest).close();

    assertThat(run(Late.class, JAVA, "-javaagent:" + jar))
        .containsExactly("redefineModule", "read 42");
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void spaceThatCannotBeHadIsAnExceptionAndLeavesNoFile() throws Exception {
    assertThat(run(Greedy.class, "sh", "-c", "ulimit -f 1000 && exec \"$@\"", "sh", JAVA))
        .containsExactly("refused, file exists false");
  }

  /** Returns both output streams, less the notice about Unsafe that JDK 24 and later print. */
  private List<String> run(Class<?> main, String... launcher) throws Exception {
    List<String> command = new ArrayList<>(List.of(launcher));
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), main.getName()));
    Path output = folder.resolve("output");
    ProcessBuilder builder = new ProcessBuilder(command).directory(folder.toFile());
    builder.environment().remove("JAVA_TOOL_OPTIONS");
    Process process = builder.redirectErrorStream(true).redirectOutput(output.toFile()).start();
    try {
      assertThat(process.waitFor(50, SECONDS)).as("the JVM ends by itself").isTrue();
    } finally {
      process.destroyForcibly();
    }
    boolean warnsOfUnsafe = Runtime.version().feature() >= 24;
    return Files.readAllLines(output).stream()
        .filter(line -> !(warnsOfUnsafe && line.startsWith("WARNING: ")))
        .toList();
  }

  static final class Late {
    public static void main(String[] args) {
      Runtime.getRuntime().addShutdownHook(new Thread(Late::roundTrip));
    }

    static void roundTrip() {
      Path path = Path.of("blocks");
      try {
        try (BlockFile file = BlockFile.create(path, 100, 1)) {
          file.put(1, new byte[] {42});
          file.force();
        }
        try (BlockFile file = BlockFile.open(path)) {
          System.out.println("read " + file.get(1)[0]);
        }
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  static final class Watchful {
    public static void main(String[] args) throws InterruptedException {
      Set<Thread> before = Thread.getAllStackTraces().keySet();
      Thread.currentThread().setContextClassLoader(null);
      Thread.currentThread().interrupt();
      Late.roundTrip();

      Module base = Object.class.getModule();
      Module own = Watchful.class.getModule();
      System.out.println("interrupted " + Thread.interrupted());
      System.out.println("planted " + System.getProperty("planted"));
      System.out.println("opened " + base.isOpen("java.lang.reflect", own));
      System.out.println("exported " + base.isExported("sun.nio.ch", own));
      Set<Thread> started = new HashSet<>(Thread.getAllStackTraces().keySet());
      started.removeAll(before);
      for (Thread thread : started) {
        thread.join(5000);
      }
      started.removeIf(thread -> !thread.isAlive());
      System.out.println("new threads " + started);
    }
  }

  static final class Greedy {
    public static void main(String[] args) {
      Path path = Path.of("blocks");
      try {
        BlockFile.create(path, 8 << 20, 1).close();
      } catch (IOException e) {
        System.out.println("refused, file exists " + Files.exists(path));
      }
    }
  }

  /** Supplies an Instrumentation that prints the name of each method called on it. */
  public static final class Agent {
    public static void premain(String arguments, Instrumentation real) {
      ModuleOpenings.use(
          (Instrumentation)
              Proxy.newProxyInstance(
                  Agent.class.getClassLoader(),
                  new Class<?>[] {Instrumentation.class},
                  (proxy, method, args) -> {
                    System.out.println(method.getName());
                    return method.invoke(real, args);
                  }));
    }
  }
}
