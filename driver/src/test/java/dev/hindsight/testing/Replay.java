package dev.hindsight.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The main oracle: what a table held when it was tracked, with its history applied in order, must
 * be what it holds now. Every before image must be a row that was there.
 */
public final class Replay {
  private final String table;
  private final List<List<String>> start;

  /** Notes the rows that the table, which is tracked under its own name, has now. */
  public Replay(Client client, String table) throws SQLException {
    this.table = table;
    this.start = live(client);
  }

  private List<List<String>> live(Client client) throws SQLException {
    return client.table("SELECT * FROM «" + client.vendor().stored(table) + "»");
  }

  /** Checks the history, and returns how many change rows it has. */
  public int check(Client captured) throws SQLException {
    Map<List<String>, Integer> model = count(start);
    List<List<String>> changes =
        captured.table(
            "SELECT * FROM cdc.«"
                + table
                + "_CT» ORDER BY __$start_lsn, __$command_id, __$operation");
    for (List<String> change : changes) {
      List<String> values = change.subList(5, change.size() - 1);
      if (change.get(3).equals("2") || change.get(3).equals("4")) {
        model.merge(values, 1, Integer::sum);
      } else {
        assertThat(model)
            .as("%s: the rows of %s before %s", captured.vendor(), table, change)
            .containsKey(values);
        model.computeIfPresent(values, (row, copies) -> copies == 1 ? null : copies - 1);
      }
    }
    assertThat(model)
        .as("%s: the replay of %s", captured.vendor(), table)
        .isEqualTo(count(live(captured)));
    return changes.size();
  }

  private static Map<List<String>, Integer> count(List<List<String>> rows) {
    Map<List<String>, Integer> counts = new HashMap<>();
    rows.forEach(row -> counts.merge(row, 1, Integer::sum));
    return counts;
  }
}
