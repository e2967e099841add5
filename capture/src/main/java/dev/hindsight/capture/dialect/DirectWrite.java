package dev.hindsight.capture.dialect;

import static java.util.Objects.requireNonNull;

import dev.hindsight.capture.sql.Fragment;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.SQLWarning;
import org.jspecify.annotations.Nullable;

/** A write, rewritten to hand its images to the driver. */
public interface DirectWrite {
  /** The application's side of the execution. */
  interface Caller {
    /** The application's text between two tokens, with the values of one batch entry. */
    Fragment text(int from, int to, int entry) throws SQLException;

    /** Prepares and binds a statement that obeys the application's timeout and cancel. */
    PreparedStatement prepare(Fragment sql) throws SQLException;

    /** Passes on what the database had to say. */
    void warn(@Nullable SQLWarning warnings);
  }

  /** False if it puts its own images in the outbox, and so may commit by itself. */
  default boolean needsTransaction() {
    return true;
  }

  /** Runs it and returns each entry's count, or null if the application's own text must run. */
  long @Nullable [] run(Caller caller) throws SQLException;

  /** The rows were changed, and their images could not be kept. */
  final class Unrecorded extends SQLException {
    private static final long serialVersionUID = 1;

    public Unrecorded(SQLException reason) {
      super(reason);
    }

    public SQLException reason() {
      return (SQLException) requireNonNull(getCause());
    }
  }
}
