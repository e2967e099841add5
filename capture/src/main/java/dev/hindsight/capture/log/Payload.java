package dev.hindsight.capture.log;

import dev.hindsight.capture.jdbc.Errors;
import dev.hindsight.store.Change;
import dev.hindsight.store.Scratch;
import dev.hindsight.store.codec.ChangeWriter;
import dev.hindsight.store.codec.Compression;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.sql.SQLException;
import java.util.List;

/** One table's changes in one block, compressed. */
record Payload(Summary summary, ByteBuffer stored) {
  /**
   * What each of a part's rows says of its payload.
   *
   * @param changes how many rows it inserts, updates or deletes
   * @param hash of the stored bytes
   */
  record Summary(int changes, int rawBytes, int storedBytes, String hash) {}

  static Payload of(ChangeWriter encoded, int changes, Scratch scratch) throws IOException {
    ByteBuffer stored = Compression.deflate(encoded.slices(), scratch);
    MessageDigest digest = Hashes.begin();
    digest.update(stored.duplicate());
    return new Payload(
        new Summary(changes, encoded.size(), stored.remaining(), Hashes.end(digest)), stored);
  }

  static Payload of(List<Change> changes, Scratch scratch) throws SQLException {
    ChangeWriter encoded = new ChangeWriter();
    changes.forEach(encoded::add);
    try {
      return of(encoded, (int) changes.stream().filter(SystemTable::isRowChange).count(), scratch);
    } catch (IOException e) {
      throw Errors.noScratch(scratch, e);
    }
  }
}
