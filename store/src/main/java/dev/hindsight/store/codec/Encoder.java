package dev.hindsight.store.codec;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.hindsight.store.Image;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** A growing buffer of varints, byte strings and images. */
public final class Encoder {
  static final int NULL = 0;
  static final int UNCHANGED = 1;
  static final int LENGTH_OFFSET = 2;
  static final int HAS_BEFORE = 1;
  static final int HAS_AFTER = 2;

  private byte[] bytes = new byte[256];
  private int size;

  public int size() {
    return size;
  }

  public byte[] toArray() {
    return Arrays.copyOf(bytes, size);
  }

  public void truncate(int newSize) {
    size = newSize;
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
      bytes(before.get(i));
    }
    for (int i = 0; after != null && i < width; i++) {
      if (before != null && before.sameAt(i, after)) {
        number(UNCHANGED);
      } else {
        bytes(after.get(i));
      }
    }
    return this;
  }

  private void reserve(int more) {
    if (bytes.length - size < more) {
      bytes = Arrays.copyOf(bytes, Math.max(Math.addExact(size, more) + 256, size + size / 2));
    }
  }
}
