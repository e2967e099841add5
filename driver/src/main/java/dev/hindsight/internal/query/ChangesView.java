package dev.hindsight.internal.query;

import dev.hindsight.capture.model.SchemaVersion;
import dev.hindsight.capture.spi.Decoding;
import dev.hindsight.capture.spi.ValueCodec;
import dev.hindsight.store.Change;
import dev.hindsight.store.Image;
import dev.hindsight.store.KeyHash;
import dev.hindsight.store.TransactionRow;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongUnaryOperator;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** {@code cdc.changes}: the changes of every table that the user may read, with values as JSON. */
final class ChangesView {
  private final HistoryViewer viewer;
  private final Columns columns;
  private final LongUnaryOperator commitTime;
  private final Map<ChangeTable, RowJson> writers = new HashMap<>();

  private ChangesView(HistoryViewer viewer) throws SQLException {
    this.viewer = viewer;
    this.commitTime = viewer.commitTimes();
    this.columns =
        viewer.columns(
            "start_lsn lsn, command_id int, commit_time time, db_user text, app_user text, note text, "
                + "capture_instance text, operation int, row_key text, old_values text, new_values text");
  }

  static Relation of(HistoryViewer viewer) throws SQLException {
    ChangesView view = new ChangesView(viewer);
    List<ChangeTable> tables = viewer.visibleTables();
    return Relation.ordered(
            view.columns.list(),
            view.columns.arrangement(false, "command_id"),
            filter -> view.scan(tables, filter).changes().map(view::row))
        .countedBy(
            filter ->
                filter.countRows(view.scan(tables, filter).count(), Operation.ONE_PER_CHANGE));
  }

  private ChangeScan scan(List<ChangeTable> tables, RowFilter filter) {
    Optional<List<String>> names = filter.allowed(ColumnRole.INSTANCE, String.class);
    ChangeScan scan =
        filter.scan(
            viewer,
            tables.stream()
                .filter(table -> names.isEmpty() || names.get().contains(table.instance().name()))
                .toList());
    return filter
        .allowed(ColumnRole.ROW_KEY, String.class)
        .map(keys -> scan.keysLike(table -> recordedKeys(table, keys)))
        .orElse(scan);
  }

  /** The recorded forms of those texts that are keys of this table; null if that cannot be told. */
  private @Nullable List<Image> recordedKeys(ChangeTable table, List<String> texts) {
    boolean loose = viewer.values().comparesLoosely(viewer.values().type(ValueCodec.Basic.TEXT));
    List<List<String>> keys =
        texts.stream().flatMap(text -> json(table).readKey(text).stream()).toList();
    // A loose collation also equates the names of columns and the texts of keys in other spellings.
    boolean exact =
        !loose
            || (KeyHash.isAscii(Image.ofText(texts.toArray()))
                && table.keys().columns().stream()
                    .allMatch(
                        column ->
                            KeyHash.isAscii(Image.ofText(column.name()))
                                && (viewer.values().comparesLoosely(column.type())
                                    || viewer.values().decoding(column.type()).kind()
                                        != Decoding.Kind.TEXT)));
    return exact ? table.keys().recordedForms(keys) : null;
  }

  private RowJson json(ChangeTable table) {
    return writers.computeIfAbsent(table, each -> new RowJson(viewer.values(), each));
  }

  private Image row(ScannedChange scanned) {
    Change change = scanned.captured();
    TransactionRow transaction = scanned.transaction();
    RowJson json = json(scanned.table());
    SchemaVersion version = scanned.table().versions().get(change.layout().version());
    return columns.row(
        change.lsn(),
        change.commandId(),
        commitTime.applyAsLong(change.lsn()),
        transaction.dbUser(),
        transaction.appUser(),
        transaction.note(),
        scanned.table().instance().name(),
        Operation.of(change).code(),
        json.key(change.image()),
        values(json, change.before(), version),
        values(json, change.after(), version));
  }

  private static @Nullable Supplier<String> values(
      RowJson json, @Nullable Image row, SchemaVersion version) {
    return row == null ? null : () -> json.row(row, version);
  }
}
