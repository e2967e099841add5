package dev.hindsight.it.apps;

import java.sql.Connection;
import java.sql.DriverManager;

/**
 * Writes, reads history, fails if a thread would keep the JVM alive, and leaves its connection
 * open.
 */
public final class Quiet {
  private Quiet() {}

  public static void main(String[] args) throws Exception {
    Connection connection = DriverManager.getConnection(args[0]);
    connection.createStatement().execute(Notes.CREATE);
    Notes.insert(connection, "quiet");
    if (!connection.createStatement().executeQuery("SELECT * FROM cdc.dbo_note_CT").next()) {
      throw new AssertionError("No history");
    }
    for (Thread thread : Thread.getAllStackTraces().keySet()) {
      if (!thread.isDaemon() && thread != Thread.currentThread()) {
        throw new AssertionError(thread + " is no daemon");
      }
    }
  }
}
