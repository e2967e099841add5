package dev.hindsight.internal.schema;

import org.jspecify.annotations.Nullable;

/**
 * What a statement gave.
 *
 * @param count the rows changed; with pages, the most rows to give, or 0 for all
 */
public record Outcome(@Nullable Pages pages, long count) {
  public static final Outcome NOTHING = new Outcome(null, 0);
}
