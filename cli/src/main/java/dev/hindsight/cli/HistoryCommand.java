package dev.hindsight.cli;

import static java.util.stream.Collectors.joining;

import dev.hindsight.Row;
import dev.hindsight.Table;
import dev.hindsight.internal.subscription.Link;
import dev.hindsight.internal.subscription.Timeline;
import java.io.Writer;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
    name = "history",
    header = "Print one row's changes, oldest first.",
    description = "Example: hindsight history orders 42")
final class HistoryCommand implements Callable<Integer> {
  @Parameters(index = "0", paramLabel = "TABLE", description = "table or schema.table.")
  private String name = "";

  @Parameters(
      index = "1..*",
      arity = "1..*",
      paramLabel = "KEY",
      description =
          "One value for each column of the key, in its order, as tail prints it but without quotes.")
  private List<String> key = new ArrayList<>();

  @Mixin private Display display = new Display();
  @Mixin private Database database = new Database();

  @Override
  public Integer call() throws Exception {
    Writer out = Text.standardOutput();
    Format format = display.format(out);
    AtomicBoolean found = new AtomicBoolean();
    try (Link link = database.open();
        Timeline timeline = Timeline.visible(link.session(), List.of(name))) {
      check(Changes.onlyTable(timeline));
      Changes.each(
          timeline,
          0,
          Long.MAX_VALUE,
          (transaction, change) -> {
            if (hasKey(change.row())) {
              found.set(true);
              format.write(transaction, change);
            }
          });
    }
    out.flush();
    if (!found.get()) {
      System.err.println("History has no change of this row.");
    }
    return 0;
  }

  private void check(Table table) throws Failure {
    if (table.key().isEmpty()) {
      throw new Failure(
          Failure.FAILED, table + " has no key. Use tail --from-start to see all its changes.");
    } else if (table.key().size() != key.size()) {
      throw new Failure(
          Failure.USAGE,
          table.key().stream()
              .map(Table.Column::name)
              .collect(joining(", ", "Give one value for each column of the key: ", ".")));
    }
  }

  private boolean hasKey(Row row) {
    List<@Nullable Object> values = row.key();
    return values.size() == key.size()
        && IntStream.range(0, key.size()).allMatch(i -> matches(values.get(i), key.get(i)));
  }

  /** A CHAR column pads its text, and people write a time with a space. */
  private static boolean matches(@Nullable Object value, String typed) {
    if (value instanceof String text) {
      return text.equals(typed) || text.stripTrailing().equals(typed);
    } else if (value instanceof Number number && typed.matches("[-+]?\\d+(\\.\\d+)?")) {
      return Double.isFinite(number.doubleValue())
          && new BigDecimal(value.toString()).compareTo(new BigDecimal(typed)) == 0;
    }
    String written = typed.replace(' ', 'T');
    return Text.of(value).equalsIgnoreCase(written) || (Text.of(value) + ":00").equals(written);
  }
}
