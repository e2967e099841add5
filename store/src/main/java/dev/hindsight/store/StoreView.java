package dev.hindsight.store;

import dev.hindsight.store.codec.ChangeReader;
import dev.hindsight.store.segment.Segment;
import java.io.IOException;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** The change tables as of one LSN. Neither cleanup nor a refill changes what it returns. */
public final class StoreView implements AutoCloseable {
  private final List<Segment> segments;
  private final long lsn;
  private final Path folder;
  private final Runnable onDamage;
  private final AtomicBoolean closed = new AtomicBoolean();

  StoreView(List<Segment> segments, long lsn, Path folder, Runnable onDamage) {
    this.segments = segments;
    this.lsn = lsn;
    this.folder = folder;
    this.onDamage = onDamage;
  }

  /** The last transaction in view. */
  public long lsn() {
    return lsn;
  }

  /** A private folder for files that a query needs while it runs. */
  public Path scratchFolder() {
    return folder;
  }

  /** The table's changes between two LSNs, both included, in order. */
  public Cursor<Change> scan(int table, long from, long to) {
    return Cursor.of(segments)
        .flatMap(
            segment ->
                read(segment, table, segment.pages(table, from, Math.min(to, lsn)), from, to));
  }

  /** As {@link #scan(int, long, long)}, leaving out rows whose key cannot match. */
  public Cursor<Change> scan(int table, long from, long to, KeyHash.Probe key) {
    return Cursor.of(segments)
        .flatMap(
            segment ->
                read(
                    segment,
                    table,
                    checked(() -> segment.pages(table, from, Math.min(to, lsn), key)),
                    from,
                    to))
        .filter(key::mayMatch);
  }

  /** The table's last change at or below the LSN. */
  public @Nullable Change last(int table, long atMost) throws IOException {
    long to = Math.min(atMost, lsn);
    for (int i = segments.size() - 1; i >= 0; i--) {
      int page = segments.get(i).pages(table, 0, to).length() - 1;
      if (page >= 0) {
        List<Change> changes = page(segments.get(i), table, page, 0, to).toList();
        return changes.get(changes.size() - 1);
      }
    }
    return null;
  }

  /** Roughly how many bytes the table's changes in the range take. */
  public long size(int table, long from, long to) {
    return segments.stream()
            .mapToLong(segment -> segment.pages(table, from, to).cardinality())
            .sum()
        * 8192;
  }

  private Cursor<Change> read(Segment segment, int table, BitSet pages, long from, long to) {
    return Cursor.of(pages.stream().boxed().toList())
        .flatMap(page -> page(segment, table, page, from, to));
  }

  private Cursor<Change> page(Segment segment, int table, int page, long from, long to)
      throws IOException {
    return new ChangeReader(checked(() -> segment.read(table, page)), from, Math.min(to, lsn));
  }

  private interface Read<T> {
    T run() throws IOException;
  }

  private <T> T checked(Read<T> read) throws IOException {
    if (closed.get()) {
      throw new IOException("The query is closed");
    }
    try {
      return read.run();
    } catch (IOException e) {
      onDamage.run();
      throw e;
    }
  }

  @Override
  public void close() {
    if (closed.compareAndSet(false, true)) {
      segments.forEach(Segment::release);
    }
  }
}
