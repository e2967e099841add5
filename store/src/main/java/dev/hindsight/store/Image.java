package dev.hindsight.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The values of one row, each in its dialect's canonical form, so that equal bytes mean an equal
 * stored value. Nobody changes the arrays after handing them over.
 */
public final class Image {
  private final byte[] @Nullable [] values;

  public Image(byte[] @Nullable [] values) {
    this.values = values;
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

  public byte @Nullable [] get(int position) {
    return values[position];
  }

  /** The value as UTF-8 text; null also past the end, where a later format may add fields. */
  public @Nullable String text(int position) {
    byte[] value = position < values.length ? values[position] : null;
    return value == null ? null : new String(value, UTF_8);
  }

  /** The values at these positions; a negative position gives NULL. */
  public Image select(int[] positions) {
    return of(positions.length, i -> positions[i] < 0 ? null : values[positions[i]]);
  }

  /** This image's values, and then those of two others. */
  public Image concat(Image second, Image third) {
    byte[] @Nullable [] all = Arrays.copyOf(values, size() + second.size() + third.size());
    System.arraycopy(second.values, 0, all, size(), second.size());
    System.arraycopy(third.values, 0, all, size() + second.size(), third.size());
    return new Image(all);
  }

  public boolean sameAt(int position, Image other) {
    return Arrays.equals(values[position], other.values[position]);
  }

  /** Roughly the bytes that the image takes on the heap. */
  public long weight() {
    long weight = 32;
    for (byte[] value : values) {
      weight += value == null ? 4 : 24 + value.length;
    }
    return weight;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Image image && Arrays.deepEquals(values, image.values);
  }

  @Override
  public int hashCode() {
    return Arrays.deepHashCode(values);
  }
}
