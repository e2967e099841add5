package dev.hindsight.store;

import static java.util.Objects.requireNonNullElse;

import java.util.List;

/**
 * Hashes a row's key for the index. The index only narrows a search that the host database then
 * decides, so the hash must agree wherever a collation might: it ignores ASCII case and trailing
 * spaces, and keys with other characters can also be found all together.
 */
public final class KeyHash {
  /** Stands in the index for every key that has a byte outside printable ASCII. */
  public static final int NOT_ASCII = 0;

  /**
   * A search for one key.
   *
   * @param loose whether the collation may equate it with keys that are not ASCII
   */
  public record Probe(int hash, boolean loose) {
    public boolean mayMatch(Change change) {
      return of(change.image(), change.layout().key()) == hash
          || (loose && !isAscii(change.image(), change.layout().key()));
    }
  }

  private KeyHash() {}

  public static int of(Image image, List<Integer> key) {
    int hash = 1;
    for (int position : key) {
      byte[] value = requireNonNullElse(image.get(position), new byte[0]);
      int end = value.length;
      while (end > 0 && value[end - 1] == ' ') {
        end--;
      }
      for (int i = 0; i < end; i++) {
        hash =
            (hash ^ (value[i] >= 'A' && value[i] <= 'Z' ? value[i] + 32 : value[i])) * 0x01000193;
      }
      hash *= 0x01000193;
    }
    return hash ^ hash >>> 15;
  }

  public static boolean isAscii(Image image, List<Integer> key) {
    for (int position : key) {
      byte[] value = image.get(position);
      for (int i = 0; value != null && i < value.length; i++) {
        if (value[i] < ' ' || value[i] > '~') {
          return false;
        }
      }
    }
    return true;
  }
}
