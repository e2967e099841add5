package dev.hindsight.capture.spi;

import dev.hindsight.capture.jdbc.Errors;
import dev.hindsight.capture.outbox.ChangeSink;
import dev.hindsight.store.Scratch;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Takes committed transactions from the outbox: {@link #begin}, the entries, {@link #end}. */
public interface TransactionSink extends ChangeSink {
  /** A change's images may take this much. A part of the log cannot reach twice that. */
  long MAX_CHANGE_BYTES = 1 << 30;

  /**
   * What the outbox knows of a transaction as a whole. Times are microseconds since 1970.
   *
   * @param id its id in the outbox
   * @param user the database user who made it
   * @param merged whether it may be several consecutive ones of an outside writer, whose commits
   *     the database does not show
   */
  record Commit(
      long id, long beginMicros, long commitMicros, @Nullable String user, boolean merged) {}

  void begin(Commit commit) throws SQLException;

  /**
   * Takes an outbox row that cannot be decoded. It is kept for a person to look at, and history
   * gets a gap.
   *
   * @param table the id of its table, or 0 if that is not known
   * @param content all that the row held
   */
  void unreadable(int table, List<ByteBuffer> content, Exception cause) throws SQLException;

  /** Where to put what may not fit in the heap. */
  Scratch scratch();

  /** Room for so many bytes. Its lack is no fault of the outbox row, and fails the round. */
  default ByteBuffer allocate(long bytes) throws SQLException {
    try {
      return scratch().allocate(Math.toIntExact(bytes));
    } catch (IOException e) {
      throw Errors.noScratch(scratch(), e);
    }
  }

  /** Reads a value into the rest of a buffer, and returns all of that. */
  static ByteBuffer gather(Slices value, ByteBuffer whole) throws SQLException {
    for (int start = whole.position(); whole.hasRemaining(); ) {
      byte[] slice = value.read(whole.position() - start + 1, Slices.BYTES);
      if (slice == null || slice.length == 0) {
        throw new SQLException("A large value in the outbox is shorter than its length");
      }
      whole.put(slice);
    }
    return whole.flip();
  }

  /** A value in the outbox that is read a part at a time, from its start. */
  interface Slices {
    int BYTES = (int) Math.min(8 << 20, Scratch.HEAP_BYTES);

    /** As SQL's SUBSTRING, which counts from 1. */
    byte @Nullable [] read(long from, int length) throws SQLException;
  }

  /** Tells the server that the round goes on, during long work that hands nothing over. */
  void keepAlive() throws SQLException;

  void end() throws SQLException;
}
