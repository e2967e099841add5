package dev.hindsight.examples;

import dev.hindsight.Change;
import dev.hindsight.Hindsight;
import dev.hindsight.Subscription;
import java.io.PrintStream;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.jspecify.annotations.Nullable;

/** Tells another system of each new address, without a line of that in the code that writes it. */
public final class AddressForwarder {
  private AddressForwarder() {}

  /** The other system. It may hear of a move twice, so it should set and not append. */
  interface Shipping {
    void setAddress(@Nullable Integer contact, @Nullable String address) throws Exception;
  }

  /** If the other system is down, the call throws and is made again until it succeeds. */
  static Subscription forward(String url, Shipping shipping) throws SQLException {
    return Hindsight.subscribe(url, "shipping")
        .tables("contacts")
        .start(
            transaction -> {
              for (Change change : transaction.changes()) {
                if (change.after() != null && change.changed("address")) {
                  shipping.setAddress(
                      change.row().get("id", Integer.class),
                      change.row().get("address", String.class));
                }
              }
            });
  }

  public static void main(String[] args) throws SQLException, InterruptedException {
    run(System.out);
  }

  static void run(PrintStream out) throws SQLException, InterruptedException {
    String url = "jdbc:cdc:h2:mem:forwarder;cdc.tables=contacts";
    BlockingQueue<String> calls = new LinkedBlockingQueue<>();
    try (Connection connection = DriverManager.getConnection(url);
        Statement sql = connection.createStatement()) {
      sql.execute(
          "CREATE TABLE contacts (id INT PRIMARY KEY, name VARCHAR(50), address VARCHAR(500))");
      try (Subscription unused =
          forward(url, (contact, address) -> calls.add("Ship to " + contact + " at " + address))) {
        sql.execute("INSERT INTO contacts VALUES (1, 'Jordan', 'Meisenweg')");
        sql.execute("UPDATE contacts SET name = 'Jordan-Meier'");
        sql.execute("UPDATE contacts SET address = 'Birkenallee'");
        out.println(calls.take());
        out.println(calls.take());
      }
    }
  }
}
