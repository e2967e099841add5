package dev.hindsight.benchmarks;

import java.util.List;

/** One table of the report. */
interface Section {
  /** The names by which the command line picks its rows. */
  List<String> workloads();

  void run(Plan plan) throws Exception;
}
