package dev.hindsight.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.Await;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** One run of the packaged jar, in a locale that has no UTF-8. */
final class Cli implements AutoCloseable {
  private final Process process;
  private final Path out;
  private final Path err;

  Cli(Path folder, Map<String, String> environment, String... arguments) throws IOException {
    out = Files.createTempFile(folder, "stdout", ".txt");
    err = Files.createTempFile(folder, "stderr", ".txt");
    List<String> command =
        new ArrayList<>(
            List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-jar",
                System.getProperty("hindsight.cli")));
    command.addAll(List.of(arguments));
    ProcessBuilder builder = new ProcessBuilder(command).directory(folder.toFile());
    builder.environment().keySet().removeIf(name -> name.matches("HINDSIGHT_.*|CDC_.*"));
    builder.environment().put("LC_ALL", "C");
    builder.environment().putAll(environment);
    process = builder.redirectOutput(out.toFile()).redirectError(err.toFile()).start();
  }

  /** Waits for the end, which must come with this code and no stack trace. */
  Cli exits(int code) throws Exception {
    assertThat(process.waitFor(60, TimeUnit.SECONDS)).as("it ends").isTrue();
    assertThat(process.exitValue()).as(err()).isEqualTo(code);
    assertThat(err()).doesNotContain("\tat ");
    return this;
  }

  Cli says(String text) throws Exception {
    Await.until(
        "it says " + text,
        () -> {
          assertThat(process.isAlive()).as(err()).isTrue();
          return (out() + err()).contains(text);
        });
    return this;
  }

  Cli terminate() {
    process.destroy();
    return this;
  }

  String out() throws IOException {
    return Files.readString(out);
  }

  String err() throws IOException {
    return Files.readString(err);
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }
}
