package dev.hindsight.internal.jdbc;

import java.sql.Statement;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How a statement came to be.
 *
 * @param vendor the vendor's statement; for a prepared text that only Hindsight can run, a plain
 *     one that holds the options
 * @param sql the text, if it is prepared
 * @param wantsKeys whether generated keys were asked for when preparing
 * @param keyColumns which, if they were asked for by name or all as {@code *}
 */
public record StatementSource(
    Statement vendor, @Nullable String sql, boolean wantsKeys, List<String> keyColumns) {}
