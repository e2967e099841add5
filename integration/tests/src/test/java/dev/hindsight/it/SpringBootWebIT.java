package dev.hindsight.it;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.Await;
import dev.hindsight.testing.TestDatabase;
import dev.hindsight.testing.Vendor;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Runs the example as a web application, with Spring Security, Actuator and Micrometer. */
class SpringBootWebIT {
  @TempDir Path folder;
  private final HttpClient http = HttpClient.newHttpClient();
  private Process application;
  private int port;

  @ParameterizedTest
  @CsvSource({
    "examples/spring-boot, POSTGRESQL",
    "examples/spring-boot, MARIADB",
    "examples/spring-boot, SQLITE",
    "integration/spring-boot-3, H2"
  })
  void theUserLabelsChangesAndCaptureIsWatched(String module, Vendor vendor) throws Exception {
    try (TestDatabase database = vendor.create()) {
      try {
        start(module, database);
        assertThat(send("PUT", "/contacts/1/address", "Lindenweg").statusCode()).isEqualTo(200);

        assertThat(get("/contacts/1/history").replaceAll("\"time\":\"[^\"]+\",|\"", ""))
            .isEqualTo(
                "[{user:ann,operation:UPDATE,from:Birkenallee,to:Lindenweg},"
                    + "{user:null,operation:UPDATE,from:Taunusstrasse,to:Birkenallee},"
                    + "{user:null,operation:INSERT,from:null,to:Taunusstrasse}]");
        Await.until("the changes are counted", () -> metric("changes") == 5);
        assertThat(get("/actuator/health/hindsight")).contains("\"status\":\"UP\"", "\"gaps\":0");
        assertThat(List.of(metric("lag"), metric("backlog"), metric("gaps"))).containsOnly(0.0);

        // An embedded H2 file can be open in only one process.
        if (vendor != Vendor.H2) {
          database.captured().run("EXEC sys.sp_cdc_stop_job");
          // The application numbers its commits until it has heard of that.
          Await.until(
              "a commit waits",
              () -> {
                send("PUT", "/contacts/1/address", "Am Markt " + System.nanoTime());
                return metric("backlog") > 0 && metric("lag") > 0;
              });
          Await.until(
              "it is stopped", () -> get("/actuator/health/hindsight").contains("is stopped"));
          assertThat(get("/actuator/health/hindsight")).contains("\"status\":\"DOWN\"");
        }
      } finally {
        if (application != null) {
          application.destroyForcibly().waitFor();
        }
      }
    }
  }

  private void start(String module, TestDatabase database) throws Exception {
    try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      port = free.getLocalPort();
    }
    Path log = folder.resolve("application.log");
    application =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-jar",
                Jvm.ROOT.resolve(module).resolve("target/contacts-with-driver.jar").toString(),
                "--spring.profiles.active=web",
                "--server.port=" + port,
                "--spring.security.user.password=secret",
                "--cdc.store=" + folder.resolve("store"),
                "--spring.datasource.url=" + database.bareUrl().replace("jdbc:", "jdbc:cdc:"))
            .directory(folder.toFile())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile())
            .start();
    Await.until(
        "the application has started",
        () -> {
          assertThat(application.isAlive()).as(Files.readString(log)).isTrue();
          return Files.readString(log).contains("Jordan lives in Birkenallee");
        });
  }

  private double metric(String name) throws Exception {
    String body = get("/actuator/metrics/hindsight." + name);
    Matcher value = Pattern.compile("\"value\":\"?([\\w.-]+)").matcher(body);
    assertThat(value.find()).as(body).isTrue();
    return Double.parseDouble(value.group(1));
  }

  private String get(String path) throws Exception {
    return send("GET", path, "").body();
  }

  private HttpResponse<String> send(String method, String path, String body) throws Exception {
    HttpRequest request =
        HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path))
            .header(
                "Authorization",
                "Basic " + Base64.getEncoder().encodeToString("ann:secret".getBytes(UTF_8)))
            .header("Content-Type", "text/plain")
            .method(method, HttpRequest.BodyPublishers.ofString(body))
            .build();
    return http.send(request, HttpResponse.BodyHandlers.ofString());
  }
}
