package dev.hindsight.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.io.InputStream;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A scenario that runs through Hindsight and on a bare twin. The application must see the same on
 * both, and history must replay to the tables. Each starts with the tracked table {@code item}.
 *
 * <pre>
 * # title | pg h2     starts a scenario, for these databases or for all
 * pg h2: line         a line for these databases only; maria stands for mariadb and mysql
 * &lt; SQL               set-up
 * &amp; name=value        a URL parameter
 * ^ regex text        a replacement in the vendor's URL
 * ? ability           only on a server that has it: see {@link #isAble}
 * &#64; a, b              more tables to track
 * ~ SQL               a statement made outside the driver
 * ! step              a step that must fail; any other line is one that must not: see {@link Steps}
 * = item 3 4          the operations in a table's history; "= transactions 2" counts item's LSNs
 * </pre>
 */
public record TwinScenario(Vendor vendor, String title, List<String> lines) {
  private static final List<String> NAMES = List.of("pg", "maria", "h2", "sqlite");
  private static final Pattern ONLY =
      Pattern.compile("((?:(?:pg|mariadb|maria|mysql|h2|sqlite) ?)+): (.*)");

  /** Every scenario, once for each database that it is for. */
  public static Stream<TwinScenario> all() throws IOException {
    return in("shapes", "tables", "database-side", "transactions", "values", "bulk");
  }

  /** As {@link #all}, for those in some files. */
  public static Stream<TwinScenario> in(String... files) throws IOException {
    List<TwinScenario> all = new ArrayList<>();
    for (String file : files) {
      try (InputStream in =
          TwinScenario.class.getResourceAsStream("/dev/hindsight/scenarios/" + file + ".txt")) {
        for (String scenario : new String(in.readAllBytes(), UTF_8).substring(2).split("\n+# ")) {
          String[] title = scenario.lines().findFirst().orElseThrow().split(" \\| ");
          Arrays.stream(Vendor.values())
              .filter(vendor -> title.length == 1 || applies(title[1], vendor))
              .filter(
                  vendor ->
                      (vendor + " " + title[0])
                          .matches(".*(" + System.getProperty("scenario", "") + ").*"))
              .forEach(
                  vendor ->
                      all.add(new TwinScenario(vendor, title[0], linesFor(vendor, scenario))));
        }
      }
    }
    return all.stream();
  }

  private static boolean applies(String names, Vendor vendor) {
    List<String> named = List.of(names.split(" "));
    return named.contains(NAMES.get(vendor.ordinal()))
        || (vendor == Vendor.MARIADB && named.contains(vendor.isMySql() ? "mysql" : "mariadb"));
  }

  private static List<String> linesFor(Vendor vendor, String scenario) {
    String columns =
        IntStream.rangeClosed(1, 150).mapToObj(i -> "c" + i + " INT").collect(joining(", "));
    return scenario
        .replace("{columns}", columns)
        .lines()
        .skip(1)
        .flatMap(
            line -> {
              Matcher only = ONLY.matcher(line);
              return !only.matches()
                  ? Stream.of(line)
                  : applies(only.group(1), vendor) ? Stream.of(only.group(2)) : Stream.empty();
            })
        .toList();
  }

  private static String[] marked(List<String> lines, String mark) {
    return lines.stream()
        .filter(line -> line.startsWith(mark + " "))
        .map(line -> line.substring(2))
        .toArray(String[]::new);
  }

  /** The scenario with one more line. */
  public TwinScenario with(String line) {
    return new TwinScenario(
        vendor, title + " " + line, Stream.concat(Stream.of(line), lines.stream()).toList());
  }

  @Override
  public String toString() {
    return vendor + " " + title;
  }

  /** Runs the steps through Hindsight. */
  public void check() throws Exception {
    check(false);
  }

  /** Runs the steps through the vendor's driver alone, as another program would. */
  public void checkOutside() throws Exception {
    check(true);
  }

  private void check(boolean outside) throws Exception {
    List<String> tables =
        Stream.concat(
                Stream.of("item"),
                Arrays.stream(marked(lines, "@")).flatMap(line -> Arrays.stream(line.split(", "))))
            .toList();
    for (String ability : marked(lines, "?")) {
      try (TestDatabase empty = vendor.create()) {
        assumeTrue(isAble(empty.bare(), ability), "the server lacks " + ability);
      }
    }
    try (TestDatabase twin = prepared(vendor, lines);
        TestDatabase database = prepared(vendor, lines)) {
      Client reader = database.captured(marked(lines, "&")).track(tables.toArray(String[]::new));
      List<Replay> replays = new ArrayList<>();
      for (String table : tables) {
        replays.add(new Replay(reader, table));
      }
      Client bare = twin.bare(marked(lines, "&")).matchTriggerEffects(tables);
      List<String> expected = perform(twin, bare, lines, List.of(), null);
      List<String> outcomes =
          perform(
              database,
              outside ? database.bare(marked(lines, "&")) : database.captured(marked(lines, "&")),
              lines,
              replays,
              reader);

      assertThat(outcomes).as("%s %s", vendor, title).containsExactlyElementsOf(expected);
      for (String table : tables) {
        String contents = "SELECT * FROM «" + vendor.stored(table) + "»";
        assertThat(reader.rows(contents))
            .as("%s %s", vendor, title)
            .containsExactlyInAnyOrderElementsOf(twin.bare(marked(lines, "&")).rows(contents));
      }
      for (String line : marked(lines, "=")) {
        String table = line.split(" ")[0];
        List<String> found =
            table.equals("transactions")
                ? reader.rows("SELECT COUNT(DISTINCT __$start_lsn) FROM cdc.item_CT")
                : reader.changes(table).stream().map(change -> change.substring(0, 1)).toList();
        assertThat((table + " " + String.join(" ", found)).strip())
            .as("%s %s", vendor, title)
            .isEqualTo(line);
      }
      assertThat(reader.rows("SELECT * FROM cdc.gaps")).as("%s %s", vendor, title).isEmpty();
    } catch (SQLException e) {
      throw new AssertionError(vendor + " " + title + ": " + e, e);
    }
  }

  private boolean isAble(Client server, String ability) throws SQLException {
    return switch (ability) {
      case "sound cascades" -> !server.hasFaultyCascades();
      case "MERGE" ->
          vendor != Vendor.POSTGRESQL
              || server.connection().getMetaData().getDatabaseMajorVersion() >= 15;
      case "ICU" ->
          !server.rows("SELECT 1 FROM pg_collation WHERE collprovider = 'i' LIMIT 1").isEmpty();
      default -> throw new IllegalArgumentException(ability);
    };
  }

  private static TestDatabase prepared(Vendor vendor, List<String> lines) throws SQLException {
    TestDatabase database = vendor.create();
    for (String edit : marked(lines, "^")) {
      database.editUrls(url -> url.replaceFirst(edit.split(" ")[0], edit.split(" ")[1]));
    }
    database
        .bare(marked(lines, "&"))
        .run(
            "CREATE TABLE item (id "
                + (vendor == Vendor.SQLITE ? "INTEGER" : "INT")
                + " PRIMARY KEY, name VARCHAR(20) UNIQUE, qty INT)",
            "INSERT INTO item VALUES (1, 'a', 10), (2, 'b', 20), (3, 'c', 30)")
        .run(marked(lines, "<"));
    return database;
  }

  /** History is checked after each step outside a transaction, and at the end. */
  private static List<String> perform(
      TestDatabase database, Client client, List<String> lines, List<Replay> replays, Client reader)
      throws SQLException {
    Steps steps = new Steps(client);
    List<String> outcomes = new ArrayList<>();
    boolean transactions =
        lines.stream()
            .anyMatch(line -> line.matches("\\.manual|BEGIN|XA START.*|START TRANSACTION.*"));
    for (String line : lines) {
      if (line.startsWith("~ ")) {
        database.bare().run(line.substring(2));
      } else if (!line.matches("[<&^?@=] .*")) {
        String outcome =
            steps.perform(line.replaceFirst("^! ", "").replace("{name}", database.name()));
        // SQLite runs only the first statement of a text, and never gets to a later one's failure.
        if (!(database.vendor() == Vendor.SQLITE && line.contains("; INSERT"))) {
          assertThat(outcome.startsWith("error"))
              .as(
                  "%s%s: %s gave %s",
                  database.vendor(), reader == null ? " twin" : "", line, outcome)
              .isEqualTo(line.startsWith("! "));
        }
        outcomes.add(line + " -> " + Steps.comparable(outcome).replace(database.name(), "{name}"));
        for (Replay replay : transactions ? List.<Replay>of() : replays) {
          replay.check(reader);
        }
      }
    }
    for (Replay replay : replays) {
      replay.check(reader);
    }
    return outcomes;
  }
}
