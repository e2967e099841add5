package dev.hindsight.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.hindsight.Lsn;
import dev.hindsight.internal.subscription.Link;
import dev.hindsight.internal.subscription.Timeline;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicLong;
import me.tongfei.progressbar.DelegatingProgressBarConsumer;
import me.tongfei.progressbar.ProgressBar;
import me.tongfei.progressbar.ProgressBarBuilder;
import me.tongfei.progressbar.ProgressBarStyle;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "export",
    header = "Write history to CSV or JSON Lines.",
    description =
        "CSV takes one table. In it, text that a spreadsheet would run as a formula gets an apostrophe in front.")
final class ExportCommand implements Callable<Integer> {
  enum Kind {
    CSV,
    JSONL
  }

  @Parameters(paramLabel = "TABLE", description = "table or schema.table. Default: all.")
  private List<String> tables = new ArrayList<>();

  @Option(
      names = {"-o", "--output"},
      paramLabel = "FILE",
      description = "Where to write. The file appears once it is whole. Default: standard output.")
  private @Nullable Path file;

  @Option(names = "--force", description = "Replace the file if it exists.")
  private boolean force;

  @Option(
      names = "--format",
      paramLabel = "FORMAT",
      description = "csv or jsonl.%nDefault: jsonl for a .jsonl, .ndjson or .json file, else csv.")
  private @Nullable Kind kind;

  @Option(names = "--bom", description = "Start CSV with a byte order mark, which Excel needs.")
  private boolean bom;

  @Option(names = "--after", paramLabel = "LSN", description = "Start after this transaction.")
  private @Nullable Lsn after;

  @Option(names = "--until", paramLabel = "LSN", description = "End with this transaction.")
  private Lsn until = new Lsn(Long.MAX_VALUE);

  @Option(
      names = "--progress",
      negatable = true,
      description = "Show a progress bar. Default: when writing a file from a terminal.")
  private @Nullable Boolean progress;

  @Mixin private Database database = new Database();

  @Override
  public Integer call() throws Exception {
    Path target = file;
    if (target != null && Files.exists(target) && !(force && Files.isRegularFile(target))) {
      throw new Failure(
          Failure.FAILED,
          target
              + (Files.isRegularFile(target)
                  ? " exists. Add --force to replace it."
                  : " is not a regular file."));
    }
    try (Link link = database.open();
        Timeline timeline = Timeline.visible(link.session(), tables)) {
      timeline.checkTables();
      if (after != null) {
        timeline.checkResumable(after.value());
      }
      if (target == null) {
        export(timeline, Text.standardOutput());
      } else {
        long count = exportTo(timeline, target);
        System.err.println(
            "Exported "
                + Text.count(count, "change")
                + ", up to "
                + new Lsn(Math.min(until.value(), timeline.end())));
      }
    }
    return 0;
  }

  private long exportTo(Timeline timeline, Path target) throws Exception {
    Path folder = target.toAbsolutePath().resolveSibling(".").toRealPath();
    Path partial = Files.createTempFile(folder, "hindsight", ".partial");
    partial.toFile().deleteOnExit();
    long count;
    try (Writer out = Files.newBufferedWriter(partial, UTF_8)) {
      count = export(timeline, out);
    }
    if (force) {
      Files.move(partial, target, StandardCopyOption.ATOMIC_MOVE);
    } else {
      Files.move(partial, target);
    }
    return count;
  }

  /** The first pass counts for the bar, and finds the columns that the table had on the way. */
  private long export(Timeline timeline, Writer out) throws Exception {
    boolean csv =
        kind == null
            ? !String.valueOf(file).toLowerCase(Locale.ROOT).matches(".*\\.(jsonl|ndjson|json)")
            : kind == Kind.CSV;
    Set<String> columns = new LinkedHashSet<>();
    if (csv) {
      Changes.onlyTable(timeline).columns().forEach(column -> columns.add(column.name()));
    }
    long from = after == null ? 0 : after.value();
    AtomicLong total = new AtomicLong();
    Changes.each(
        timeline,
        from,
        until.value(),
        (transaction, change) -> {
          total.incrementAndGet();
          change.table().columns().forEach(column -> columns.add(column.name()));
        });
    out.write(csv && bom ? "\ufeff" : "");
    Format format =
        csv ? new CsvFormat(out, columns, file == null && hasTerminal()) : new JsonFormat(out);
    boolean shown = progress != null ? progress : file != null && hasTerminal();
    try (ProgressBar bar = shown ? bar(total.get()) : null) {
      Changes.each(
          timeline,
          from,
          until.value(),
          (transaction, change) -> {
            format.write(transaction, change);
            if (bar != null) {
              bar.step();
            }
          });
    }
    System.err.print(shown ? "\n" : "");
    out.flush();
    return total.get();
  }

  @SuppressWarnings("SystemConsoleNull") // It can be null on every JDK but 22 to 24.
  private static boolean hasTerminal() {
    return System.console() != null;
  }

  private static ProgressBar bar(long total) {
    return new ProgressBarBuilder()
        .setTaskName("Exporting")
        .setInitialMax(total)
        .setStyle(ProgressBarStyle.ASCII)
        .setUpdateIntervalMillis(200)
        .setConsumer(new DelegatingProgressBarConsumer(line -> System.err.print("\r" + line), 79))
        .build();
  }
}
