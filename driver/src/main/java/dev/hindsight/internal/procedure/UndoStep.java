package dev.hindsight.internal.procedure;

import dev.hindsight.store.Change;
import dev.hindsight.store.Image;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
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
   * The steps that take changes back. A key update is undone as one, so that foreign keys follow it
   * back.
   */
  static List<UndoStep> reversing(List<Map.Entry<UndoTable, Change>> changes) {
    Map<Integer, Change> inserts = new HashMap<>();
    changes.stream()
        .map(Map.Entry::getValue)
        .filter(change -> change.sequence() != change.commandId())
        .forEach(change -> inserts.put(change.sequence(), change));
    List<UndoStep> steps = new ArrayList<>();
    List<UndoStep> moves = new ArrayList<>();
    for (Map.Entry<UndoTable, Change> entry : changes) {
      UndoTable table = entry.getKey();
      Change change = entry.getValue();
      Change result = inserts.getOrDefault(change.commandId(), change);
      if (change.sequence() == change.commandId()) {
        (inserts.containsKey(change.commandId()) ? moves : steps)
            .add(
                new UndoStep(
                    table,
                    table.values(result, result.after()),
                    table.values(change, change.before())));
      } else if (!moves.isEmpty()) {
        steps.addAll(oneAtATime(moves));
        moves.clear();
      }
    }
    Collections.reverse(steps);
    return steps;
  }

  /**
   * Orders key updates that were made at once, so that each comes after the one that freed its new
   * key.
   */
  private static List<UndoStep> oneAtATime(List<UndoStep> moves) {
    Map<Optional<Row>, UndoStep> byOldKey = new LinkedHashMap<>();
    moves.forEach(move -> byOldKey.put(move.target(), move));
    List<UndoStep> ordered = new ArrayList<>();
    for (UndoStep move : moves) {
      Deque<UndoStep> chain = new ArrayDeque<>();
      for (UndoStep next = byOldKey.remove(move.target());
          next != null;
          next = byOldKey.remove(next.source())) {
        chain.addFirst(next);
      }
      ordered.addAll(chain);
    }
    return ordered.size() == moves.size() ? ordered : List.copyOf(moves);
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
