package dev.hindsight.it.apps;

import com.zaxxer.hikari.HikariDataSource;
import java.sql.Connection;
import java.sql.DriverManager;
import java.util.Locale;
import java.util.concurrent.atomic.AtomicReference;
import javax.sql.ConnectionEvent;
import javax.sql.ConnectionEventListener;
import javax.sql.ConnectionPoolDataSource;
import javax.sql.DataSource;
import javax.sql.PooledConnection;
import javax.sql.XAConnection;
import javax.sql.XADataSource;
import javax.transaction.xa.XAResource;
import javax.transaction.xa.Xid;

/** Writes a row through each way to get a connection, then prints history. */
public final class EveryWay {
  private EveryWay() {}

  public static void main(String[] args) throws Exception {
    Sources sources = new Sources(args[0]);
    try (Connection first = DriverManager.getConnection(sources.url())) {
      first.createStatement().execute(Notes.CREATE);
      Notes.insert(first, "DriverManager");
      Notes.add(sources.plain().getConnection(), "DataSource");
      String user = String.valueOf(first.getMetaData().getUserName()).toLowerCase(Locale.ROOT);
      Notes.add(sources.plain().getConnection(user, ""), "DataSource with user");
      try (HikariDataSource hikari = new HikariDataSource()) {
        hikari.setJdbcUrl(sources.url());
        hikari.setMaximumPoolSize(1);
        Notes.add(hikari.getConnection(), "HikariCP");
      }
      pooled((ConnectionPoolDataSource) sources.pooled());
      if (sources.xa() instanceof XADataSource xa) {
        distributed(xa);
      }
    }
    DataSource pool = sources.poolOfOne();
    if (pool == null) {
      Notes.printHistory(sources.plain().getConnection());
    } else {
      Notes.add(pool.getConnection(), "pool");
      Connection only = pool.getConnection();
      Notes.insert(only, "pool again");
      // Inside a transaction, only the job's own connection can bring history up to date.
      only.setAutoCommit(false);
      only.createStatement().execute("SELECT * FROM note");
      Notes.printHistory(only);
    }
    if (pool instanceof AutoCloseable closeable) {
      closeable.close();
    }
  }

  /** Reuses the source of the closing event, as pools do. */
  private static void pooled(ConnectionPoolDataSource source) throws Exception {
    PooledConnection physical = source.getPooledConnection();
    AtomicReference<PooledConnection> returned = new AtomicReference<>();
    physical.addConnectionEventListener(
        new ConnectionEventListener() {
          @Override
          public void connectionClosed(ConnectionEvent event) {
            returned.set((PooledConnection) event.getSource());
          }

          @Override
          public void connectionErrorOccurred(ConnectionEvent event) {
            throw new AssertionError(event.getSQLException());
          }
        });
    Notes.add(physical.getConnection(), "pooled");
    Notes.add(returned.get().getConnection(), "pooled again");
    physical.close();
  }

  private static void distributed(XADataSource source) throws Exception {
    XAConnection physical = source.getXAConnection();
    XAResource resource = physical.getXAResource();
    Connection connection = physical.getConnection();
    for (String label : new String[] {"XA rolled back", "XA"}) {
      Xid xid = new Branch(1, (label + ProcessHandle.current().pid()).getBytes(), new byte[] {1});
      resource.start(xid, XAResource.TMNOFLAGS);
      Notes.insert(connection, label);
      resource.end(xid, XAResource.TMSUCCESS);
      resource.prepare(xid);
      if (label.equals("XA")) {
        resource.commit(xid, false);
      } else {
        resource.rollback(xid);
      }
    }
    physical.close();
  }

  private record Branch(int getFormatId, byte[] getGlobalTransactionId, byte[] getBranchQualifier)
      implements Xid {}
}
