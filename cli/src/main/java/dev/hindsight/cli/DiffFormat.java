package dev.hindsight.cli;

import static java.util.stream.Collectors.joining;

import dev.hindsight.Change;
import dev.hindsight.Lsn;
import dev.hindsight.Row;
import dev.hindsight.Table;
import dev.hindsight.Transaction;
import java.io.IOException;
import java.io.Writer;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Changes for people: a heading for each transaction, then each row with what changed in it. */
final class DiffFormat implements Format {
  static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss.SSSXXX", Locale.ROOT)
          .withZone(ZoneId.systemDefault());

  private static final int BOLD = 1;
  private static final int RED = 31;
  private static final int GREEN = 32;
  private static final int YELLOW = 33;

  private final Writer out;
  private final boolean colour;
  private @Nullable Lsn last;

  DiffFormat(Writer out, boolean colour) {
    this.out = out;
    this.colour = colour;
  }

  @Override
  public void write(Transaction transaction, Change change) throws IOException {
    if (!transaction.lsn().equals(last)) {
      last = transaction.lsn();
      line("", BOLD, heading(transaction));
    }
    Table table = change.table();
    String key =
        table.key().stream()
            .map(column -> " " + column.name() + "=" + literal(change.row().get(column.name())))
            .collect(joining());
    line("  ", YELLOW, change.operation().name().toLowerCase(Locale.ROOT) + " " + table + key);
    for (Table.Column column : table.columns()) {
      if (!table.key().contains(column) && change.changed(column.name())) {
        value(RED, "- ", column, change.before());
        value(GREEN, "+ ", column, change.after());
      }
    }
  }

  private static String heading(Transaction transaction) {
    String user = transaction.appUser() != null ? transaction.appUser() : transaction.dbUser();
    return TIME.format(transaction.lsn().time())
        + "  "
        + transaction.lsn()
        + (user == null || user.isEmpty() ? "" : "  by " + user)
        + (transaction.note() == null ? "" : "  (" + transaction.note() + ")");
  }

  private void value(int style, String sign, Table.Column column, @Nullable Row row)
      throws IOException {
    if (row != null) {
      line("    ", style, sign + column.name() + ": " + literal(row.get(column.name())));
    }
  }

  /** Quotes tell NULL from 'NULL', and show spaces at the end. */
  private static String literal(@Nullable Object value) {
    return value instanceof String text ? "'" + text.replace("'", "''") + "'" : Text.of(value);
  }

  private void line(String indent, int style, String text) throws IOException {
    String safe = Text.printable(text);
    out.write(indent + (colour ? "\033[" + style + "m" + safe + "\033[0m" : safe) + "\n");
  }
}
