package dev.hindsight.store;

import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;

/**
 * Log sequence numbers. An LSN is its transaction's commit time in microseconds since 1970, raised
 * where needed to exceed the one before. So times never fall as LSNs rise, and a restored database
 * does not hand out an LSN a second time. SQL sees ten big-endian bytes, the first two zero.
 */
public final class Lsn {
  public static final int BYTES = 10;

  private Lsn() {}

  public static long next(long previous, long commitMicros) {
    return Math.max(previous + 1, commitMicros);
  }

  public static byte[] toBytes(long lsn) {
    return ByteBuffer.allocate(BYTES).putLong(2, lsn).array();
  }

  /** Short input is padded on the right, as binary(10) pads; values past the range saturate. */
  public static long fromBytes(byte[] bytes) {
    ByteBuffer padded = ByteBuffer.wrap(Arrays.copyOf(bytes, BYTES));
    long value = padded.getLong(2);
    return padded.getShort(0) != 0 || value < 0 ? Long.MAX_VALUE : value;
  }

  /** Orders changes across and within transactions: 52 bits of LSN, then 28 of sequence. */
  public static byte[] sequenceValue(long lsn, int sequence) {
    return ByteBuffer.allocate(BYTES)
        .putShort((short) (lsn >>> 36))
        .putLong(lsn << 28 | sequence)
        .array();
  }

  public static Instant time(long lsn) {
    return Instant.EPOCH.plus(lsn, ChronoUnit.MICROS);
  }

  public static long micros(Instant time) {
    return time.getEpochSecond() * 1_000_000 + time.getNano() / 1000;
  }
}
