package dev.hindsight.ui.page;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.hindsight.Lsn;
import dev.hindsight.Row;
import dev.hindsight.export.Text;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The address of a view, relative to the first page. */
public record Link(String path, List<Map.Entry<String, String>> parameters) {
  static final String WAIT = "wait";

  public static Link to(String path) {
    return new Link(path, List.of());
  }

  public static Link activity() {
    return to("./");
  }

  public static Link transaction(Lsn lsn) {
    return to("transaction").with("lsn", lsn);
  }

  public static Link table(String name) {
    return to("table").with("table", name);
  }

  public static Link row(String table, List<? extends @Nullable Object> key) {
    return to("row").with("table", table).withKey(key);
  }

  /** Null for a table without a key. */
  public static @Nullable Link row(Row row) {
    return row.table().key().isEmpty() ? null : row(row.table().toString(), row.key());
  }

  /** Sets a parameter, or removes it for null or empty text. */
  public Link with(String name, @Nullable Object value) {
    List<Map.Entry<String, String>> changed = new ArrayList<>(parameters);
    changed.removeIf(parameter -> parameter.getKey().equals(name));
    if (value != null && !value.toString().isEmpty()) {
      changed.add(Map.entry(name, value.toString()));
    }
    return new Link(path, changed);
  }

  Link withKey(List<? extends @Nullable Object> key) {
    List<Map.Entry<String, String>> changed = new ArrayList<>(parameters);
    key.forEach(value -> changed.add(Map.entry("key", Text.of(value))));
    return new Link(path, changed);
  }

  /** The same parameters for another page. */
  public Link at(String otherPath) {
    return new Link(otherPath, parameters);
  }

  /** The same page with its slow parts, which it otherwise leaves for its script to fetch. */
  public Link whole() {
    return with(WAIT, "yes");
  }

  /** The download of a list with these parameters. */
  public Link export(String list) {
    return at("export").with("list", list);
  }

  public String href() {
    return parameters.isEmpty()
        ? path
        : parameters.stream()
            .map(each -> each.getKey() + "=" + URLEncoder.encode(each.getValue(), UTF_8))
            .collect(joining("&", path + "?", ""));
  }
}
