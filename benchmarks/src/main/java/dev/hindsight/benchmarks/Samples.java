package dev.hindsight.benchmarks;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.DoubleBinaryOperator;
import java.util.stream.IntStream;

/** One figure for each round, in order. */
record Samples(List<Double> values) {
  /**
   * Runs the measurements in turn, once to warm up and then for each round. The order rotates, so
   * that none always inherits the same one's checkpoint or garbage.
   */
  static List<Samples> interleave(int rounds, List<Callable<Double>> measurements)
      throws Exception {
    List<Samples> all = measurements.stream().map(each -> new Samples(new ArrayList<>())).toList();
    for (int round = 0; round <= rounds; round++) {
      for (int turn = 0; turn < measurements.size(); turn++) {
        int which = (round + turn) % measurements.size();
        double value = measurements.get(which).call();
        if (round > 0) {
          all.get(which).values.add(value);
        }
      }
    }
    return all;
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
