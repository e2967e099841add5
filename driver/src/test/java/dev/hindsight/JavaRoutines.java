package dev.hindsight;

import dev.hindsight.testing.Client;
import dev.hindsight.testing.Vendor;
import java.sql.Connection;
import java.sql.SQLException;
import org.h2.api.Trigger;

/** H2's routines and triggers are Java. */
public final class JavaRoutines {
  private JavaRoutines() {}

  public static int take(Connection connection, int id) throws SQLException {
    new Client(connection, Vendor.H2).update("UPDATE item SET qty = qty - 1 WHERE id = ?", id);
    return id;
  }

  public static void takeAndCommit(Connection connection, int id) throws SQLException {
    take(connection, id);
    connection.commit();
  }

  /** Adds a sale to its item. */
  public static final class Total implements Trigger {
    @Override
    public void fire(Connection connection, Object[] before, Object[] after) throws SQLException {
      new Client(connection, Vendor.H2)
          .update("UPDATE item SET qty = qty + ? WHERE id = ?", after[2], after[1]);
    }
  }
}
