package dev.hindsight.cli;

import dev.hindsight.Change;
import dev.hindsight.Table;
import dev.hindsight.internal.subscription.Timeline;
import dev.hindsight.store.Cursor;
import java.sql.SQLException;
import java.util.List;

/** Walks through a stretch of history. */
final class Changes {
  private Changes() {}

  /** The table of a timeline that was asked for one by name. */
  static Table onlyTable(Timeline timeline) throws SQLException, Failure {
    timeline.checkTables();
    List<Table> tables = timeline.describe();
    if (tables.size() != 1) {
      throw new Failure(Failure.USAGE, "Name one table, with its schema, out of " + tables + ".");
    }
    return tables.get(0);
  }

  /** Writes the changes above the first LSN, up to and including the second. */
  static void each(Timeline timeline, long after, long until, Format format) throws Exception {
    Cursor<Timeline.Delivery> deliveries = timeline.after(after, false);
    for (Timeline.Delivery next = deliveries.next();
        next != null && next.lsn() <= until;
        next = deliveries.next()) {
      next.to(
          transaction -> {
            for (Change change : transaction.changes()) {
              format.write(transaction, change);
            }
          });
    }
  }
}
