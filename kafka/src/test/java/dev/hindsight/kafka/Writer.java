package dev.hindsight.kafka;

import dev.hindsight.kafka.testing.Jvm;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.Statement;

/**
 * An application for {@link FailoverIT}. It writes until its input has a byte, and publishes until
 * it is ended. It keeps to rows of its own, so that freezing it blocks no other writer.
 */
final class Writer {
  private Writer() {}

  public static void main(String[] arguments) throws Exception {
    int me = Integer.parseInt(arguments[1]);
    Connection connection = DriverManager.getConnection(arguments[0]);
    connection.setAutoCommit(false);
    Statement sql = connection.createStatement();
    ProcessHandle test = ProcessHandle.current().parent().orElseThrow();
    for (int id = me * 1_000_000; System.in.available() == 0 && test.isAlive(); id++) {
      sql.execute("UPDATE account SET total = total + 1 WHERE id = " + me);
      sql.execute("INSERT INTO entry VALUES (" + id + ", " + me + ")");
      if (id % 3 == 0) {
        sql.execute("DELETE FROM entry WHERE id = " + (id - 2));
      }
      if (id % 11 == 0) {
        connection.rollback();
      } else {
        connection.commit();
      }
      Thread.sleep(20);
    }
    System.out.println("stopped writing");
    Jvm.haltWithParent();
    connection.close();
  }
}
