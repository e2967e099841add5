package dev.hindsight.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.function.IntPredicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The values of one row, each in its dialect's canonical form, so that equal bytes mean an equal
 * stored value. Nobody changes the arrays after handing them over.
 *
 * <p>A large value may lie in a {@link Scratch} file. Only {@link #get} brings it onto the heap.
 */
public final class Image {
  /** A shorter value is copied out of a scratch file at once. */
  private static final int OFF_HEAP_BYTES = 8 * 1024;

  /** Each is null, an array of bytes, a direct buffer, or {@link Deferred}. */
  private final @Nullable Object[] values;

  private record Deferred(Supplier<byte @Nullable []> value) {}

  public Image(byte[] @Nullable [] values) {
    this.values = values;
  }

  private Image(Builder builder) {
    this.values = builder.values;
  }

  /** Puts an image together. All values are NULL at first. */
  public static final class Builder {
    private final @Nullable Object[] values;

    public Builder(int size) {
      this.values = new Object[size];
    }

    public void set(int position, byte @Nullable [] value) {
      values[position] = value;
    }

    /** Takes over all of a buffer. */
    public void adopt(int position, @Nullable ByteBuffer value) {
      if (value == null) {
        values[position] = null;
      } else if (value.hasArray()
          && value.arrayOffset() == 0
          && value.array().length == value.limit()) {
        values[position] = value.array();
      } else {
        cut(position, value, 0, value.limit());
      }
    }

    /** Takes the bytes from one index up to another. */
    public void cut(int position, ByteBuffer source, int from, int to) {
      if (to - from >= OFF_HEAP_BYTES && source.isDirect()) {
        values[position] = source.slice(from, to - from);
      } else {
        byte[] value = new byte[to - from];
        source.get(from, value);
        values[position] = value;
      }
    }

    /** Takes a value of another image, wherever that lies. */
    public void share(int position, Image other, int otherPosition) {
      values[position] = other.values[otherPosition];
    }

    /** Works the value out when it is first needed. The image is then for one thread. */
    public void defer(int position, Supplier<byte @Nullable []> value) {
      values[position] = new Deferred(value);
    }

    public Image build() {
      return new Image(this);
    }
  }

  /** An image of the UTF-8 text of each value. */
  public static Image ofText(@Nullable Object... values) {
    return of(
        values.length, i -> values[i] == null ? null : String.valueOf(values[i]).getBytes(UTF_8));
  }

  /** Supplies the value at a position. */
  public interface Source {
    byte @Nullable [] at(int position);
  }

  public static Image of(int size, Source source) {
    byte[] @Nullable [] values = new byte[size][];
    for (int i = 0; i < size; i++) {
      values[i] = source.at(i);
    }
    return new Image(values);
  }

  public int size() {
    return values.length;
  }

  private @Nullable Object value(int position) {
    if (values[position] instanceof Deferred deferred) {
      values[position] = deferred.value().get();
    }
    return values[position];
  }

  /**
   * The value, on the heap.
   *
   * @throws java.io.UncheckedIOException if it is too large for that
   */
  public byte @Nullable [] get(int position) {
    Object value = value(position);
    if (value instanceof ByteBuffer large) {
      byte[] copy = new byte[Scratch.requireFitsHeap(large.limit())];
      large.get(0, copy);
      return copy;
    }
    return (byte[]) value;
  }

  public boolean isNull(int position) {
    return value(position) == null;
  }

  /** The value if it lies in a scratch file; else null. */
  public @Nullable ByteBuffer offHeap(int position) {
    return value(position) instanceof ByteBuffer large ? large.duplicate() : null;
  }

  /** The value as UTF-8 text; null also past the end, where a later format may add fields. */
  public @Nullable String text(int position) {
    byte[] value = position < values.length ? get(position) : null;
    return value == null ? null : new String(value, UTF_8);
  }

  /** The values at these positions; a negative position gives NULL. */
  public Image select(int[] positions) {
    Builder selected = new Builder(positions.length);
    for (int i = 0; i < positions.length; i++) {
      selected.values[i] = positions[i] < 0 ? null : values[positions[i]];
    }
    return selected.build();
  }

  /** This image with another's values at some positions; with NULL there if the other is null. */
  public Image replacing(IntPredicate positions, @Nullable Image other) {
    Builder mixed = new Builder(size());
    for (int i = 0; i < size(); i++) {
      mixed.values[i] = !positions.test(i) ? values[i] : other == null ? null : other.values[i];
    }
    return mixed.build();
  }

  /** This image's values, and then those of two others. */
  public Image concat(Image second, Image third) {
    Builder all = new Builder(size() + second.size() + third.size());
    System.arraycopy(values, 0, all.values, 0, size());
    System.arraycopy(second.values, 0, all.values, size(), second.size());
    System.arraycopy(third.values, 0, all.values, size() + second.size(), third.size());
    return all.build();
  }

  public boolean sameAt(int position, Image other) {
    Object own = value(position);
    Object others = other.value(position);
    if (own instanceof byte[] first && others instanceof byte[] second) {
      return Arrays.equals(first, second);
    }
    return own == null ? others == null : others != null && buffer(own).equals(buffer(others));
  }

  private static ByteBuffer buffer(Object value) {
    return value instanceof byte[] bytes ? ByteBuffer.wrap(bytes) : (ByteBuffer) value;
  }

  /** Roughly the bytes that the image takes with all its values on the heap. */
  public long weight() {
    long weight = 32;
    for (int i = 0; i < values.length; i++) {
      Object value = value(i);
      weight +=
          value == null
              ? 4
              : 24L + (value instanceof byte[] bytes ? bytes.length : buffer(value).limit());
    }
    return weight;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    if (!(other instanceof Image image) || image.size() != size()) {
      return false;
    }
    for (int i = 0; i < values.length; i++) {
      if (!sameAt(i, image)) {
        return false;
      }
    }
    return true;
  }

  @Override
  public int hashCode() {
    int hash = 1;
    for (int i = 0; i < values.length; i++) {
      Object value = value(i);
      hash *= 31;
      if (value instanceof byte[] bytes && bytes.length < OFF_HEAP_BYTES) {
        hash += Arrays.hashCode(bytes);
      } else if (value != null) {
        hash += buffer(value).hashCode();
      }
    }
    return hash;
  }
}
