package dev.hindsight.capture.log;

import static java.util.Objects.requireNonNull;

import dev.hindsight.capture.model.CaptureInstance;
import dev.hindsight.capture.model.Config;
import dev.hindsight.capture.model.HistoryEvent;
import dev.hindsight.capture.model.LogFact;
import dev.hindsight.capture.model.LogState;
import dev.hindsight.capture.model.SchemaVersion;
import dev.hindsight.capture.model.TableSchema;
import dev.hindsight.store.Change;
import dev.hindsight.store.Image;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Removes one row's or one column's values from a table's parts. The order is recorded first, so
 * that the cleanup job finishes it after a crash. Parts are searched without a lock, and rewritten
 * a few at a time. Used by one thread at a time.
 */
public final class Eraser {
  private static final long BYTES_PER_STEP = 4 << 20;

  private record Edit(Part part, Payload payload, int removed) {}

  private final LogStorage storage;
  private final ErasedRows rows;
  private final LogFact.Erasure order;
  private final Predicate<List<String>> isKey;
  private final Map<Integer, UnaryOperator<@Nullable Change>> editors = new HashMap<>();
  private long searchedTo;
  private long removed;

  private Eraser(
      LogStorage storage, ErasedRows rows, LogFact.Erasure order, Predicate<List<String>> isKey) {
    this.storage = storage;
    this.rows = rows;
    this.order = order;
    this.isKey = isKey;
  }

  /**
   * What is to be erased.
   *
   * @param columns the lasting ids of the key's columns, or that of the column
   * @param types the key's types; empty for a column
   * @param key the key's values as text; empty for a column
   */
  public record Target(
      CaptureInstance instance, List<Integer> columns, List<String> types, List<String> key) {}

  /**
   * Records the order, which covers all that has been numbered. The connection is in no
   * transaction.
   */
  public static Eraser begin(
      Connection connection,
      LogStorage storage,
      Config config,
      Target target,
      @Nullable String user,
      HistoryEvent event)
      throws SQLException {
    int table = target.instance().table();
    ErasedRows rows = new ErasedRows(config, storage.dialect().values(), table);
    List<String> key = rows.plain(target.types(), target.key());
    return storage.update(
        connection,
        update -> {
          LogFact.Erasure order =
              new LogFact.Erasure(
                  table,
                  update.position().lsn(),
                  target.columns(),
                  key.isEmpty() ? null : rows.hash(key),
                  false);
          update.record(order);
          update.record(table, user, event, storage.now(connection));
          new UnreadableRows(storage, connection).deleteBelow(table, Long.MAX_VALUE);
          return new Eraser(storage, rows, order, key::equals);
        });
  }

  /** Goes on with an order of which only the record is left. */
  static Eraser resume(LogStorage storage, Config config, LogFact.Erasure order) {
    ErasedRows rows = new ErasedRows(config, storage.dialect().values(), order.table());
    return new Eraser(storage, rows, order, key -> rows.hash(key).equals(order.row()));
  }

  /** How many changes it has removed, or taken a value from. */
  public long removed() {
    return removed;
  }

  /**
   * Does a short piece of the work, on a connection that is in no transaction, and says whether
   * more is left.
   */
  public boolean step(Connection connection) throws SQLException, IOException {
    LogReader log = storage.reader();
    Head head = log.head(connection, false);
    PartCursor parts =
        new PartCursor(connection, log, order.table(), searchedTo, head.position().block());
    List<Edit> edits = new ArrayList<>();
    long reached = searchedTo;
    long bytes = 0;
    try {
      for (Part part = parts.next();
          part != null && part.firstLsn() <= order.lsn();
          part = bytes < BYTES_PER_STEP ? parts.next() : null) {
        edit(part, parts, head.state()).ifPresent(edits::add);
        reached = part.block();
        bytes += part.payload().rawBytes();
      }
    } catch (DamagedLogException e) {
      if (log.head(connection, false).hasPartsOf(head)) {
        throw e;
      }
      return true;
    }
    boolean last = bytes < BYTES_PER_STEP;
    if ((last || !edits.isEmpty())
        && !storage.update(connection, update -> apply(update, head, edits, last))) {
      return true;
    }
    searchedTo = reached;
    removed += edits.stream().mapToInt(Edit::removed).sum();
    return !last;
  }

  private Optional<Edit> edit(Part part, PartCursor parts, LogState state)
      throws SQLException, IOException {
    List<Change> left = new ArrayList<>();
    int changed = 0;
    for (Change change : parts.changes()) {
      Change edited =
          SystemTable.isRowChange(change) && change.lsn() <= order.lsn()
              ? editors
                  .computeIfAbsent(
                      change.layout().version(),
                      number -> editor(state.versionsOf(order.table()).get(number)))
                  .apply(change)
              : change;
      changed += change.equals(edited) ? 0 : 1;
      if (edited != null) {
        left.add(edited);
      }
    }
    return changed == 0
        ? Optional.empty()
        : Optional.of(new Edit(part, Payload.of(left, storage.reader().scratch()), changed));
  }

  /** Gives what is left of a change in this version: itself, less of it, or null. */
  private UnaryOperator<@Nullable Change> editor(SchemaVersion version) {
    if (order.row() != null) {
      Predicate<Image> erased =
          rows.withKey(
              order.columns(),
              version.ids(),
              version.shape().columns().stream().map(TableSchema.Column::type).toList(),
              isKey);
      return change -> {
        Image before = requireNonNull(change).before();
        return erased.test(change.image())
                || (before != null && change.after() != null && erased.test(before))
            ? null
            : change;
      };
    }
    int position = version.ids().indexOf(order.columns().get(0));
    return change -> {
      Image before = without(requireNonNull(change).before(), position);
      Image after = without(change.after(), position);
      return Objects.equals(before, after)
          ? null
          : new Change(
              change.lsn(), change.commandId(), change.sequence(), change.layout(), before, after);
    };
  }

  private static @Nullable Image without(@Nullable Image image, int position) {
    return image == null ? null : image.replacing(i -> i == position, null);
  }

  /**
   * False if somebody has removed or rewritten parts since they were read, so that the step must be
   * done again.
   */
  private boolean apply(LogUpdate update, Head searched, List<Edit> edits, boolean last)
      throws SQLException {
    if (!edits.isEmpty()) {
      if (!update.start().hasPartsOf(searched)) {
        return false;
      }
      PartRewriter rewriter = new PartRewriter(update, order.table(), "erase");
      for (Edit edit : edits) {
        rewriter.replace(edit.part(), edit.payload(), edit.removed());
      }
      rewriter.finish();
      update.startEpoch(
          order.table(), edits.get(0).part().block(), edits.get(edits.size() - 1).part().block());
    }
    if (last) {
      update.record(order.as(true));
    }
    return true;
  }
}
