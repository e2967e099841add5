package dev.hindsight.capture.jdbc;

import dev.hindsight.store.Scratch;
import java.io.IOException;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;

/**
 * Hindsight's own errors. Each says what failed, on what, and what to do; none holds a row value.
 */
public final class Errors {
  /** SQL Server's number for an object that does not exist. */
  public static final int NO_SUCH_OBJECT = 208;

  /** SQL Server's number for a missing permission. */
  public static final int NO_PERMISSION = 229;

  /** SQL Server's number for a bad range or option of a table function. */
  public static final int BAD_RANGE = 313;

  /** SQL Server's number for managing capture without owning the database. */
  public static final int NOT_OWNER = 22902;

  private Errors() {}

  /** Something that cannot be recorded exactly, and therefore was not done. */
  public static SQLException refusal(String message) {
    return new SQLFeatureNotSupportedException(message, "0A000");
  }

  /** An error with SQL Server's number. */
  public static SQLException numbered(int number, String message) {
    String state =
        switch (number) {
          case NO_SUCH_OBJECT -> "42S02";
          case NO_PERMISSION, NOT_OWNER -> "42501";
          default -> "22023";
        };
    return new SQLException(message, state, number);
  }

  public static SQLException syntax(String message) {
    return new SQLException(message, "42000", 102);
  }

  public static SQLException unreadable(Exception cause) {
    return new SQLException("Cannot read the change history: " + cause, "58030", cause);
  }

  public static SQLException noScratch(Scratch scratch, IOException cause) {
    return new SQLException(
        "Cannot keep a large change in " + scratch.folder() + ": " + cause, "58030", cause);
  }

  /** Keeps a name that a user chose from breaking a log line or driving a terminal. */
  public static String printable(Object name) {
    return String.valueOf(name).replaceAll("\\p{Cc}", "?");
  }
}
