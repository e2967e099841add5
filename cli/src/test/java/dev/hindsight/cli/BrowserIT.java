package dev.hindsight.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.Lsn;
import dev.hindsight.testing.Await;
import dev.hindsight.testing.Client;
import dev.hindsight.testing.TestDatabase;
import dev.hindsight.testing.Vendor;
import java.nio.file.Path;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.interactions.Actions;

/** The packaged jar's history browser, in headless Chromium. */
@Timeout(180)
class BrowserIT {
  private static final String ZONE = "Asia/Kathmandu";

  @TempDir private static Path folder;
  private static ChromeDriver browser;

  @BeforeAll
  static void startChromium() {
    browser = Chromium.start(folder.resolve("profile"));
    browser.executeCdpCommand("Emulation.setTimezoneOverride", Map.of("timezoneId", ZONE));
  }

  @AfterAll
  static void stopChromium() {
    if (browser != null) {
      browser.quit();
    }
  }

  @AfterEach
  void resetScreen() {
    browser.executeCdpCommand("Emulation.clearDeviceMetricsOverride", Map.of());
    browser.executeCdpCommand("Emulation.setEmulatedMedia", Map.of("features", List.of()));
  }

  /** Waits until there is such an element. */
  private static WebElement find(String selector) {
    return browser.findElement(By.cssSelector(selector));
  }

  /** In one step, since live updates replace elements. */
  private static void shows(String selector, String text) throws Exception {
    Await.until(
        selector + " shows " + text,
        () ->
            String.valueOf(
                    browser.executeScript(
                        "return document.querySelector(arguments[0])?.innerText", selector))
                .contains(text));
  }

  private static String open(Cli cli) throws Exception {
    String address = cli.says("Ctrl-C ends").out().strip();
    browser.get(address);
    shows("footer", "Asia/Ka");
    return address;
  }

  /** A script's error, a missing asset and a breach of the content policy are all logged. */
  private static void leaveWithNoComplaint() {
    browser.get("about:blank");
    assertThat(browser.manage().logs().get("browser").getAll()).isEmpty();
  }

  @ParameterizedTest
  @EnumSource(Vendor.class)
  void itFollowsAnotherProcessInTheViewersZone(Vendor vendor) throws Exception {
    try (TestDatabase database = vendor.create()) {
      Client app =
          database
              .captured()
              .run("CREATE TABLE item (id INT PRIMARY KEY, name VARCHAR(90))")
              .track("item");
      app.update("INSERT INTO item VALUES (1, ?)", "<img src=x onerror=alert(1)>");
      Lsn lsn = Lsn.of(app.maxLsn());
      if (vendor == Vendor.H2) {
        // An embedded H2 file can be open in only one process.
        database.closeConnections();
      }
      try (Cli cli =
          new Cli(
              folder,
              Map.of("CDC_STORE", database.store().toString()),
              "ui",
              "--url",
              database.bareUrl())) {
        open(cli);

        shows(".top", "Read only");
        shows(".transaction", "<img src=x onerror=alert(1)>");
        shows(
            ".when",
            DateTimeFormatter.ofPattern("HH:mm:ss").format(lsn.time().atZone(ZoneId.of(ZONE))));
        if (vendor != Vendor.H2) {
          app.run("UPDATE item SET name = 'just now'");
          shows(".transaction.new", "just now");
        }
        leaveWithNoComplaint();
      }
    }
  }

  @Test
  void theDemosBadJobIsFoundByKeyboardAndUndone() throws Exception {
    try (Cli cli = new Cli(folder, Map.of(), "demo", "--ui")) {
      String address = open(cli);
      shows(".chart", "Each bar is 1 hour");
      assertThat(browser.findElements(By.cssSelector(".bars a"))).hasSizeGreaterThan(50);

      new Actions(browser).sendKeys("/", "pricing-job", Keys.ENTER).perform();
      shows(".chart h2", "240 changes");
      assertThat(browser.getCurrentUrl()).isEqualTo(address + "?user=pricing-job");
      new Actions(browser).sendKeys("j", "j", Keys.ENTER).perform();
      shows("h1", "batch 39 of 40");
      String transaction = browser.getCurrentUrl();

      browser.get(address + "undo?from=2000-01-01T00:00:00Z");
      shows("#preview .facts", "Conflicts");

      browser.get(address + "undo?user=pricing-job");
      shows(".confirm", "In 2 rows");
      find("[name=skip]").click();
      find("[name=confirm]").click();
      find("button.danger").click();
      shows("main", "2 rows left alone");
      browser.get(address + "row?table=products&key=240");
      shows(".columns tr:nth-child(3)", "28.90");

      Object light =
          browser.executeScript("return getComputedStyle(document.body).backgroundColor");
      browser.executeCdpCommand(
          "Emulation.setEmulatedMedia",
          Map.of("features", List.of(Map.of("name", "prefers-color-scheme", "value", "dark"))));
      browser.executeCdpCommand(
          "Emulation.setDeviceMetricsOverride",
          Map.of("width", 360, "height", 740, "deviceScaleFactor", 1, "mobile", false));
      for (String page :
          List.of(
              "",
              transaction.substring(address.length()),
              "tables",
              "table?table=customers",
              "compare?table=customers",
              "row?table=products&key=1",
              "undo?user=warehouse",
              "health")) {
        browser.get(address + page);
        assertThat((Long) browser.executeScript("return document.documentElement.scrollWidth"))
            .as("the width of " + page)
            .isLessThanOrEqualTo(360);
      }
      assertThat(browser.executeScript("return getComputedStyle(document.body).backgroundColor"))
          .isNotEqualTo(light);
      leaveWithNoComplaint();
    }
  }
}
