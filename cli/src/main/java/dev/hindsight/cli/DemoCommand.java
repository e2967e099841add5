package dev.hindsight.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.hindsight.internal.subscription.Link;
import dev.hindsight.internal.subscription.Timeline;
import java.io.Writer;
import java.sql.DriverManager;
import java.util.List;
import java.util.concurrent.Callable;
import org.apache.commons.io.IOUtils;
import picocli.CommandLine.Command;
import picocli.CommandLine.Help.Ansi;

@Command(
    name = "demo",
    header = "Show capture at work on an address book.",
    description = "It uses an H2 database in memory, and leaves nothing behind.")
final class DemoCommand implements Callable<Integer> {
  /** The empty settings keep the environment's from applying. */
  private static final String URL =
      "jdbc:cdc:h2:mem:demo;cdc.kafka=;cdc.tables=;cdc.exclude=;cdc.store=";

  @Override
  public Integer call() throws Exception {
    Writer out = Text.standardOutput();
    try (Link link = Link.open(() -> DriverManager.getConnection(URL))) {
      new ScriptRunner(link, out, true)
          .run("demo.sql", IOUtils.resourceToString("/dev/hindsight/cli/demo.sql", UTF_8));
      out.write("\nThe same changes, as hindsight tail shows them:\n\n");
      try (Timeline timeline = Timeline.visible(link.session(), List.of())) {
        Changes.each(timeline, 0, Long.MAX_VALUE, new DiffFormat(out, Ansi.AUTO.enabled()));
      }
    }
    out.flush();
    return 0;
  }
}
