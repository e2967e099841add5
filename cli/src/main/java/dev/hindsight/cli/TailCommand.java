package dev.hindsight.cli;

import dev.hindsight.Lsn;
import dev.hindsight.internal.subscription.Link;
import dev.hindsight.internal.subscription.Timeline;
import java.io.Writer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "tail",
    header = "Print changes as they are committed.",
    description = "It starts from now, runs until Ctrl-C, and keeps no position in the database.")
final class TailCommand implements Callable<Integer> {
  private static final long POLL_MILLIS = 200;

  @Parameters(paramLabel = "TABLE", description = "table or schema.table. Default: all.")
  private List<String> tables = new ArrayList<>();

  @Option(names = "--from-start", description = "Start with the oldest change that is kept.")
  private boolean fromStart;

  @Option(names = "--after", paramLabel = "LSN", description = "Start after this transaction.")
  private @Nullable Lsn after;

  @Option(names = "--no-follow", description = "End after the last change so far.")
  private boolean noFollow;

  @Mixin private Display display = new Display();
  @Mixin private Database database = new Database();

  @Override
  public Integer call() throws Exception {
    if (fromStart && after != null) {
      throw new Failure(Failure.USAGE, "Give either --from-start or --after.");
    }
    Writer out = Text.standardOutput();
    Format format = display.format(out);
    try (Link link = database.open()) {
      long position;
      try (Timeline timeline = Timeline.visible(link.session(), tables)) {
        timeline.checkTables();
        position = after != null ? after.value() : fromStart ? timeline.start() : timeline.end();
      }
      if (!noFollow) {
        System.err.println("Waiting for changes. Ctrl-C ends.");
      }
      while (true) {
        try (Timeline timeline = Timeline.visible(link.session(), tables)) {
          timeline.checkResumable(position);
          Changes.each(timeline, position, Long.MAX_VALUE, format);
          position = timeline.end();
        } finally {
          out.flush();
        }
        if (noFollow) {
          return 0;
        }
        Thread.sleep(POLL_MILLIS);
      }
    }
  }
}
