package dev.hindsight.capture;

import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The settings of one connection. An empty or absent one changes nothing.
 *
 * @param application what {@code cdc.transactions} calls the application
 */
public record Options(
    List<String> tables,
    List<String> exclusions,
    @Nullable Long retentionMinutes,
    @Nullable Path store,
    @Nullable String application) {
  public static final Options NONE = new Options(List.of(), List.of(), null, null, null);

  boolean asksForAnything() {
    return !tables.isEmpty() || !exclusions.isEmpty() || retentionMinutes != null;
  }
}
