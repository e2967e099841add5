package dev.hindsight.cli;

/** Ends a command with a message for the user. */
final class Failure extends Exception {
  static final int FAILED = 1;
  static final int USAGE = 2;
  static final int NO_CONNECTION = 3;

  private static final long serialVersionUID = 1L;

  private final int exitCode;

  Failure(int exitCode, String message) {
    super(message);
    this.exitCode = exitCode;
  }

  int exitCode() {
    return exitCode;
  }
}
