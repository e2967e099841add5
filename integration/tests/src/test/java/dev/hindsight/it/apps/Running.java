package dev.hindsight.it.apps;

import java.sql.Connection;
import java.sql.DriverManager;

/** Connects, waits for the end of its input, then writes on a new connection and prints history. */
public final class Running {
  private Running() {}

  public static void main(String[] args) throws Exception {
    try (Connection old = DriverManager.getConnection(args[0])) {
      old.createStatement().execute(Notes.CREATE);
      Notes.insert(old, "before");
      System.out.println("ready");
      System.in.readAllBytes();
      Notes.add(DriverManager.getConnection(args[0]), "after");
      Notes.printHistory(DriverManager.getConnection(args[0]));
    }
  }
}
