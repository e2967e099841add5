package dev.hindsight.internal.query;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import dev.hindsight.capture.model.CommitClock;
import dev.hindsight.store.Change;
import dev.hindsight.store.ChangeCounts;
import dev.hindsight.store.ChangeKind;
import dev.hindsight.store.ChangePosition;
import dev.hindsight.store.Cursor;
import dev.hindsight.store.Direction;
import dev.hindsight.store.HistoryCursor;
import dev.hindsight.store.Image;
import dev.hindsight.store.TableScan;
import dev.hindsight.store.TransactionRow;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * A question about the changes of some capture instances. Each method that narrows it gives a new
 * scan. The answer streams from the viewer's history, in commit order or its reverse, and can be
 * read until the viewer is closed. An update of no captured column is left out.
 */
public final class ChangeScan {
  /** Narrows what is read of one instance. */
  private interface Narrowing {
    TableScan apply(ChangeTable table, TableScan scan);
  }

  private final HistoryViewer viewer;
  private final List<ChangeTable> tables;
  private final Narrowing changes;
  private final TableScan transactions;
  private final Direction direction;
  private final @Nullable ChangePosition resumesAfter;
  private final boolean uncapturedUpdates;

  private ChangeScan(
      HistoryViewer viewer,
      List<ChangeTable> tables,
      Narrowing changes,
      TableScan transactions,
      Direction direction,
      @Nullable ChangePosition resumesAfter,
      boolean uncapturedUpdates) {
    this.viewer = viewer;
    this.tables = tables;
    this.changes = changes;
    this.transactions = transactions;
    this.direction = direction;
    this.resumesAfter = resumesAfter;
    this.uncapturedUpdates = uncapturedUpdates;
  }

  /**
   * All changes of the instances, oldest first. It checks no rights.
   *
   * @param tables at most one instance of each table, unless only their transactions are wanted
   */
  public static ChangeScan of(HistoryViewer viewer, List<ChangeTable> tables) {
    return new ChangeScan(
        viewer,
        List.copyOf(tables),
        (table, scan) -> scan,
        TableScan.of(TransactionRow.TABLE, 0, Long.MAX_VALUE),
        Direction.OLDEST_FIRST,
        null,
        false);
  }

  private ChangeScan narrowed(Narrowing further) {
    return new ChangeScan(
        viewer,
        tables,
        (table, scan) -> further.apply(table, changes.apply(table, scan)),
        transactions,
        direction,
        resumesAfter,
        uncapturedUpdates);
  }

  /** Only the changes of the transactions that are left by narrowing a scan of them all. */
  ChangeScan inTransactions(UnaryOperator<TableScan> narrowing) {
    return new ChangeScan(
        viewer,
        tables,
        changes,
        narrowing.apply(transactions),
        direction,
        resumesAfter,
        uncapturedUpdates);
  }

  /** Only the transactions between two LSNs, both included. */
  public ChangeScan between(long fromLsn, long toLsn) {
    return narrowed(
        (table, scan) -> scan.within(ChangePosition.startOf(fromLsn), ChangePosition.endOf(toLsn)));
  }

  /** Only what was committed between two times, in microseconds since 1970 and both included. */
  public ChangeScan betweenTimes(long fromMicros, long toMicros) throws SQLException {
    ChangeScan span = between(viewer.firstLsnAt(fromMicros), viewer.lastLsnAt(toMicros));
    CommitClock clock = viewer.clock();
    return viewer.timesRise()
        ? span
        : span.inTransactions(
            all ->
                all.filtered(
                    row ->
                        clock.micros(row.lsn()) >= fromMicros
                            && clock.micros(row.lsn()) <= toMicros));
  }

  public ChangeScan dbUser(String name) {
    return inTransactions(all -> TransactionRow.User.DATABASE.is(all, name));
  }

  public ChangeScan appUser(String name) {
    return inTransactions(all -> TransactionRow.User.APPLICATION.is(all, name));
  }

  public ChangeScan kinds(Set<ChangeKind> kinds) {
    return narrowed((table, scan) -> scan.ofKinds(kinds));
  }

  /** Only the rows with these keys, each given as the texts of its columns. */
  public ChangeScan keys(List<List<String>> keys) {
    Set<List<String>> wanted = new HashSet<>(keys);
    return narrowed(
        (table, scan) ->
            table
                .keys()
                .narrow(scan, table.keys().recordedForms(keys))
                .filtered(
                    change ->
                        wanted.contains(table.keys().textsOf(table.project(change).image()))));
  }

  /** Only the rows with these keys, each given as the recorded values of its columns. */
  public ChangeScan recordedKeys(List<Image> keys) {
    Set<Image> wanted = Set.copyOf(keys);
    return narrowed(
        (table, scan) ->
            table
                .keys()
                .narrow(scan, keys)
                .filtered(
                    change -> wanted.contains(table.keys().of(table.project(change).image()))));
  }

  /** At least the rows whose key the host may take for one of these; all rows for null. */
  ChangeScan keysLike(@Nullable List<Image> keys) {
    return keysLike(table -> keys);
  }

  /** As {@link #keysLike(List)}, with other keys for each instance. */
  ChangeScan keysLike(Function<ChangeTable, @Nullable List<Image>> keys) {
    return narrowed((table, scan) -> table.keys().narrow(scan, keys.apply(table)));
  }

  /** Also the updates that changed only columns which the instance does not capture. */
  public ChangeScan withUncapturedUpdates() {
    return new ChangeScan(viewer, tables, changes, transactions, direction, resumesAfter, true);
  }

  public ChangeScan newestFirst() {
    return in(Direction.NEWEST_FIRST);
  }

  ChangeScan in(Direction order) {
    return new ChangeScan(
        viewer, tables, changes, transactions, order, resumesAfter, uncapturedUpdates);
  }

  /** Only what comes after this place, in the direction that the scan has when it is read. */
  public ChangeScan after(ChangePosition position) {
    return new ChangeScan(
        viewer, tables, changes, transactions, direction, position, uncapturedUpdates);
  }

  public Cursor<ScannedChange> changes() throws SQLException, IOException {
    HistoryCursor cursor = open(direction);
    Map<Integer, ChangeTable> byId = tablesById();
    return () -> {
      TransactionRow transaction = cursor.peekTransaction();
      if (transaction == null) {
        return null;
      }
      Change change = requireNonNull(cursor.next());
      return new ScannedChange(
          requireNonNull(byId.get(change.layout().table())), change, transaction);
    };
  }

  /** The transactions that have any of the changes. A large one is counted without being read. */
  public Cursor<ScannedTransaction> transactions() throws SQLException, IOException {
    HistoryCursor cursor = open(direction);
    Map<Integer, ChangeTable> byId = tablesById();
    return () -> {
      TransactionRow transaction = cursor.peekTransaction();
      if (transaction == null) {
        return null;
      }
      Map<ChangeTable, ChangeCounts> counts = new LinkedHashMap<>();
      cursor
          .countTransaction()
          .forEach((id, count) -> counts.put(requireNonNull(byId.get(id)), count));
      return new ScannedTransaction(transaction, counts);
    };
  }

  public ChangeCounts count() throws SQLException, IOException {
    return open(Direction.OLDEST_FIRST).countThrough(Long.MAX_VALUE);
  }

  /**
   * The counts for consecutive spans of time, oldest first. Times are microseconds since 1970.
   *
   * @throws SQLTimeoutException if counting takes longer than the timeout
   */
  public List<ChangeCounts> countByTime(
      long fromMicros, long bucketMicros, int buckets, Duration timeout)
      throws SQLException, IOException {
    ChangeScan span = between(viewer.firstLsnAt(fromMicros), Long.MAX_VALUE);
    long started = System.nanoTime();
    long nanos = TimeUnit.NANOSECONDS.convert(timeout);
    viewer.history().view().stopWhen(() -> System.nanoTime() - started >= nanos);
    try {
      HistoryCursor cursor = span.open(Direction.OLDEST_FIRST);
      List<ChangeCounts> counts = new ArrayList<>();
      for (int bucket = 1; bucket <= buckets; bucket++) {
        counts.add(cursor.countThrough(viewer.lastLsnAt(fromMicros + bucket * bucketMicros - 1)));
      }
      return counts;
    } catch (InterruptedIOException e) {
      throw new SQLTimeoutException(
          "The changes were not counted within " + timeout.toMillis() + " ms", "57014", e);
    }
  }

  private Map<Integer, ChangeTable> tablesById() {
    return tables.stream()
        .collect(toMap(table -> table.table().id(), table -> table, (first, second) -> first));
  }

  private HistoryCursor open(Direction order) throws SQLException, IOException {
    List<TableScan> scans = new ArrayList<>();
    for (ChangeTable table : tables) {
      scans.add(
          resumed(
              changes.apply(
                  table, uncapturedUpdates ? table.recordedChanges() : table.capturedChanges())));
    }
    return new HistoryCursor(viewer.history().view(), scans, transactions, order);
  }

  private TableScan resumed(TableScan scan) {
    if (resumesAfter == null) {
      return scan;
    }
    return direction == Direction.OLDEST_FIRST
        ? scan.within(resumesAfter.next(), scan.to())
        : scan.within(scan.from(), resumesAfter.previous());
  }
}
