package dev.hindsight.benchmarks;

import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.DoubleBinaryOperator;
import java.util.stream.IntStream;

/** One figure for each round, in order. */
record Samples(List<Double> values) {
  private static final Duration LONGEST_WARM_UP = Duration.ofSeconds(8);

  /** The JVM counts as warm once compiling takes less than this share of two rounds in a row. */
  private static final double COMPILING_SHARE = 0.1;

  /**
   * Runs the measurements in turn, to warm up and then for each round. The order rotates, so that
   * none always inherits the same one's checkpoint or garbage.
   */
  static List<Samples> interleave(Plan plan, List<Callable<Double>> measurements) throws Exception {
    for (Callable<Double> measurement : measurements) {
      warmUp(measurement, plan.brief() ? Duration.ZERO : LONGEST_WARM_UP);
    }
    List<Samples> all = measurements.stream().map(each -> new Samples(new ArrayList<>())).toList();
    for (int round = 0; round < plan.rounds(); round++) {
      for (int turn = 0; turn < measurements.size(); turn++) {
        int which = (round + turn) % measurements.size();
        all.get(which).values.add(measurements.get(which).call());
      }
    }
    return all;
  }

  /** On few cores the compiler would otherwise be measured too. */
  private static void warmUp(Callable<Double> measurement, Duration longest) throws Exception {
    CompilationMXBean compiler = ManagementFactory.getCompilationMXBean();
    long deadline = System.nanoTime() + longest.toNanos();
    int quiet = 0;
    do {
      long start = System.nanoTime();
      long compiled = compiler.getTotalCompilationTime();
      measurement.call();
      double share =
          (compiler.getTotalCompilationTime() - compiled) * 1e6 / (System.nanoTime() - start);
      quiet = share < COMPILING_SHARE ? quiet + 1 : 0;
    } while (quiet < 2 && System.nanoTime() - deadline < 0);
  }

  /** Round by round, so that a disturbance that hits both cancels out. */
  Samples over(Samples other) {
    return combine(other, (mine, theirs) -> mine / theirs);
  }

  Samples minus(Samples other) {
    return combine(other, (mine, theirs) -> mine - theirs);
  }

  private Samples combine(Samples other, DoubleBinaryOperator operator) {
    return new Samples(
        IntStream.range(0, values.size())
            .mapToObj(i -> operator.applyAsDouble(values.get(i), other.values.get(i)))
            .toList());
  }

  double quantile(double share) {
    List<Double> sorted = values.stream().sorted().toList();
    double place = share * (sorted.size() - 1);
    return (sorted.get((int) Math.floor(place)) + sorted.get((int) Math.ceil(place))) / 2;
  }

  @Override
  public String toString() {
    return Table.number(quantile(0.5))
        + " ("
        + Table.number(quantile(0))
        + " to "
        + Table.number(quantile(1))
        + ")";
  }
}
