package dev.hindsight.benchmarks;

/** The ways to reach a database that are compared. */
enum Contender {
  BARE("jdbc:"),
  TRIGGER("jdbc:"),
  HINDSIGHT("jdbc:cdc:"),
  P6SPY("jdbc:p6spy:");

  private final String prefix;

  Contender(String prefix) {
    this.prefix = prefix;
  }

  String prefix() {
    return prefix;
  }
}
