package dev.hindsight.internal.jdbc;

import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/**
 * How a statement came to be.
 *
 * @param vendor the vendor's statement; for a prepared text that only Hindsight can run, a plain
 *     one that holds the options
 * @param sql the text, if it is prepared
 * @param wantsKeys whether generated keys were asked for when preparing
 */
public record StatementSource(Statement vendor, @Nullable String sql, boolean wantsKeys) {}
