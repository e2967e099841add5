package dev.hindsight.internal.procedure;

import dev.hindsight.store.Change;
import dev.hindsight.store.Image;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One write of an undo.
 *
 * @param from the row as the step finds it; null for an insert
 * @param to the row as the step leaves it; null for a delete
 */
record UndoStep(UndoTable table, UndoTable.@Nullable Values from, UndoTable.@Nullable Values to) {
  /** A row of a table, by its key. */
  record Row(UndoTable table, Image key) {
    String describeKey() {
      return table.describe(key);
    }
  }

  /**
   * The steps that take changes back. A run of deletes with as many inserts after it is how key
   * updates are recorded; they are undone as updates, so that foreign keys follow as they did.
   */
  static List<UndoStep> reversing(List<Map.Entry<UndoTable, Change>> changes) {
    List<UndoStep> steps = new ArrayList<>();
    for (int at = 0; at < changes.size(); ) {
      UndoTable table = changes.get(at).getKey();
      int deletes = run(changes, at, table, change -> change.after() == null);
      boolean moved =
          deletes > 0
              && run(changes, at + deletes, table, change -> change.before() == null) >= deletes;
      for (int i = 0; i < Math.max(1, deletes); i++) {
        Change change = changes.get(at + i).getValue();
        Change result = moved ? changes.get(at + deletes + i).getValue() : change;
        steps.add(
            new UndoStep(
                table,
                table.values(result, result.after()),
                table.values(change, change.before())));
      }
      int first = steps.size() - Math.max(1, deletes);
      if (moved
          && !areKeyUpdates(
              steps.subList(first, steps.size()),
              changes.get(at).getValue(),
              changes.get(at + deletes).getValue())) {
        steps.subList(first, steps.size()).replaceAll(step -> new UndoStep(table, null, step.to()));
        moved = false;
      }
      at += moved ? 2 * deletes : Math.max(1, deletes);
    }
    Collections.reverse(steps);
    return steps;
  }

  /** A lone key update says so by its sequence. Of several, no new key may be another's old one. */
  private static boolean areKeyUpdates(
      List<UndoStep> pairs, Change firstDelete, Change firstInsert) {
    return pairs.size() == 1
        ? firstDelete.sequence() == firstInsert.sequence()
        : pairs.stream().flatMap(step -> step.rows().stream()).distinct().count()
                == 2L * pairs.size()
            && pairs.stream()
                .allMatch(step -> step.table().differOnlyInKey(step.from(), step.to()));
  }

  private static int run(
      List<Map.Entry<UndoTable, Change>> changes,
      int from,
      UndoTable table,
      Predicate<Change> wanted) {
    int end = from;
    while (end < changes.size()
        && changes.get(end).getKey() == table
        && wanted.test(changes.get(end).getValue())) {
      end++;
    }
    return end - from;
  }

  Optional<Row> source() {
    return Optional.ofNullable(from).map(values -> new Row(table, table.key(values)));
  }

  Optional<Row> target() {
    return Optional.ofNullable(to).map(values -> new Row(table, table.key(values)));
  }

  List<Row> rows() {
    return Stream.concat(source().stream(), target().stream()).distinct().toList();
  }

  String action() {
    return from == null ? "INSERT" : to == null ? "DELETE" : "UPDATE";
  }

  /** Whether a foreign key's action or a trigger has done it already. */
  boolean isDone() throws SQLException {
    boolean vacated =
        source().isEmpty()
            || source().equals(target())
            || table.holds(source().get().key(), null, false);
    return vacated && (target().isEmpty() || table.holds(target().get().key(), to, false));
  }

  boolean wouldCascade() throws SQLException {
    return from != null && table.wouldCascade(from, to);
  }

  void take() throws SQLException {
    table.write(source().map(Row::key).orElse(null), to);
  }
}
