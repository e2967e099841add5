package dev.hindsight.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.Client;
import dev.hindsight.testing.Vendor;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** One huge transaction, and then queries over its history, all in a heap of 256 MB. */
class ScaleIT extends Scenario {
  private static final int ROWS = Integer.getInteger("faults.rows", 20_000);
  private static final int FEW_ROWS = 5000;

  /** Times say something only at full size, and only there are they taken. */
  private static final boolean MEASURES = Integer.getInteger("faults.rows") != null;

  private Node launch(String host) throws Exception {
    return start(
        MEASURES ? List.of(Node.JAVA) : Node.java(),
        url(host).replace("WRITE_DELAY=0", "WRITE_DELAY=500"));
  }

  private void createTable(Vendor vendor, int rows) throws Exception {
    create(vendor);
    try (Client bare = database.bare()) {
      bare.run("CREATE TABLE big (id INT PRIMARY KEY, bucket INT, amount INT, note VARCHAR(40))");
      for (int first = 0; first < rows; first += 100_000) {
        int last = Math.min(rows, first + 100_000) - 1;
        String numbers =
            switch (vendor) {
              case POSTGRESQL -> "generate_series(%d, %d) AS numbers (n)";
              case MARIADB -> "(SELECT seq AS n FROM seq_%d_to_%d) numbers";
              case H2 -> "SYSTEM_RANGE(%d, %d) AS numbers (n)";
              case SQLITE ->
                  "(WITH RECURSIVE r (n) AS (SELECT %d UNION ALL SELECT n + 1 FROM r WHERE n < %d) SELECT n FROM r)";
            };
        bare.run(
            "INSERT INTO big SELECT n, n % 10, 1, CONCAT('row ', n) FROM "
                + numbers.formatted(first, last));
      }
    }
  }

  /** Prints how long the command took, and returns its rows. */
  private String timed(Node node, String what, String command, String sql) throws Exception {
    long start = System.nanoTime();
    Duration cpu = node.cpu();
    String rows = node.ask(command, sql).toString();
    if (MEASURES) {
      report(
          database.vendor(),
          "%s: %.1f s, with %.1f s of the JVM's processor time",
          what,
          secondsSince(start),
          node.cpu().minus(cpu).toMillis() / 1e3);
    }
    return rows;
  }

  @ParameterizedTest
  @EnumSource(Vendor.class)
  void aHugeTransactionIsCapturedRebuiltAndQueried(Vendor vendor) throws Exception {
    createTable(vendor, ROWS);
    String start;
    try (Node writer = launch("writer")) {
      writer.sql(Bank.track("big"));
      start = "0x" + writer.sql("SELECT sys.fn_cdc_get_max_lsn()").get(0).get(0);
      timed(
          writer,
          "one update of %,d rows".formatted(ROWS),
          "sql",
          "UPDATE big SET amount = amount + 1");
      timed(writer, "numbering and storing it", "patient", "SELECT sys.fn_cdc_get_max_lsn()");
      writer.ask("close", "");
    }

    Node reader = launch("reader");
    timed(
        reader,
        "rebuilding %,d change rows on an empty disk".formatted(2L * ROWS),
        "patient",
        "SELECT sys.fn_cdc_get_max_lsn()");
    assertThat(timed(reader, "a full scan", "count", "SELECT * FROM cdc.big_CT"))
        .isEqualTo("[[" + 2 * ROWS + "]]");
    long[] lookUps = lookUps(reader, ROWS);
    String range = "(sys.fn_cdc_get_min_lsn('big'), sys.fn_cdc_get_max_lsn(), 'all')";
    assertThat(
            timed(
                reader,
                "net changes",
                "count",
                "SELECT * FROM cdc.fn_cdc_get_net_changes_big" + range))
        .isEqualTo("[[" + ROWS + "]]");
    assertThat(
            timed(
                reader,
                "GROUP BY",
                "sql",
                "SELECT amount, COUNT(*) FROM cdc.big_CT WHERE __$operation IN (3, 4) AND amount > 0 GROUP BY amount ORDER BY 1"))
        .isEqualTo(List.of(List.of(1, ROWS), List.of(2, ROWS + 1)).toString());
    assertThat(
            timed(
                reader,
                "AS OF",
                "count",
                "SELECT * FROM cdc.fn_cdc_as_of_big(" + start + ") WHERE amount = 1"))
        .isEqualTo("[[" + ROWS + "]]");
    reader.close();

    if (MEASURES) {
      createTable(vendor, FEW_ROWS);
      Node small = launch("small");
      small.sql(Bank.track("big"), "UPDATE big SET amount = amount + 1");
      long[] base = lookUps(small, FEW_ROWS);
      report(
          vendor,
          "a poll by LSN: %d us, and %d us with %,d change rows",
          lookUps[0] / 1000,
          base[0] / 1000,
          2 * FEW_ROWS);
      report(
          vendor,
          "one row's history: %d us, and %d us with %,d change rows",
          lookUps[1] / 1000,
          base[1] / 1000,
          2 * FEW_ROWS);
    }
  }

  /** Checks a poll and one row's history, and returns the median time of each. */
  private static long[] lookUps(Node node, int rows) throws Exception {
    node.sql("UPDATE big SET amount = 0 WHERE id = 7");
    String last = "0x" + node.sql("SELECT sys.fn_cdc_get_max_lsn()").get(0).get(0);
    String poll =
        "SELECT id, amount FROM cdc.fn_cdc_get_all_changes_big(" + last + ", " + last + ", 'all')";
    String history = "SELECT __$operation, amount FROM cdc.big_CT WHERE id = " + rows / 2;
    assertThat(node.sql(poll)).hasToString("[[7, 0]]");
    assertThat(node.sql(history)).hasToString("[[3, 1], [4, 2]]");
    if (!MEASURES) {
      return new long[2];
    }
    node.ask("time", poll);
    node.ask("time", history);
    return new long[] {node.number("time", poll), node.number("time", history)};
  }
}
