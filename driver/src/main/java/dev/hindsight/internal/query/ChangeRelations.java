package dev.hindsight.internal.query;

import dev.hindsight.capture.spi.ValueCodec.Column;
import dev.hindsight.store.Change;
import dev.hindsight.store.Cursor;
import dev.hindsight.store.Direction;
import dev.hindsight.store.Image;
import dev.hindsight.store.Lsn;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.LongUnaryOperator;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The relations that list each change of one instance: its change table, all changes, its diff. */
final class ChangeRelations {
  private static final Image NO_VALUES = Image.ofText();

  private final HistoryViewer viewer;
  private final ChangeTable table;

  /** One row of a change table; an update has two. */
  private record Row(Change change, Operation operation, BitSet changed, Image values) {
    byte[] mask() {
      return UpdateMask.toBytes(changed, values.size());
    }

    /** Only the halves of a lone key update share their value. */
    byte[] sequenceValue() {
      return Lsn.sequenceValue(
          change.lsn(),
          change.commandId() - change.sequence() == 1 ? change.sequence() : change.commandId());
    }
  }

  ChangeRelations(HistoryViewer viewer, ChangeTable table) {
    this.viewer = viewer;
    this.table = table;
  }

  private ChangeScan scan(RowFilter filter) {
    return filter.scan(viewer, List.of(table)).keysLike(filter.keys());
  }

  private Cursor<Row> rows(RowFilter filter, List<Operation> operations)
      throws SQLException, IOException {
    boolean withOld = operations.contains(Operation.BEFORE_UPDATE);
    return scan(filter)
        .changes()
        .flatMap(
            scanned -> {
              Change change = scanned.captured();
              BitSet changed = UpdateMask.of(change);
              Row last = new Row(change, Operation.of(change), changed, change.image());
              Image before = change.before();
              if (!withOld || before == null || change.after() == null) {
                return Cursor.of(List.of(last));
              }
              Row old = new Row(change, Operation.BEFORE_UPDATE, changed, before);
              return Cursor.of(
                  filter.direction() == Direction.OLDEST_FIRST
                      ? List.of(old, last)
                      : List.of(last, old));
            });
  }

  static List<Column> concat(List<Column> first, List<Column> second, List<Column> third) {
    return Stream.of(first, second, third).flatMap(List::stream).toList();
  }

  Relation changeTable() {
    Columns head =
        viewer.columns(
            "__$start_lsn lsn, __$end_lsn lsn, __$seqval lsn, __$operation int, __$update_mask binary");
    Columns tail = viewer.columns("__$command_id int");
    List<Operation> operations = List.of(Operation.values());
    return Relation.ordered(
            concat(head.list(), table.typed(), tail.list()),
            head.arrangement(false, "__$command_id", "__$seqval", "__$operation"),
            filter ->
                rows(filter, operations)
                    .map(
                        row ->
                            head.row(
                                    row.change().lsn(),
                                    null,
                                    row.sequenceValue(),
                                    row.operation().code(),
                                    row.mask())
                                .concat(row.values(), tail.row(row.change().commandId()))))
        .keyedBy(table.keys().indexedColumns())
        .countedBy(filter -> filter.countRows(scan(filter).count(), operations));
  }

  Relation allChanges(List<@Nullable Object> arguments) throws SQLException {
    ChangeRange range = ChangeRange.of(viewer, table, arguments, "all", "all update old");
    List<Operation> operations =
        range.option().equals("all") ? Operation.ONE_PER_CHANGE : List.of(Operation.values());
    Columns head =
        viewer.columns("__$start_lsn lsn, __$seqval lsn, __$operation int, __$update_mask binary");
    return Relation.ordered(
            concat(head.list(), table.typed(), List.of()),
            head.arrangement(false, "__$seqval", "__$operation"),
            filter ->
                rows(filter.within(range.from(), range.to()), operations)
                    .map(
                        row ->
                            head.row(
                                    row.change().lsn(),
                                    row.sequenceValue(),
                                    row.operation().code(),
                                    row.mask())
                                .concat(row.values(), NO_VALUES)))
        .keyedBy(table.keys().indexedColumns())
        .countedBy(
            filter ->
                filter.countRows(
                    scan(filter.within(range.from(), range.to())).count(), operations));
  }

  /** One row for each value that changed; NULL stands for a side that did not exist. */
  Relation diff() throws SQLException {
    Columns head = viewer.columns("start_lsn lsn, commit_time time, app_user text, operation int");
    Columns tail = viewer.columns("column_name text, old_value text, new_value text");
    LongUnaryOperator commitTime = viewer.commitTimes();
    Relation.Rows rows =
        filter ->
            scan(filter)
                .changes()
                .flatMap(
                    scanned -> {
                      Change change = scanned.captured();
                      Image first =
                          head.row(
                              change.lsn(),
                              commitTime.applyAsLong(change.lsn()),
                              scanned.transaction().appUser(),
                              Operation.of(change).code());
                      Image key = table.keys().of(change.image());
                      List<Image> changed = new ArrayList<>();
                      UpdateMask.of(change).stream()
                          .forEach(
                              column -> {
                                var before = text(change.before(), column);
                                var after = text(change.after(), column);
                                if (before != null || after != null) {
                                  changed.add(
                                      first.concat(
                                          key,
                                          tail.row(
                                              table.columns().get(column).name(), before, after)));
                                }
                              });
                      return Cursor.of(changed);
                    });
    return Relation.ordered(
            concat(head.list(), table.keys().columns(), tail.list()), head.arrangement(false), rows)
        .keyedBy(table.keys().indexedColumns());
  }

  private @Nullable Supplier<@Nullable String> text(@Nullable Image image, int column) {
    return image == null || image.isNull(column) ? null : () -> table.text(image, column);
  }
}
