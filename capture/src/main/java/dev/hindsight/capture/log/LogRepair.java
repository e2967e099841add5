package dev.hindsight.capture.log;

import dev.hindsight.capture.model.CaptureInstance;
import dev.hindsight.capture.model.CommitClock;
import dev.hindsight.capture.model.Config;
import dev.hindsight.capture.model.HistoryEvent;
import dev.hindsight.capture.model.LogFact;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Puts a gap in the place of each part that is missing or cannot be read, so that the rest of
 * history can be read again. Used by one thread at a time.
 */
public final class LogRepair {
  private static final long BYTES_PER_STEP = 8 << 20;
  private static final Payload.Summary NO_PAYLOAD = new Payload.Summary(0, 0, 0, "");

  private final LogStorage storage;
  private final Config config;
  private final @Nullable String user;
  private final List<Finding> findings = new ArrayList<>();

  /** The tables up to this id are done. */
  private int done;

  /** The next table's parts up to this block are in order. */
  private long soundTo;

  public LogRepair(LogStorage storage, Config config, @Nullable String user) {
    this.storage = storage;
    this.config = config;
    this.user = user;
  }

  /** The parts that have been given up. */
  public List<Finding> findings() {
    return findings;
  }

  static Finding finding(LogFact.Loss loss, CommitClock clock) {
    return new Finding(
        "repaired",
        loss.table(),
        loss.after() == 0 ? null : clock.micros(loss.after()),
        clock.micros(loss.lsn()),
        null,
        "Its part in block " + loss.block() + " is now a gap");
  }

  /**
   * Does a short piece of the work, on a connection that is in no transaction, and says whether
   * more is left.
   */
  public boolean step(Connection connection) throws SQLException {
    LogReader log = storage.reader();
    Head head = log.head(connection, false);
    List<TableLog> next = log.tables(connection, 1, "table_id > ?", done);
    if (next.isEmpty()) {
      return false;
    }
    TableLog table = next.get(0);
    soundTo = Math.max(soundTo, table.expired().block());
    PartCursor parts = new PartCursor(connection, log, table.table(), soundTo, table.end().block());
    for (long bytes = 0; bytes < BYTES_PER_STEP; ) {
      Part part = parts.next();
      Part.Link before = part == null ? table.end() : part.previous();
      if (before.block() > soundTo) {
        giveUp(connection, head, missing(connection, table, before));
        return true;
      } else if (part == null) {
        done = table.table();
        soundTo = 0;
        return true;
      } else if (!isReadable(parts)) {
        giveUp(connection, head, part);
        return true;
      }
      soundTo = part.block();
      bytes += part.payload().rawBytes();
    }
    return true;
  }

  private static boolean isReadable(PartCursor parts) throws SQLException {
    try {
      parts.changes();
      return true;
    } catch (DamagedLogException e) {
      return false;
    }
  }

  /**
   * What is known of a part from the link that follows it. It stands for all that are missing since
   * the last sound one.
   */
  private Part missing(Connection connection, TableLog table, Part.Link after) throws SQLException {
    LogReader log = storage.reader();
    Part sound = new PartCursor(connection, log, table.table(), soundTo - 1, soundTo).next();
    Part.Link before =
        new Part.Link(
            soundTo,
            sound == null ? Math.max(0, table.expired().floor() - 1) : sound.lastLsn(),
            Hashes.START);
    return new Part(
        table.table(),
        after.block(),
        0,
        0,
        sound == null ? before : sound.link(originalHash(connection, sound)),
        after.lsn(),
        after.lsn(),
        NO_PAYLOAD);
  }

  private String originalHash(Connection connection, Part part) throws SQLException {
    for (StoredFact stored :
        storage
            .reader()
            .facts(
                connection,
                "table_id = ? AND kind = ?",
                part.table(),
                StoredFact.kindOf(LogFact.Rewrite.class))) {
      for (LogFact.Replacement replaced : ((LogFact.Rewrite) stored.fact()).parts()) {
        if (replaced.block() == part.block()) {
          return replaced.before();
        }
      }
    }
    return part.payload().hash();
  }

  /**
   * Does nothing if parts have been removed or rewritten since the head was read, which can look
   * like damage.
   */
  private void giveUp(Connection connection, Head searched, Part lost) throws SQLException {
    findings.addAll(
        storage.update(
            connection,
            update -> {
              if (!update.start().hasPartsOf(searched)) {
                return List.<Finding>of();
              }
              int table = lost.table();
              Payload gap =
                  Payload.of(
                      List.of(
                          SystemTable.GAPS.row(
                              lost.lastLsn(),
                              0,
                              table,
                              "A damaged part of the log was given up, with the changes before this time that it held")),
                      update.scratch());
              Part standIn = lost.with(gap.summary());
              LogFact.Loss loss =
                  new LogFact.Loss(
                      table,
                      lost.block(),
                      standIn.link(gap.summary().hash()).hash(),
                      lost.previous().lsn(),
                      lost.lastLsn());
              Finding finding = finding(loss, update.state().clock());
              update.replace(lost.payload(), standIn, gap);
              update.record(loss);
              update.startEpoch(table, lost.previous().block() + 1, lost.block());
              update.record(
                  table,
                  user,
                  new HistoryEvent(
                      "repair",
                      config.instancesOf(table).stream()
                          .map(CaptureInstance::name)
                          .findFirst()
                          .orElse(null),
                      null,
                      finding.detail()),
                  storage.now(connection));
              return List.of(finding);
            }));
  }
}
