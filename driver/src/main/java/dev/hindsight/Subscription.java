package dev.hindsight;

import java.sql.SQLException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * A named reader of history, made by {@link Hindsight#subscribe}. It gets whole transactions in LSN
 * order, each at least once. How far it has come is kept in the database, and cleanup keeps what it
 * has not read. Of all the subscriptions of one name, in any process, one is active and the others
 * stand by. Thread-safe.
 */
public interface Subscription extends AutoCloseable {
  /** Whether this is the one that holds the name. */
  boolean isActive();

  /**
   * Waits until the subscription has ended.
   *
   * @throws SQLException if it ended by itself: it was dropped, or history no longer has its place
   */
  void await() throws SQLException, InterruptedException;

  /** Lets the handler finish its transaction, saves the progress and hands the name on. */
  @Override
  void close();

  /** Takes the transactions, one at a time, on the subscription's own thread. */
  @FunctionalInterface
  interface Handler {
    /** If this throws, it gets the same transaction again after a pause, until it returns. */
    void accept(Transaction transaction) throws Exception;
  }

  /**
   * A handler that writes in batches. If it also stores the last LSN atomically with each batch,
   * and shuts out its predecessor in {@link #open}, every transaction takes effect exactly once.
   */
  interface Sink extends Handler {
    /**
     * Called on taking the name, and again after any failure.
     *
     * @return the last LSN that the target holds, or null if it does not know. Delivery goes on
     *     after this or after the saved progress, whichever is later.
     */
    @Nullable Lsn open() throws Exception;

    /** Makes all that was accepted durable. Progress is saved only up to here. */
    void flush() throws Exception;

    /** Follows every {@link #open}. What was not flushed will be delivered again. */
    void close();
  }

  /** The choices for a subscription. Without any, it reads all tracked tables from now on. */
  interface Builder {
    /** Only these tables, each as {@code table} or {@code schema.table}. */
    Builder tables(String... names);

    /** If the name is new, starts with the first transaction after this one. */
    Builder after(Lsn lsn);

    /**
     * If the name is new, starts with the rows that the tables hold, all as of one LSN. A table
     * that is tracked later starts with its rows too.
     */
    Builder withSnapshot();

    /** How long after a holder's death the name is free: 10 seconds by default, at least one. */
    Builder lease(Duration lease);

    /**
     * Registers the name if it is new, and starts the subscription's thread, which is a daemon if
     * the calling one is. It keeps one connection, and opens another if that breaks.
     */
    Subscription start(Handler handler) throws SQLException;
  }
}
