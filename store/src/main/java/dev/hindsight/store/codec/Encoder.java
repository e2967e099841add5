package dev.hindsight.store.codec;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.hindsight.store.Image;
import dev.hindsight.store.Scratch;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/** A growing buffer of varints, byte strings and images. */
public final class Encoder {
  static final int NULL = 0;
  static final int UNCHANGED = 1;
  static final int LENGTH_OFFSET = 2;
  static final int HAS_BEFORE = 1;
  static final int HAS_AFTER = 2;

  private static final int LARGE_VALUE_BYTES = 1 << 20;

  /** A value of an image that belongs before this offset of the buffer, and is not copied there. */
  private record LargeValue(int offset, ByteBuffer value) {}

  private byte[] bytes = new byte[256];
  private int size;
  private final List<LargeValue> largeValues = new ArrayList<>(0);
  private int largeBytes;

  public int size() {
    return size + largeBytes;
  }

  public byte[] toArray() {
    if (largeValues.isEmpty()) {
      return Arrays.copyOf(bytes, size);
    }
    if (largeValues.stream().anyMatch(large -> large.value().isDirect())) {
      Scratch.requireFitsHeap(size());
    }
    ByteBuffer whole = ByteBuffer.allocate(size());
    slices().forEach(whole::put);
    return whole.array();
  }

  /** The bytes, followed by their CRC-32C in four more. */
  public byte[] toCheckedArray() {
    byte[] body = toArray();
    return ByteBuffer.allocate(body.length + Integer.BYTES)
        .put(body)
        .putInt(checksum(body))
        .array();
  }

  static int checksum(byte[] body) {
    CRC32C crc = new CRC32C();
    crc.update(body);
    return (int) crc.getValue();
  }

  /** The bytes in order, without a copy. */
  public List<ByteBuffer> slices() {
    List<ByteBuffer> slices = new ArrayList<>();
    int done = 0;
    for (LargeValue large : largeValues) {
      slices.add(ByteBuffer.wrap(bytes, done, large.offset() - done));
      slices.add(large.value().duplicate());
      done = large.offset();
    }
    slices.add(ByteBuffer.wrap(bytes, done, size - done));
    return slices;
  }

  /** Seven bits a byte, lowest first; the top bit says that more follow. */
  public Encoder number(long value) {
    reserve(10);
    long rest = value;
    while ((rest & ~0x7FL) != 0) {
      bytes[size++] = (byte) (rest | 0x80);
      rest >>>= 7;
    }
    bytes[size++] = (byte) rest;
    return this;
  }

  /** 0 for NULL, otherwise the length plus 2 and the bytes. */
  public Encoder bytes(byte @Nullable [] value) {
    if (value == null) {
      return number(NULL);
    }
    number(value.length + (long) LENGTH_OFFSET);
    reserve(value.length);
    System.arraycopy(value, 0, bytes, size, value.length);
    size += value.length;
    return this;
  }

  public Encoder text(@Nullable String value) {
    return bytes(value == null ? null : value.getBytes(UTF_8));
  }

  /**
   * A change's images: which are present, the column count, the before values, the after values. An
   * after value that equals its before value is the single byte 1.
   */
  public Encoder images(@Nullable Image before, @Nullable Image after) {
    number((before == null ? 0 : HAS_BEFORE) | (after == null ? 0 : HAS_AFTER));
    int width = (before == null ? requireNonNull(after) : before).size();
    number(width);
    for (int i = 0; before != null && i < width; i++) {
      value(before, i);
    }
    for (int i = 0; after != null && i < width; i++) {
      if (before != null && before.sameAt(i, after)) {
        number(UNCHANGED);
      } else {
        value(after, i);
      }
    }
    return this;
  }

  private void value(Image image, int position) {
    ByteBuffer large = image.offHeap(position);
    if (large == null) {
      byte[] value = image.get(position);
      if (value == null || value.length < LARGE_VALUE_BYTES) {
        bytes(value);
        return;
      }
      large = ByteBuffer.wrap(value);
    }
    number(large.limit() + (long) LENGTH_OFFSET);
    largeValues.add(new LargeValue(size, large));
    largeBytes = Math.addExact(largeBytes, large.limit());
  }

  private void reserve(int more) {
    if (bytes.length - size < more) {
      bytes = Arrays.copyOf(bytes, Math.max(Math.addExact(size, more) + 256, size + size / 2));
    }
  }
}
