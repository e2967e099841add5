package dev.hindsight.cli;

import java.io.Writer;
import picocli.CommandLine.Help.Ansi;
import picocli.CommandLine.Option;

/** The options that say how changes are shown. */
final class Display {
  enum When {
    AUTO,
    ALWAYS,
    NEVER
  }

  @Option(names = "--json", description = "Print JSON Lines, one object for each change.")
  private boolean json;

  @Option(
      names = "--color",
      paramLabel = "WHEN",
      description = "always, never, or auto: on a terminal, unless NO_COLOR is set. Default: auto.")
  private When colour = When.AUTO;

  Format format(Writer out) {
    return json
        ? new JsonFormat(out)
        : new DiffFormat(out, colour == When.AUTO ? Ansi.AUTO.enabled() : colour == When.ALWAYS);
  }
}
