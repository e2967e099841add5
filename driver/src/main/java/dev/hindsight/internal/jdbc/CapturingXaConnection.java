package dev.hindsight.internal.jdbc;

import dev.hindsight.capture.Connector;
import dev.hindsight.capture.Session;
import dev.hindsight.capture.jdbc.Call;
import dev.hindsight.internal.settings.Settings;
import java.sql.Connection;
import java.sql.SQLClientInfoException;
import java.sql.SQLException;
import java.util.Properties;
import javax.sql.ConnectionEventListener;
import javax.sql.StatementEventListener;
import javax.sql.XAConnection;
import javax.transaction.xa.XAException;
import javax.transaction.xa.XAResource;
import javax.transaction.xa.Xid;
import org.jspecify.annotations.Nullable;

/**
 * A connection whose transactions a transaction manager ends. Inside one, each statement's changes
 * go to the outbox at once, so they are prepared and committed with it, also by another process.
 */
public final class CapturingXaConnection implements XAConnection {
  private final XAConnection vendor;
  private final Connector connector;
  private final Settings settings;
  private @Nullable Session session;
  private boolean inBranch;

  private CapturingXaConnection(XAConnection vendor, Connector connector, Settings settings) {
    this.vendor = vendor;
    this.connector = connector;
    this.settings = settings;
  }

  /** Opens a connection, and opens the jobs' the same way. */
  public static XAConnection of(Call<XAConnection> open, Settings settings) throws SQLException {
    return new CapturingXaConnection(
        Interception.unintercepted(open),
        () -> Interception.unintercepted(() -> standalone(open.call())),
        settings);
  }

  /** A handle whose closing closes the physical connection. */
  private static Connection standalone(XAConnection physical) throws SQLException {
    Connection handle = physical.getConnection();
    return new ForwardingConnection() {
      @Override
      Connection delegate() {
        return handle;
      }

      @Override
      public void close() throws SQLException {
        physical.close();
      }

      @Override
      public void setClientInfo(String name, String value) throws SQLClientInfoException {
        handle.setClientInfo(name, value);
      }

      @Override
      public void setClientInfo(Properties properties) throws SQLClientInfoException {
        handle.setClientInfo(properties);
      }
    };
  }

  @Override
  public Connection getConnection() throws SQLException {
    Connection handle =
        Interception.intercept(
            Interception.unintercepted(vendor::getConnection), connector, settings);
    Session previous = session;
    session = handle.unwrap(CapturingConnection.class).session();
    if (previous != null) {
      previous.abandon();
    }
    if (session != null && inBranch) {
      session.branch(Session.Branch.RESUMING);
    }
    return handle;
  }

  @Override
  public XAResource getXAResource() throws SQLException {
    return new Resource(vendor.getXAResource());
  }

  @Override
  public void close() throws SQLException {
    try {
      vendor.close();
    } finally {
      if (session != null) {
        session.abandon();
      }
    }
  }

  @Override
  public void addConnectionEventListener(ConnectionEventListener listener) {
    vendor.addConnectionEventListener(listener);
  }

  @Override
  public void removeConnectionEventListener(ConnectionEventListener listener) {
    vendor.removeConnectionEventListener(listener);
  }

  @Override
  public void addStatementEventListener(StatementEventListener listener) {
    vendor.addStatementEventListener(listener);
  }

  @Override
  public void removeStatementEventListener(StatementEventListener listener) {
    vendor.removeStatementEventListener(listener);
  }

  private final class Resource implements XAResource {
    private final XAResource resource;

    Resource(XAResource resource) {
      this.resource = resource;
    }

    /** Tells the session; a branch that holds unrecorded changes is refused here. */
    private void tell(Session.Branch step) throws XAException {
      try {
        if (session != null) {
          session.branch(step);
        }
      } catch (SQLException e) {
        throw (XAException) new XAException(XAException.XA_RBOTHER).initCause(e);
      }
    }

    @Override
    public void start(Xid xid, int flags) throws XAException {
      tell(flags == TMNOFLAGS ? Session.Branch.STARTING : Session.Branch.RESUMING);
      resource.start(xid, flags);
      inBranch = true;
    }

    @Override
    public void end(Xid xid, int flags) throws XAException {
      try {
        tell(flags == TMSUCCESS ? Session.Branch.ENDING : Session.Branch.RESUMING);
      } finally {
        resource.end(xid, flags);
      }
    }

    @Override
    public int prepare(Xid xid) throws XAException {
      return resource.prepare(xid);
    }

    @Override
    public void commit(Xid xid, boolean onePhase) throws XAException {
      resource.commit(xid, onePhase);
      finished();
    }

    @Override
    public void rollback(Xid xid) throws XAException {
      resource.rollback(xid);
      finished();
    }

    private void finished() throws XAException {
      inBranch = false;
      tell(Session.Branch.FINISHED);
    }

    @Override
    public void forget(Xid xid) throws XAException {
      resource.forget(xid);
    }

    @Override
    public Xid[] recover(int flag) throws XAException {
      return resource.recover(flag);
    }

    @Override
    public boolean isSameRM(XAResource other) throws XAException {
      return resource.isSameRM(other instanceof Resource wrapped ? wrapped.resource : other);
    }

    @Override
    public int getTransactionTimeout() throws XAException {
      return resource.getTransactionTimeout();
    }

    @Override
    public boolean setTransactionTimeout(int seconds) throws XAException {
      return resource.setTransactionTimeout(seconds);
    }
  }
}
