package dev.hindsight.cli;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.hindsight.Change;
import dev.hindsight.Row;
import dev.hindsight.Table;
import dev.hindsight.Transaction;
import java.io.IOException;
import java.io.Writer;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** JSON Lines: one object for each change. */
record JsonFormat(Writer out) implements Format {
  private static final ObjectMapper JSON =
      new ObjectMapper().enable(JsonGenerator.Feature.WRITE_BIGDECIMAL_AS_PLAIN);

  @Override
  public void write(Transaction transaction, Change change) throws IOException {
    Map<String, @Nullable Object> line = new LinkedHashMap<>();
    line.put("lsn", transaction.lsn().toString());
    line.put("commit_time", transaction.lsn().time().toString());
    line.put("db_user", transaction.dbUser());
    line.put("app_user", transaction.appUser());
    line.put("note", transaction.note());
    line.put("schema", change.table().schema());
    line.put("table", change.table().name());
    line.put("operation", change.operation().name().toLowerCase(Locale.ROOT));
    line.put("key", object(change.row(), change.table().key()));
    line.put("before", object(change.before(), change.table().columns()));
    line.put("after", object(change.after(), change.table().columns()));
    out.write(Text.printable(JSON.writeValueAsString(line)) + "\n");
  }

  private static @Nullable Map<String, @Nullable Object> object(
      @Nullable Row row, List<Table.Column> columns) {
    if (row == null) {
      return null;
    }
    Map<String, @Nullable Object> object = new LinkedHashMap<>();
    for (Table.Column column : columns) {
      Object value = row.get(column.name());
      boolean plain = value == null || value instanceof Number || value instanceof Boolean;
      object.put(column.name(), plain ? value : Text.of(value));
    }
    return object;
  }
}
