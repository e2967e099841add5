package dev.hindsight.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.Client;
import dev.hindsight.testing.Vendor;
import java.sql.Statement;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A backlog of small transactions. The rate at which it is numbered is the most that can last. */
class BacklogIT extends Scenario {
  /** More than one round of numbering takes. */
  private static final int TRANSACTIONS = Integer.getInteger("faults.backlog", 5100);

  @ParameterizedTest
  @EnumSource(Vendor.class)
  void isNumberedInOrder(Vendor vendor) throws Exception {
    createBank(vendor);
    Client app = database.connect(url("a").replace("WRITE_DELAY=0", "WRITE_DELAY=500"));
    app.run("EXEC sys.sp_cdc_stop_job 'capture'");
    if (vendor == Vendor.POSTGRESQL) {
      app.run("SET synchronous_commit = off");
    }
    for (int i = 1; i <= TRANSACTIONS; i++) {
      app.update("UPDATE account SET balance = ? WHERE id = ?", i, i % Transfers.ACCOUNTS);
    }

    long start = System.nanoTime();
    try (Statement statement = app.connection().createStatement()) {
      statement.setQueryTimeout(3600);
      statement.execute("EXEC sys.sp_cdc_start_job 'capture'");
      statement.execute("SELECT sys.fn_cdc_get_max_lsn()");
    }
    report(
        vendor,
        "%,d transactions of one update numbered and stored at %,.0f a second",
        TRANSACTIONS,
        TRANSACTIONS / secondsSince(start));

    assertThat(
            app.rows("SELECT balance FROM cdc.account_CT WHERE __$operation = 4" + Bank.IN_ORDER))
        .isEqualTo(IntStream.rangeClosed(1, TRANSACTIONS).mapToObj(Integer::toString).toList());
  }
}
