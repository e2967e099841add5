package dev.hindsight.benchmarks;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** What recording costs a writer: Hindsight beside a row trigger. */
final class Writes implements Section {
  @Override
  public List<String> workloads() {
    return Stream.of(Workload.values()).map(Workload::option).toList();
  }

  @Override
  public void run(Plan plan) throws Exception {
    Table table =
        new Table(
            "Writes to tracked tables",
            "Operations a second, the capture job's work and its final drain included. The trigger writes the same rows as Hindsight, to a typed table.",
            "Database",
            "Workload",
            "Clients",
            "Bare",
            "Trigger",
            "Hindsight",
            "Hindsight ÷ bare",
            "Hindsight ÷ trigger");
    for (Database database : plan.databases()) {
      for (Workload workload : Workload.values()) {
        if (plan.includes(workload.option())) {
          for (int clients :
              workload == Workload.UPDATE_ALL ? List.of(1) : plan.clientsOn(database)) {
            List<Samples> rates = measure(plan, database, workload, clients);
            table.row(
                database.title(),
                workload.title(),
                clients,
                rates.get(0),
                rates.get(1),
                rates.get(2),
                rates.get(2).over(rates.get(0)),
                rates.get(2).over(rates.get(1)));
          }
        }
      }
    }
  }

  private static List<Samples> measure(Plan plan, Database database, Workload workload, int clients)
      throws Exception {
    try (Sandboxes sandboxes =
        new Sandboxes(database, Contender.BARE, Contender.TRIGGER, Contender.HINDSIGHT)) {
      List<Load> loads = new ArrayList<>();
      for (Sandbox sandbox : sandboxes.all()) {
        for (Map.Entry<String, Integer> table : workload.tables(plan).entrySet()) {
          Ledger.create(sandbox.admin(), table.getKey(), table.getValue());
          sandbox.record(table.getKey());
        }
        List<Load.Operation> operations = new ArrayList<>();
        for (int client = 0; client < clients; client++) {
          operations.add(workload.client(sandbox.connect(""), client, clients));
        }
        loads.add(new Load(sandbox, operations, plan.round()));
      }
      return Load.race(plan, loads);
    }
  }
}
