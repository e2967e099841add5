package dev.hindsight.capture;

import dev.hindsight.capture.dialect.AccessSql;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * The connection on which the jobs work. Of the users that this process has connected as, it takes
 * the one with the most rights, with the credentials that were seen last.
 */
final class JobConnection {
  /** What the connection's user may do, least first. */
  enum Rights {
    NONE,
    LOG,
    OWNER
  }

  private final AccessSql access;
  private final Map<String, Connector> connectors = new ConcurrentHashMap<>();
  private final ReentrantLock lock = new ReentrantLock();
  private volatile boolean reconsider;
  private @Nullable Connection connection;
  private @Nullable String user;
  private Rights rights = Rights.NONE;
  private boolean pooled;
  private boolean autoCommit;

  /** Work for a job. */
  interface Work {
    void run(Connection connection, Rights rights) throws SQLException, IOException;
  }

  JobConnection(AccessSql access) {
    this.access = access;
  }

  void offer(String newUser, Connector connector) {
    if (connectors.put(newUser, connector) == null) {
      reconsider = true;
    }
  }

  /** Looks at the users' rights again before the next use. */
  void reconsider() {
    reconsider = true;
  }

  boolean hasOpenPool() {
    return connectors.values().stream().anyMatch(Connector::hasOpenPool);
  }

  boolean isPooled() {
    return !connectors.isEmpty() && connectors.values().stream().allMatch(Connector::isPooled);
  }

  /** Runs the work; false if it did not, because the application has no connection left. */
  boolean use(Work work) throws SQLException, IOException {
    lock.lock();
    boolean failed = true;
    try {
      if (reconsider || user == null) {
        choose();
      }
      Connector connector = user == null ? null : connectors.get(user);
      if (connector != null) {
        work.run(connection != null ? connection : open(connector), rights);
      }
      failed = false;
      return connector != null;
    } finally {
      reconsider |= failed;
      if (failed || pooled) {
        disconnect();
      }
      lock.unlock();
    }
  }

  private void choose() throws SQLException {
    reconsider = false;
    rights = connection == null ? Rights.NONE : rightsOf(connection);
    String best = connection == null ? null : user;
    SQLException failure = null;
    for (Map.Entry<String, Connector> candidate : connectors.entrySet()) {
      if (rights != Rights.OWNER && !candidate.getKey().equals(best)) {
        disconnect();
        try {
          Rights found = rightsOf(open(candidate.getValue()));
          if (best == null || found.compareTo(rights) > 0) {
            best = candidate.getKey();
            rights = found;
          } else {
            disconnect();
          }
        } catch (SQLException e) {
          disconnect();
          failure = e;
        }
      }
    }
    user = best;
    if (best == null && failure != null) {
      throw failure;
    }
  }

  private Rights rightsOf(Connection candidate) throws SQLException {
    return access.isOwner(candidate)
        ? Rights.OWNER
        : access.mayReadLog(candidate) ? Rights.LOG : Rights.NONE;
  }

  private Connection open(Connector connector) throws SQLException {
    Connection opened = connector.open();
    connection = opened;
    pooled = connector.isPooled();
    autoCommit = opened.getAutoCommit();
    opened.setAutoCommit(true);
    return opened;
  }

  /** Opens no further connection until the next offer. */
  void forgetUsers() {
    connectors.clear();
  }

  /** Closes the connection once the work on it is done. */
  void disconnectWhenIdle() {
    lock.lock();
    try {
      user = null;
      disconnect();
    } finally {
      lock.unlock();
    }
  }

  private void disconnect() {
    try (Connection old = connection) {
      connection = null;
      if (old != null && pooled) {
        old.setAutoCommit(autoCommit);
      }
    } catch (SQLException e) {
      LoggerFactory.getLogger(JobConnection.class).debug("Closing the jobs' connection failed", e);
    }
  }
}
