package dev.hindsight.capture.log;

import dev.hindsight.capture.jdbc.Jdbc;
import dev.hindsight.store.codec.Pieces;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;

/**
 * The outbox rows that could not be decoded, kept for a person to look at. They hold row values, so
 * they go when the history around them does.
 */
record UnreadableRows(LogStorage storage, Connection connection) {
  /**
   * Keeps one, under the LSN of its transaction.
   *
   * @param entry tells it from the transaction's others
   * @param table 0 if that is not known
   */
  void keep(long lsn, int entry, int table, List<ByteBuffer> content) throws SQLException {
    RowInserter rows =
        new RowInserter(connection, storage.sql(), name(), "lsn, entry, piece, table_id, content");
    Pieces pieces = new Pieces(content, storage.dialect().traits().pieceBytes());
    for (int piece = 0; pieces.hasNext(); piece++) {
      rows.add(List.of(lsn, entry, piece, table, pieces.next()));
    }
    rows.flush();
  }

  /** Deletes those below the LSN that are the table's, or may be. */
  void deleteBelow(int table, long lsn) throws SQLException {
    Jdbc.update(
        connection, "DELETE FROM " + name() + " WHERE lsn < ? AND table_id IN (0, ?)", lsn, table);
  }

  private String name() {
    return storage.sql().table("unreadable");
  }
}
