package dev.hindsight.store.segment;

import dev.hindsight.store.codec.Decoder;
import dev.hindsight.store.codec.Encoder;
import java.io.IOException;
import java.util.Arrays;

/** The LSN range of each page that one table has in a segment. The segment guards it. */
final class Pages {
  private long[] first = new long[4];
  private long[] last = new long[4];
  private int count;

  int count() {
    return count;
  }

  void startPage(long lsn) {
    if (count == first.length) {
      first = Arrays.copyOf(first, count * 2);
      last = Arrays.copyOf(last, count * 2);
    }
    first[count] = lsn;
    last[count++] = lsn;
  }

  void extendLastPage(long lsn) {
    last[count - 1] = lsn;
  }

  /** The first page that reaches the LSN, or the page count. */
  int firstReaching(long lsn) {
    return firstAbove(last, lsn - 1);
  }

  /** The first page that starts above the LSN, or the page count. */
  int firstAfter(long lsn) {
    return firstAbove(first, lsn);
  }

  private int firstAbove(long[] lsns, long bound) {
    int low = 0;
    int high = count;
    while (low < high) {
      int middle = (low + high) >>> 1;
      if (lsns[middle] > bound) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return low;
  }

  void write(Encoder out) {
    out.number(count);
    for (int page = 0; page < count; page++) {
      out.number(first[page]).number(last[page] - first[page]);
    }
  }

  static Pages read(Decoder in) throws IOException {
    Pages pages = new Pages();
    for (int left = in.count(); left > 0; left--) {
      long start = in.number();
      pages.startPage(start);
      pages.extendLastPage(start + in.number());
    }
    return pages;
  }
}
