package dev.hindsight.capture.log;

import dev.hindsight.capture.model.LogFact;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** Follows one table's chain from its oldest part to its end. Used by one thread at a time. */
final class ChainAudit {
  private static final long BYTES_PER_STEP = 8 << 20;

  private final LogReader log;
  private final Head head;
  private final TableLog table;
  private final FactAudit.Claims claims;
  private final LogFact.Digest pinned;
  private final Verifier.Faults faults;

  /** Null before the first part, whose predecessor may have expired. */
  private Part.@Nullable Link reached;

  /** The chain is known to be as it was up to this LSN. */
  private long provenLsn;

  private long changes;

  /** The table's row was read after the head. */
  ChainAudit(LogReader log, Head head, TableLog table, FactAudit facts, Verifier.Faults faults) {
    this.log = log;
    this.head = head;
    this.table = table;
    this.claims = facts.of(table.table());
    this.pinned = facts.pinned();
    this.faults = faults;
  }

  TableLog table() {
    return table;
  }

  long changes() {
    return changes;
  }

  /** Checks some more parts, and says whether any are left. */
  boolean step(Connection connection) throws SQLException {
    PartCursor parts =
        new PartCursor(
            connection,
            log,
            table.table(),
            reached == null ? 0 : reached.block(),
            Math.max(head.position().block(), table.end().block()));
    for (long bytes = 0; bytes < BYTES_PER_STEP; ) {
      Part part = parts.next();
      if (part == null) {
        checkLink(table.end(), Long.MAX_VALUE);
        return false;
      }
      checkLink(part.previous(), part.block());
      checkContent(part, parts);
      reached = linkAfter(part);
      bytes += part.payload().rawBytes();
    }
    return true;
  }

  /**
   * Checks what the next part, or the table's row, says comes before it.
   *
   * @param nextBlock the block of that part
   */
  private void checkLink(Part.Link link, long nextBlock) throws SQLException {
    Part.Link last = reached;
    long expected = last == null ? table.expired().block() : last.block();
    if (link.block() != expected || nextBlock <= expected) {
      throw fault(
          last == null ? 0 : last.lsn(),
          link.lsn(),
          link.block() > expected
              ? "its part in block " + link.block() + " has been removed"
              : "a part has been inserted or moved, in block " + Math.min(expected, nextBlock));
    } else if (last == null && link.block() > 0 && table.expired().floor() <= link.lsn()) {
      throw fault(0, link.lsn(), "more of its oldest parts have been removed than have expired");
    } else if (last != null
        && !last.equals(link)
        && !(claims.lost.containsKey(last.block()) && last.lsn() == link.lsn())) {
      throw fault(
          last.lsn(), last.lsn(), "its part in block " + last.block() + " has been changed");
    }
    for (Part.Link pin : claims.pins.subMap(link.block(), nextBlock).values()) {
      if (!pin.equals(link)
          && !(pin.block() > link.block() && claims.lost.containsKey(nextBlock))) {
        throw fault(
            provenLsn,
            pin.lsn(),
            pin.block() > link.block()
                ? "its parts up to block " + pin.block() + " have been removed"
                : "its parts up to block " + pin.block() + " are not those that a digest pinned");
      }
      provenLsn = pin.lsn();
    }
  }

  private void checkContent(Part part, PartCursor parts) throws SQLException {
    if (part.block() <= pinned.block()
        ? part.block() > claims.pinnedBlock
        : part.firstLsn() <= pinned.lsn()) {
      throw fault(
          part.firstLsn(),
          part.lastLsn(),
          "its part in block " + part.block() + " was inserted after a digest was taken");
    }
    try {
      parts.changes();
    } catch (DamagedLogException e) {
      throw fault(
          part.firstLsn(),
          part.lastLsn(),
          "its part in block " + part.block() + " has been changed");
    }
    changes += part.payload().changes();
  }

  private Part.Link linkAfter(Part part) throws SQLException {
    LogFact.Replacement rewritten = claims.rewritten.get(part.block());
    LogFact.Loss loss = claims.lost.get(part.block());
    Part.Link link = part.link(rewritten == null ? part.payload().hash() : rewritten.before());
    if ((rewritten != null && !rewritten.after().equals(part.payload().hash()))
        || (loss != null && !loss.link().equals(link.hash()))) {
      throw fault(
          part.firstLsn(),
          part.lastLsn(),
          "its part in block " + part.block() + " is not what was recorded when it was rewritten");
    }
    return link;
  }

  private SQLException fault(long fromLsn, long toLsn, String what) {
    return faults.in(table.table(), fromLsn, toLsn, what);
  }
}
