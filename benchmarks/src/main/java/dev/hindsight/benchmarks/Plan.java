package dev.hindsight.benchmarks;

import java.time.Duration;
import java.util.List;

/** What to measure, and for how long. An empty list of workloads or clients means the default. */
record Plan(
    List<Database> databases,
    List<String> workloads,
    List<Integer> clients,
    int rounds,
    Duration round,
    boolean brief) {
  boolean includes(String workload) {
    return workloads.isEmpty() || workloads.contains(workload);
  }

  List<Integer> clientsOn(Database database) {
    return !clients.isEmpty() ? clients : database.isServer() ? List.of(1, 4) : List.of(1);
  }

  /** A number of rows or events, which a short run cuts down. */
  int size(int full) {
    return brief ? full / 20 : full;
  }
}
