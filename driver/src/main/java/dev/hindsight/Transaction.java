package dev.hindsight;

import org.jspecify.annotations.Nullable;

/**
 * One committed transaction, with the fields of {@code cdc.transactions}. A subscription's first
 * snapshot is one too: it has the LSN as of which the rows are shown, and no other field.
 *
 * @param changes in the order in which they were made. They are streamed, so that a transaction can
 *     be larger than memory, and can be read only until the handler returns. The changes themselves
 *     may be kept.
 */
public record Transaction(
    Lsn lsn,
    @Nullable String dbUser,
    @Nullable String appUser,
    @Nullable String note,
    @Nullable String application,
    @Nullable String host,
    Iterable<Change> changes) {}
