package dev.hindsight.capture.jdbc;

import java.sql.SQLException;

/** Work without a result that may fail with a database error. */
public interface Action {
  void run() throws SQLException;

  /** Runs this to clean up after {@code failure}, which keeps any new error as a suppressed one. */
  default void after(Throwable failure) {
    try {
      run();
    } catch (SQLException | RuntimeException e) {
      failure.addSuppressed(e);
    }
  }
}
