package dev.hindsight.benchmarks;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The command line. Tables go to standard output, row by row. */
@Command(
    name = "scripts/benchmark",
    description = "Measures Hindsight beside its peers.",
    sortOptions = false,
    mixinStandardHelpOptions = true)
public final class Main implements Callable<Integer> {
  @Option(
      names = "--databases",
      split = ",",
      paramLabel = "NAME",
      description = "Of ${COMPLETION-CANDIDATES}. Default: all.")
  private List<Database> databases = List.of();

  @Option(
      names = "--workloads",
      split = ",",
      paramLabel = "NAME",
      description =
          "Of update, insert-keys, tpcb, insert-batch, update-batch, update-all, select, untracked, jpa, delivery, scan, startup, micro. Default: all.")
  private List<String> workloads = List.of();

  @Option(
      names = "--clients",
      split = ",",
      paramLabel = "N",
      description = "Writers at once. Default: 1 and 4 on a server, 1 on an embedded database.")
  private List<Integer> clients = List.of();

  @Option(
      names = "--rounds",
      description = "Rounds for each contender, after the warm-up. Default: ${DEFAULT-VALUE}.")
  private int rounds = 5;

  @Option(names = "--millis", description = "The length of a round. Default: ${DEFAULT-VALUE}.")
  private int millis = 400;

  @Option(
      names = "--short",
      description = "One brief round on little data: shows that all runs, and measures nothing.")
  private boolean brief;

  public static void main(String[] args) {
    System.setProperty("org.jboss.logging.provider", "slf4j");
    System.exit(
        new CommandLine(new Main()).setCaseInsensitiveEnumValuesAllowed(true).execute(args));
  }

  @Override
  public Integer call() throws Exception {
    Plan plan =
        new Plan(
            databases.isEmpty() ? available() : databases,
            workloads,
            clients,
            brief ? 1 : rounds,
            Duration.ofMillis(brief ? 50 : millis),
            brief);
    List<Section> sections =
        List.of(
            new Writes(),
            new PassThrough(),
            new Jpa(),
            new Delivery(),
            new Scan(),
            new Startup(),
            new Micro());
    List<String> known =
        sections.stream().flatMap(section -> section.workloads().stream()).toList();
    if (!known.containsAll(workloads)
        || rounds < 1
        || millis < 1
        || clients.stream().anyMatch(count -> count < 1)) {
      System.err.println("Numbers must be positive, and workloads among " + known);
      return CommandLine.ExitCode.USAGE;
    }
    describe(plan);
    for (Section section : sections) {
      if (section.workloads().stream().anyMatch(plan::includes)) {
        section.run(plan);
      }
    }
    return CommandLine.ExitCode.OK;
  }

  private static List<Database> available() {
    Stream.of(Database.values())
        .filter(database -> !database.isAvailable())
        .forEach(
            database ->
                System.err.println("Skipping " + database.title() + ": no server is named"));
    return Stream.of(Database.values()).filter(Database::isAvailable).toList();
  }

  private static void describe(Plan plan) throws Exception {
    List<String> products = new ArrayList<>();
    for (Database database : plan.databases()) {
      try (Sandbox sandbox = new Sandbox(database, Contender.BARE)) {
        products.add(
            database.title()
                + " "
                + sandbox.admin().getMetaData().getDatabaseProductVersion().split("[ -]", 2)[0]);
      }
    }
    System.out.printf(
        "%d cores, %s %s, Java %s; %s. Each figure is the median of %d interleaved rounds, with the lowest and highest.%n",
        Runtime.getRuntime().availableProcessors(),
        System.getProperty("os.name"),
        System.getProperty("os.arch"),
        System.getProperty("java.version"),
        String.join(", ", products),
        plan.rounds());
  }
}
