package dev.hindsight.cli;

import dev.hindsight.Change;
import dev.hindsight.Row;
import dev.hindsight.Table;
import dev.hindsight.Transaction;
import java.io.IOException;
import java.io.Writer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVPrinter;
import org.apache.commons.csv.QuoteMode;
import org.jspecify.annotations.Nullable;

/** One table's changes as CSV, an update in two records. Only NULL is left without quotes. */
final class CsvFormat implements Format {
  /** Spreadsheets run such a cell, also behind spaces, and with the full-width signs. */
  private static final Pattern FORMULA = Pattern.compile("[\\t\\r\\n]|[\\s\\p{Z}]*[-=+@－＝＋＠]");

  private final CSVPrinter csv;
  private final List<String> columns;
  private final boolean terminal;

  CsvFormat(Writer out, Collection<String> columns, boolean terminal) throws IOException {
    this.csv =
        new CSVPrinter(out, CSVFormat.RFC4180.builder().setQuoteMode(QuoteMode.ALL_NON_NULL).get());
    this.columns = List.copyOf(columns);
    this.terminal = terminal;
    List<@Nullable Object> header =
        new ArrayList<>(
            List.of(
                "cdc_lsn",
                "cdc_commit_time",
                "cdc_operation",
                "cdc_db_user",
                "cdc_app_user",
                "cdc_note"));
    header.addAll(columns);
    print(header);
  }

  @Override
  public void write(Transaction transaction, Change change) throws IOException {
    Row before = change.before();
    if (before != null && change.after() != null) {
      write(transaction, "update_before", before);
      write(transaction, "update_after", change.row());
    } else {
      write(transaction, change.operation().name().toLowerCase(Locale.ROOT), change.row());
    }
  }

  private void write(Transaction transaction, String operation, Row row) throws IOException {
    List<@Nullable Object> cells =
        new ArrayList<>(
            Arrays.<@Nullable Object>asList(
                transaction.lsn(),
                transaction.lsn().time(),
                operation,
                transaction.dbUser(),
                transaction.appUser(),
                transaction.note()));
    List<String> present = row.table().columns().stream().map(Table.Column::name).toList();
    for (String column : columns) {
      int position = present.indexOf(column);
      cells.add(position < 0 ? null : row.values().get(position));
    }
    print(cells);
  }

  private void print(List<@Nullable Object> cells) throws IOException {
    for (Object cell : cells) {
      csv.print(cell == null ? null : inert(cell));
    }
    csv.println();
  }

  private String inert(Object value) {
    String text = terminal ? Text.printable(value) : Text.of(value);
    boolean number = value instanceof Number known && Double.isFinite(known.doubleValue());
    return !number && FORMULA.matcher(text).lookingAt() ? "'" + text : text;
  }
}
