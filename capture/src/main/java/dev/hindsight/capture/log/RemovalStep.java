package dev.hindsight.capture.log;

import dev.hindsight.capture.jdbc.Jdbc;
import dev.hindsight.capture.model.CaptureInstance;
import dev.hindsight.capture.model.Config;
import dev.hindsight.capture.model.JobSettings;
import dev.hindsight.capture.model.LogState;
import dev.hindsight.store.Change;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.LongPredicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** One transaction's share of removing the tables' oldest parts. */
final class RemovalStep {
  private static final int MAX_PARTS = 500;
  private static final int MAX_TABLES = 20;
  private static final long MAX_BYTES = 8 << 20;
  private static final long DAY = TimeUnit.DAYS.toMicros(1);

  /** A subscription and the last LSN that it has read. */
  private record Subscriber(String name, long lsn) {}

  private final LogStorage storage;
  private final LogReader log;
  private final LogUpdate update;
  private final Connection connection;
  private final Config config;
  private final long now;
  private final Subscriber slowest;
  private int tables;
  private long bytes;
  private boolean cutShort;
  private boolean held;

  RemovalStep(LogStorage storage, LogUpdate update, Config config, long now) throws SQLException {
    this.storage = storage;
    this.log = storage.reader();
    this.update = update;
    this.connection = update.connection();
    this.config = config;
    this.now = now;
    this.slowest =
        Jdbc.first(
                connection,
                "SELECT name, lsn FROM "
                    + storage.sql().table("subscriptions")
                    + " ORDER BY lsn"
                    + log.limit(1),
                row -> new Subscriber(row.getString(1), row.getLong(2)))
            .orElse(new Subscriber("", Long.MAX_VALUE));
  }

  /** The subscription that keeps something from being removed; empty if none does. */
  String heldBy() {
    return held ? slowest.name() : "";
  }

  /** Says whether more may be left. */
  boolean run(boolean byAge) throws SQLException {
    Map<Integer, Long> floors =
        update.state().starts().values().stream()
            .collect(Collectors.toMap(LogState.Start::table, LogState.Start::floor, Math::min));
    for (TableLog table : log.tables(connection, "oldest_lsn > 0 OR unreported_lsn > 0")) {
      if (table.unreported().lsn() > 0 && table.unreported().micros() / DAY < now / DAY) {
        update.record(table.unreported().asEvent(table.table(), config));
        update.put(table.with(TableLog.DaySum.NONE));
      }
      List<CaptureInstance> instances = config.instancesOf(table.table());
      if (table.oldestLsn() > 0) {
        trim(
            table,
            floors.getOrDefault(table.table(), 0L),
            byAge && !instances.isEmpty()
                ? Retention.minutes(config, instances)
                : JobSettings.FOREVER);
      }
      if (cutShort || tables >= MAX_TABLES || bytes >= MAX_BYTES) {
        return true;
      }
    }
    return false;
  }

  /**
   * Removes what is due of one table.
   *
   * @param givenUp none of its instances has any use for what is below this LSN
   */
  private void trim(TableLog table, long givenUp, long minutes) throws SQLException {
    LongPredicate due =
        lsn ->
            lsn < givenUp
                || (minutes < JobSettings.FOREVER
                    && update.state().clock().latestPossibleMicros(lsn, now)
                        < now - TimeUnit.MINUTES.toMicros(minutes));
    if (table.oldestLsn() < givenUp
        && (givenUp == LogState.Start.ENDED || givenUp - 1 <= slowest.lsn())) {
      removeExactly(table.table(), givenUp);
    } else if (due.test(table.oldestLsn())) {
      expire(table.table(), due);
    }
  }

  /** Removes whole parts that are due and that every subscription has read. */
  private void expire(int id, LongPredicate due) throws SQLException {
    TableLog before = update.table(id);
    Part next = removeWhile(id, lsn -> due.test(lsn) && lsn <= slowest.lsn());
    held |= next != null && !cutShort && due.test(next.lastLsn());
    TableLog after = update.table(id);
    TableLog.DaySum sum = after.unreported();
    long changes = sum.changes() + before.kept().changes() - after.kept().changes();
    if (changes > sum.changes()) {
      update.put(
          after.with(
              sum.lsn() == 0
                  ? new TableLog.DaySum(update.head().lastLsn(), now, changes)
                  : new TableLog.DaySum(sum.lsn(), sum.micros(), changes)));
    }
  }

  /** Removes all below the LSN, also from a part that goes on beyond it. */
  private void removeExactly(int id, long floor) throws SQLException {
    Part next = removeWhile(id, lsn -> lsn < floor);
    if (next != null && !cutShort && next.firstLsn() < floor) {
      cut(next, floor);
    }
  }

  /** Deletes the oldest parts whose last LSNs pass the test, and returns the first that is left. */
  private @Nullable Part removeWhile(int id, LongPredicate removable) throws SQLException {
    TableLog table = update.table(id);
    List<Part> parts =
        Jdbc.query(
            connection,
            "SELECT "
                + Part.COLUMNS
                + " FROM "
                + log.table("parts")
                + " WHERE table_id = ? AND block > ? AND piece = 0 ORDER BY table_id, block"
                + log.limit(MAX_PARTS + 1),
            Part::read,
            id,
            table.expired().block());
    LogState.Expired expired = table.expired();
    TableLog.Amount kept = table.kept();
    int count = 0;
    for (; count < parts.size() && removable.test(parts.get(count).lastLsn()); count++) {
      cutShort = count == MAX_PARTS || bytes >= MAX_BYTES;
      if (cutShort) {
        break;
      }
      Part part = parts.get(count);
      expired = new LogState.Expired(part.block(), Math.max(expired.floor(), part.lastLsn() + 1));
      kept = kept.minus(part.payload());
      bytes += part.payload().storedBytes();
    }
    Part next = count < parts.size() ? parts.get(count) : null;
    if (count > 0) {
      tables++;
      Jdbc.update(
          connection,
          "DELETE FROM " + log.table("parts") + " WHERE table_id = ? AND block > ? AND block <= ?",
          id,
          table.expired().block(),
          expired.block());
      raise(
          table.with(kept),
          expired,
          next == null ? 0 : Math.max(table.oldestLsn(), next.firstLsn()));
    }
    return next;
  }

  private void raise(TableLog table, LogState.Expired expired, long oldestLsn) throws SQLException {
    update.put(table.with(expired, oldestLsn));
    new UnreadableRows(storage, connection).deleteBelow(table.table(), expired.floor());
  }

  /**
   * Rewrites a part without its changes below the LSN. One that is damaged is left for a repair.
   */
  private void cut(Part part, long floor) throws SQLException {
    PartCursor cursor =
        new PartCursor(connection, log, part.table(), part.block() - 1, part.block());
    cursor.next();
    List<Change> changes;
    try {
      changes = cursor.changes();
    } catch (DamagedLogException e) {
      return;
    }
    PartRewriter rewriter = new PartRewriter(update, part.table(), "expire");
    List<Change> left = changes.stream().filter(change -> change.lsn() >= floor).toList();
    rewriter.replace(
        part,
        Payload.of(left, update.scratch()),
        (int)
            changes.stream()
                .filter(change -> change.lsn() < floor && SystemTable.isRowChange(change))
                .count());
    rewriter.finish();
    long lastRemoved =
        changes.stream().mapToLong(Change::lsn).filter(lsn -> lsn < floor).max().orElse(0);
    TableLog table = update.table(part.table());
    raise(
        table,
        new LogState.Expired(
            table.expired().block(), Math.max(table.expired().floor(), lastRemoved + 1)),
        floor);
  }
}
