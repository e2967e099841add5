package dev.hindsight.internal.subscription;

import dev.hindsight.Subscription;
import dev.hindsight.capture.jdbc.Call;
import dev.hindsight.capture.jdbc.Errors;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A running subscription: it stands by, takes the name, and tries again after every failure. */
final class Subscriber implements Subscription {
  private static final Logger LOG = LoggerFactory.getLogger(Subscriber.class);
  private static final long STANDBY_MILLIS = 250;
  private static final long FIRST_PAUSE_MILLIS = 100;
  private static final long LONGEST_PAUSE_MILLIS = 30_000;

  private final String name;
  private final Call<Connection> source;
  private final Lease lease;
  private final Thread thread;
  private final Signal signal;
  private final Relay relay;
  private final CountDownLatch ended = new CountDownLatch(1);
  private volatile @Nullable SQLException failure;
  private @Nullable Link link;

  Subscriber(String name, Call<Connection> source, Lease lease, Relay.Request request) {
    this.name = Errors.printable(name);
    this.source = source;
    this.lease = lease;
    this.thread = new Thread(null, this::run, "hindsight-subscription-" + this.name, 0, false);
    this.signal = new Signal(thread);
    this.relay = new Relay(name, request, lease, signal);
  }

  void start(Link first) {
    link = first;
    thread.start();
    Thread keeper = new Thread(null, this::keepLease, "hindsight-lease-" + name, 0, false);
    keeper.setDaemon(true);
    keeper.start();
  }

  private void run() {
    try {
      long pause = 0;
      while (!signal.isClosed()) {
        long before = relay.furthest();
        try {
          serve();
          pause = 0;
        } catch (Ended e) {
          LOG.error("Subscription {} has ended: {}", name, e.getMessage());
          failure = e;
          return;
        } catch (Exception | Error e) {
          pause =
              pause == 0 || relay.furthest() != before
                  ? FIRST_PAUSE_MILLIS
                  : Math.min(2 * pause, LONGEST_PAUSE_MILLIS);
          recover(e, pause);
        }
      }
    } finally {
      leave();
      ended.countDown();
    }
  }

  private void serve() throws Exception {
    if (link == null) {
      link = Link.open(source);
    }
    OptionalLong from = lease.take(link.session());
    if (from.isPresent()) {
      relay.run(link.session(), from.getAsLong());
    } else {
      signal.pause(TimeUnit.MILLISECONDS.toNanos(STANDBY_MILLIS));
    }
  }

  private void recover(Throwable cause, long pause) {
    if (signal.isClosed()) {
      LOG.debug("Subscription {} failed while it was being closed", name, cause);
      return;
    } else if (pause == FIRST_PAUSE_MILLIS) {
      LOG.warn("Subscription {} failed and will try again", name, cause);
    } else {
      LOG.warn(
          "Subscription {} failed and will try again in {} ms: {}",
          name,
          pause,
          Errors.printable(cause));
    }
    if (!isConnected()) {
      disconnect();
    }
    signal.pause(TimeUnit.MILLISECONDS.toNanos(pause));
  }

  private boolean isConnected() {
    try {
      return link != null && link.connection().isValid(5);
    } catch (SQLException e) {
      return false;
    }
  }

  /**
   * The subscription's thread renews the lease itself, except while a handler or a pause has it.
   */
  private void keepLease() {
    try {
      while (!ended.await(STANDBY_MILLIS / 2, TimeUnit.MILLISECONDS)) {
        if (lease.hasUsed(50) && lease.isHeld()) {
          try (Link second = Link.open(source)) {
            lease.renew(second.session());
          } catch (SQLException | RuntimeException e) {
            LOG.debug("Subscription {} cannot renew its lease", name, e);
          }
        }
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void leave() {
    try {
      if (link != null) {
        lease.release(link.session());
      }
    } catch (SQLException | RuntimeException e) {
      LOG.debug("Subscription {} leaves its lease to run out", name, e);
    }
    disconnect();
  }

  private void disconnect() {
    try (Link old = link) {
      link = null;
    } catch (SQLException | RuntimeException e) {
      LOG.debug("Closing the connection of subscription {} failed", name, e);
    }
  }

  Optional<SQLException> failure() {
    return Optional.ofNullable(failure);
  }

  @Override
  public boolean isActive() {
    return ended.getCount() > 0 && lease.isHeld();
  }

  @Override
  public void await() throws SQLException, InterruptedException {
    ended.await();
    SQLException reason = failure;
    if (reason != null) {
      throw new SQLException(reason.getMessage(), reason.getSQLState(), reason.getErrorCode());
    }
  }

  @Override
  public void close() {
    signal.close();
    try {
      if (!Thread.currentThread().equals(thread)) {
        ended.await();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
