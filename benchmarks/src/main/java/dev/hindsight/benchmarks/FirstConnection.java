package dev.hindsight.benchmarks;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.TimeUnit;

/**
 * A new process. It prints the milliseconds to its first query's answer or, given a number of
 * seconds to stay idle, the percentage of a core that it used in them.
 */
final class FirstConnection {
  private FirstConnection() {}

  public static void main(String[] args) throws SQLException, InterruptedException {
    long start = System.nanoTime();
    try (Connection connection = DriverManager.getConnection(args[0])) {
      Sql.lookUp(connection, "SELECT balance FROM account WHERE id = ?", 0);
      double millis = (System.nanoTime() - start) / 1e6;
      System.out.println(args.length == 1 ? millis : idle(Long.parseLong(args[1])));
    }
  }

  private static double idle(long seconds) throws InterruptedException {
    // The store opens and the JIT settles first.
    TimeUnit.SECONDS.sleep(3);
    Duration before = cpu();
    TimeUnit.SECONDS.sleep(seconds);
    return cpu().minus(before).toMillis() / 10.0 / seconds;
  }

  private static Duration cpu() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow();
  }
}
