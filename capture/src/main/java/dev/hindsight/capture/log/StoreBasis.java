package dev.hindsight.capture.log;

import dev.hindsight.capture.model.LogFact;
import dev.hindsight.capture.model.LogState;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What the log was like when a store was last brought in line with it. It tells which of the
 * store's segments are outdated, or that all are.
 *
 * @param tables the only tables that the user was shown; null for all
 * @param epoch the id of the last epoch; 0 if there was none
 * @param floors for each table, the LSN below which its history had been removed
 */
record StoreBasis(@Nullable Set<Integer> tables, long epoch, Map<Integer, Long> floors) {
  static StoreBasis of(LogState state) {
    List<LogFact.Epoch> epochs = state.epochs();
    return new StoreBasis(
        state.isPartial() ? Set.copyOf(state.tables()) : null,
        epochs.isEmpty() ? 0 : epochs.get(epochs.size() - 1).id(),
        state.tables().stream()
            .filter(table -> state.expired(table).floor() > 0)
            .collect(Collectors.toMap(table -> table, table -> state.expired(table).floor())));
  }

  /** False if the store is another user's, or lacks something that the log has: it was restored. */
  boolean leadsTo(LogState state) {
    return Objects.equals(tables, state.isPartial() ? state.tables() : null)
        && (epoch == 0 || state.epochs().stream().anyMatch(each -> each.id() == epoch))
        && floors.entrySet().stream()
            .allMatch(table -> table.getValue() <= state.expired(table.getKey()).floor());
  }

  /** The epochs that have started since. */
  List<LogFact.Epoch> epochsUntil(LogState state) {
    List<LogFact.Epoch> all = state.epochs();
    return all.subList(all.stream().map(LogFact.Epoch::id).toList().indexOf(epoch) + 1, all.size());
  }
}
