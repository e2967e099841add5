package dev.hindsight.store.codec;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.hindsight.store.ChangeKind;
import dev.hindsight.store.Image;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Reads what {@link Encoder} wrote. Malformed input is an IOException, never data. */
public final class Decoder {
  private static final int MAX_COLUMNS = 1 << 15;

  private final ByteBuffer bytes;
  private int position;

  /** The two sides of a change; at least one is present. */
  public record Images(@Nullable Image before, @Nullable Image after) {}

  public Decoder(byte[] bytes) {
    this(ByteBuffer.wrap(bytes));
  }

  /** Reads from the buffer's start to its limit. */
  public Decoder(ByteBuffer bytes) {
    this.bytes = bytes;
  }

  /**
   * Reads bytes that are followed by their CRC-32C, as {@link Encoder#toCheckedArray} gives them.
   */
  public static Decoder checked(byte[] stored) throws IOException {
    return new Decoder(withoutChecksum(stored));
  }

  /** The bytes before the CRC-32C at the end, which must be theirs. */
  public static byte[] withoutChecksum(byte[] stored) throws IOException {
    byte[] body = Arrays.copyOf(stored, Math.max(0, stored.length - Integer.BYTES));
    if (body.length == 0 || ByteBuffer.wrap(stored).getInt(body.length) != Encoder.checksum(body)) {
      throw new IOException("The checksum does not match");
    }
    return body;
  }

  public boolean hasMore() {
    return position < bytes.limit();
  }

  public long number() throws IOException {
    long value = 0;
    for (int shift = 0; shift < Long.SIZE && hasMore(); shift += 7) {
      byte next = bytes.get(position++);
      value |= (next & 0x7FL) << shift;
      if (next >= 0) {
        return value;
      }
    }
    throw malformed();
  }

  public int count() throws IOException {
    long value = number();
    if (value < 0 || value > Integer.MAX_VALUE) {
      throw malformed();
    }
    return (int) value;
  }

  public byte @Nullable [] bytes() throws IOException {
    int header = count();
    if (header == Encoder.NULL) {
      return null;
    }
    int from = skipValue(header);
    byte[] value = new byte[position - from];
    bytes.get(from, value);
    return value;
  }

  public @Nullable String text() throws IOException {
    byte[] value = bytes();
    return value == null ? null : new String(value, UTF_8);
  }

  public Images images() throws IOException {
    int sides = count();
    int width = count();
    if (sides < 1 || sides > 3 || width > MAX_COLUMNS) {
      throw malformed();
    }
    Image before = (sides & Encoder.HAS_BEFORE) == 0 ? null : image(width, null);
    return new Images(before, (sides & Encoder.HAS_AFTER) == 0 ? null : image(width, before));
  }

  /** Steps over what {@link #images} would read. Gives null for an update of no value. */
  public @Nullable ChangeKind skipImages() throws IOException {
    int sides = count();
    int width = count();
    skipImage(width);
    if ((sides & Encoder.HAS_BEFORE) == 0) {
      return ChangeKind.INSERT;
    } else if ((sides & Encoder.HAS_AFTER) == 0) {
      return ChangeKind.DELETE;
    }
    return skipImage(width) ? ChangeKind.UPDATE : null;
  }

  /** Says whether any of the values is written out. */
  private boolean skipImage(int width) throws IOException {
    boolean written = false;
    for (int i = 0; i < width; i++) {
      int header = count();
      written |= header != Encoder.UNCHANGED;
      position += Math.max(0, header - Encoder.LENGTH_OFFSET);
    }
    return written;
  }

  private Image image(int width, @Nullable Image before) throws IOException {
    Image.Builder image = new Image.Builder(width);
    for (int i = 0; i < width; i++) {
      int header = count();
      if (header == Encoder.UNCHANGED && before != null) {
        image.share(i, before, i);
      } else if (header != Encoder.NULL) {
        int from = skipValue(header);
        image.cut(i, bytes, from, position);
      }
    }
    return image.build();
  }

  /** Steps over a value's bytes, and gives their start. */
  private int skipValue(int header) throws IOException {
    int length = header - Encoder.LENGTH_OFFSET;
    if (length < 0 || length > bytes.limit() - position) {
      throw malformed();
    }
    position += length;
    return position - length;
  }

  private IOException malformed() {
    return new IOException("Malformed change data at byte " + position);
  }
}
