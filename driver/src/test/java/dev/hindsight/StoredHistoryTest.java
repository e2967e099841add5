package dev.hindsight;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.Client;
import dev.hindsight.testing.TestDatabase;
import dev.hindsight.testing.Vendor;
import java.io.IOException;
import java.io.InputStream;
import java.sql.SQLException;
import java.util.Locale;
import java.util.zip.GZIPInputStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Opens databases that format 2 wrote. The fixtures are each vendor's own dump, with statements
 * separated by {@code go}, and are never made again: a later format adds its own beside them.
 */
class StoredHistoryTest {
  @ParameterizedTest
  @EnumSource(Vendor.class)
  void formatTwoOpensWholeAndGoesOn(Vendor vendor) throws SQLException, IOException {
    try (TestDatabase database = vendor.create()) {
      try (Client restorer = database.bare()) {
        restorer.run(dump(vendor).split("\ngo\n", -1));
      }
      Client app = database.captured();

      // The dump was taken with the job stopped, so its last two changes still wait in the outbox.
      app.run("EXEC sys.sp_cdc_start_job 'capture'", "UPDATE item SET qty = 8 WHERE id = 1");

      assertThat(
              app.rows(
                  "SELECT __$operation, id, name, price, due, qty FROM cdc.item_CT ORDER BY __$start_lsn, __$command_id, __$operation"))
          .containsExactly(
              "2 1 Müller 12.25 2024-02-29 null",
              "2 2 null null null null",
              "3 1 Müller 12.25 2024-02-29 null",
              "4 1 Müller 9.75 2024-02-29 null",
              "1 2 null null null null",
              "2 3 null null null null",
              "3 3 null null null null",
              "4 3 null null null 7",
              "3 3 null null null 7",
              "4 3 null null null 6",
              "1 3 null null null 6",
              "3 1 Müller 9.75 2024-02-29 null",
              "4 1 Müller 9.75 2024-02-29 8");
      assertThat(app.bytes("SELECT tag FROM cdc.item_CT WHERE id = 1 AND __$operation = 2"))
          .containsExactly(0, -1);
      assertThat(app.rows("SELECT app_user, note FROM cdc.transactions WHERE app_user IS NOT NULL"))
          .containsExactly("ann sale");
      // MariaDB also notes that the table is in another database now.
      assertThat(
              app.rows(
                  "SELECT ddl_command FROM cdc.ddl_history WHERE ddl_command NOT LIKE '%RENAME TO%'"))
          .containsExactly("ALTER TABLE item ADD COLUMN qty INT");
      assertThat(app.rows("SELECT * FROM cdc.gaps")).isEmpty();
    }
  }

  private static String dump(Vendor vendor) throws IOException {
    String name = "format-2/" + vendor.name().toLowerCase(Locale.ROOT) + ".sql.gz";
    try (InputStream in = new GZIPInputStream(StoredHistoryTest.class.getResourceAsStream(name))) {
      return new String(in.readAllBytes(), UTF_8);
    }
  }
}
