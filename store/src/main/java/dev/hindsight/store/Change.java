package dev.hindsight.store;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;

/**
 * One row change: an insert has no before image, a delete no after image.
 *
 * @param commandId counts the transaction's row changes from 1
 * @param sequence the command id, except that the insert of a key update has that of its delete
 */
public record Change(
    long lsn,
    int commandId,
    int sequence,
    Layout layout,
    @Nullable Image before,
    @Nullable Image after) {

  /** The image that the change leaves behind or, for a delete, removes. */
  public Image image() {
    return after != null ? after : requireNonNull(before);
  }
}
