package dev.hindsight.store.codec;

import dev.hindsight.store.Change;
import dev.hindsight.store.Cursor;
import dev.hindsight.store.LogPosition;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.zip.CRC32C;
import java.util.zip.CheckedOutputStream;
import java.util.zip.DataFormatException;
import java.util.zip.Deflater;
import java.util.zip.DeflaterOutputStream;
import java.util.zip.Inflater;

/**
 * One link of the log. A large transaction spans several. Stored, it is:
 *
 * <pre>
 * format (1) | number (8) | id (8) | previous id (8) | LSN (8) | length of the changes (4) |
 * the changes, deflated | CRC-32C of all before (4)
 * </pre>
 */
public final class LogBlock {
  public static final int FORMAT = 1;
  private static final int HEADER = 37;

  private final LogPosition end;
  private final long previousId;
  private final byte[] changes;

  public LogBlock(LogPosition end, long previousId, byte[] changes) {
    this.end = end;
    this.previousId = previousId;
    this.changes = changes;
  }

  public LogPosition end() {
    return end;
  }

  public boolean follows(LogPosition position) {
    return end.block() == position.block() + 1 && previousId == position.id();
  }

  /** The place in the log that this block follows; its LSN is not known here. */
  public LogPosition start() {
    return new LogPosition(end.block() - 1, previousId, 0);
  }

  public int size() {
    return changes.length;
  }

  public Cursor<Change> changes() {
    return new ChangeReader(changes);
  }

  public byte[] encode() {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream(HEADER + changes.length / 4);
    CheckedOutputStream checked = new CheckedOutputStream(bytes, new CRC32C());
    DataOutputStream out = new DataOutputStream(checked);
    Deflater deflater = new Deflater(Deflater.BEST_SPEED, true);
    try {
      out.writeByte(FORMAT);
      out.writeLong(end.block());
      out.writeLong(end.id());
      out.writeLong(previousId);
      out.writeLong(end.lsn());
      out.writeInt(changes.length);
      DeflaterOutputStream deflated = new DeflaterOutputStream(out, deflater, 8192);
      deflated.write(changes);
      deflated.finish();
      out.writeInt((int) checked.getChecksum().getValue());
    } catch (IOException inMemory) {
      throw new UncheckedIOException(inMemory);
    } finally {
      deflater.end();
    }
    return bytes.toByteArray();
  }

  public static LogBlock decode(byte[] stored) throws IOException {
    int checked = stored.length - Integer.BYTES;
    ByteBuffer in = ByteBuffer.wrap(stored);
    CRC32C crc = new CRC32C();
    crc.update(stored, 0, Math.max(0, checked));
    if (checked < HEADER || in.getInt(checked) != (int) crc.getValue()) {
      throw new IOException("A log block is damaged: its checksum does not match");
    }
    int format = in.get();
    if (format != FORMAT) {
      throw new IOException(
          "A log block has format "
              + format
              + ", and this Hindsight reads format "
              + FORMAT
              + ". Upgrade Hindsight.");
    }
    long number = in.getLong();
    long id = in.getLong();
    long previousId = in.getLong();
    LogPosition end = new LogPosition(number, id, in.getLong());
    byte[] changes = new byte[in.getInt()];
    Inflater inflater = new Inflater(true);
    try {
      inflater.setInput(stored, HEADER, stored.length - HEADER);
      if (inflater.inflate(changes) != changes.length) {
        throw new IOException("Log block " + number + " is shorter than it says");
      }
    } catch (DataFormatException e) {
      throw new IOException("Log block " + number + " is damaged", e);
    } finally {
      inflater.end();
    }
    return new LogBlock(end, previousId, changes);
  }
}
