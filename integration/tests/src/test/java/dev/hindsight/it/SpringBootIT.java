package dev.hindsight.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.TestDatabase;
import dev.hindsight.testing.Vendor;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Runs the example's fat jars. Its application.properties has {@code cdc.tables} and names no
 * driver.
 */
class SpringBootIT {
  private static final String BOOT_3 = "integration/spring-boot-3";
  private static final String BOOT_4 = "examples/spring-boot";
  private static final String URL = "--spring.datasource.url=";

  @TempDir Path folder;

  @Test
  void boot4ByUrl() throws Exception {
    try (TestDatabase database = Vendor.H2.create()) {
      Files.writeString(
          folder.resolve("application.yaml"),
          "cdc:\n  store: my store & more\n  tables: [other, contact]\n  retention: 1h\n");

      assertCaptured(
          database,
          Jvm.run(
              Jvm.JAVA,
              folder,
              "-jar",
              jar(BOOT_4, "with-driver"),
              URL + swapped(database) + ";cdc.retention=2h"));

      assertThat(folder.resolve("my store & more")).isNotEmptyDirectory();
      assertThat(
              database
                  .captured()
                  .row("SELECT retention FROM msdb.dbo.cdc_jobs WHERE job_type = 'cleanup'"))
          .isEqualTo("120");
    }
  }

  @Test
  void boot3ByUrlWithTheVendorsDriverStillNamedAndAUrlForFlyway() throws Exception {
    try (TestDatabase database = Vendor.POSTGRESQL.create()) {
      assertCaptured(
          database,
          Jvm.run(
              Jvm.JAVA,
              folder,
              "-jar",
              jar(BOOT_3, "with-driver"),
              URL + swapped(database),
              "--spring.datasource.driver-class-name=org.postgresql.Driver",
              "--spring.flyway.url=" + swapped(database)));
    }
  }

  @Test
  void boot3ByUrlInMemory() throws Exception {
    Jvm program =
        Jvm.run(
            Jvm.JAVA,
            folder,
            "-jar",
            jar(BOOT_3, "with-driver"),
            URL + "jdbc:cdc:h2:mem:contacts",
            "--logging.level.dev.hindsight.capture=info");

    assertThat(program.out())
        .contains("Jordan lives in Birkenallee")
        .anyMatch(line -> line.contains("Tracking [PUBLIC.contact]"));
  }

  @Test
  void boot4ByAgent() throws Exception {
    try (TestDatabase database = Vendor.POSTGRESQL.create()) {
      assertCaptured(
          database,
          Jvm.run(
              Jvm.newestJava(),
              folder,
              Jvm.agent("tables=*"),
              "-jar",
              jar(BOOT_4, "plain"),
              URL + database.bareUrl()));
    }
  }

  @Test
  void boot3ByAgent() throws Exception {
    try (TestDatabase database = Vendor.H2.create()) {
      assertCaptured(
          database,
          Jvm.run(
              Jvm.JAVA,
              folder,
              Jvm.agent("tables=*"),
              "-jar",
              jar(BOOT_3, "plain"),
              URL + database.bareUrl()));
    }
  }

  @Test
  void boot4ByAgentAndUrl() throws Exception {
    try (TestDatabase database = Vendor.H2.create()) {
      assertCaptured(
          database,
          Jvm.run(
              Jvm.JAVA,
              folder,
              "-javaagent:" + Jvm.AGENT,
              "-jar",
              jar(BOOT_4, "with-driver"),
              URL + swapped(database),
              "--spring.flyway.url=" + swapped(database)));
    }
  }

  private static String jar(String module, String kind) {
    return Jvm.ROOT.resolve(module).resolve("target/contacts-" + kind + ".jar").toString();
  }

  private static String swapped(TestDatabase database) {
    return database.bareUrl().replace("jdbc:", "jdbc:cdc:");
  }

  private static void assertCaptured(TestDatabase database, Jvm program) throws Exception {
    assertThat(program.out()).contains("Jordan lives in Birkenallee");
    assertThat(database.captured().changes("dbo_contact"))
        .containsExactly(
            "2 1 Jordan Taunusstrasse",
            "2 2 Meier Bergstrasse",
            "3 1 Jordan Taunusstrasse",
            "4 1 Jordan Birkenallee",
            "1 2 Meier Bergstrasse");
    assertThat(database.captured().rows("SELECT capture_instance FROM cdc.change_tables"))
        .hasSize(1);
  }
}
