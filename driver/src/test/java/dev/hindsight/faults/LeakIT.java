package dev.hindsight.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.Vendor;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Work that never repeats must leave nothing behind. */
class LeakIT extends Scenario {
  private static final int TEXTS = Integer.getInteger("faults.texts", 10_000);
  private static final int CONNECTIONS = Integer.getInteger("faults.connections", 200);

  /** What the bounded caches and the store's index of one file may grow by. */
  private static final long SLACK_BYTES = 3 << 20;

  private void check(Vendor vendor, String chore, int warmUp, int count) throws Exception {
    createBank(vendor);
    Node node = start("a");
    node.sql("SELECT COUNT(*) FROM cdc.entry_CT");
    node.ask(chore, warmUp);
    List<Long> before = usage(node);

    for (int done = 0; done < count; done += count / 10) {
      node.ask(chore, count / 10);
    }

    List<Long> after = usage(node);
    report(
        vendor,
        "%,d %s: heap %,d to %,d KB, threads %d to %d, open files %d to %d",
        count,
        chore,
        before.get(0) >> 10,
        after.get(0) >> 10,
        before.get(1),
        after.get(1),
        before.get(2),
        after.get(2));
    assertThat(after.get(0)).as("heap").isLessThan(before.get(0) + SLACK_BYTES);
    assertThat(after.get(1)).as("threads").isLessThanOrEqualTo(before.get(1) + 1);
    assertThat(after.get(2)).as("open files").isLessThanOrEqualTo(before.get(2) + 8);
  }

  private static List<Long> usage(Node node) throws Exception {
    node.sql("SELECT sys.fn_cdc_get_max_lsn()");
    return node.ask("usage", "").get(0).stream().map(Long::valueOf).toList();
  }

  /** H2's own page cache would otherwise grow by more than the slack. */
  @Override
  Node start(String host) throws Exception {
    // Otherwise a full collection leaves some garbage in place, and counts it as used.
    return start(
        Node.java("-XX:MarkSweepDeadRatio=0"),
        database.vendor() == Vendor.H2
            ? url(host, "CACHE_SIZE=256").replace("WRITE_DELAY=0", "WRITE_DELAY=500")
            : url(host));
  }

  @ParameterizedTest
  @EnumSource(Vendor.class)
  void differentTexts(Vendor vendor) throws Exception {
    check(vendor, "texts", 6000, TEXTS);
  }

  @ParameterizedTest
  @EnumSource(Vendor.class)
  void openedConnections(Vendor vendor) throws Exception {
    check(vendor, "connections", 60, CONNECTIONS);
  }
}
