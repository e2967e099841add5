package dev.hindsight.store;

import dev.hindsight.store.codec.ChangeReader;
import dev.hindsight.store.segment.Segment;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The change tables as of one LSN. Neither cleanup nor a refill changes what it returns. One thread
 * reads it, and any may close it.
 */
public final class StoreView implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(StoreView.class);

  private final LogPosition position;
  private final long lsn;
  private final Path folder;
  private final Consumer<Segment> onDamage;
  private final List<Segment> retained;
  private List<Segment> segments;
  private @Nullable Refill refill;
  private boolean mended;
  private volatile boolean closed;

  /** Has the store refilled from the log, and gives a view that holds all that this one did. */
  public interface Refill {
    StoreView view() throws IOException;
  }

  StoreView(
      List<Segment> segments,
      LogPosition position,
      long lsn,
      Path folder,
      Consumer<Segment> onDamage) {
    this.segments = segments;
    this.retained = new ArrayList<>(segments);
    this.position = position;
    this.lsn = lsn;
    this.folder = folder;
    this.onDamage = onDamage;
  }

  /** Lets a read that meets a damaged file go on from a refilled store, once. */
  public void mendBy(Refill newRefill) {
    refill = newRefill;
  }

  /** The place in the log that the store had reached. */
  public LogPosition position() {
    return position;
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
    return new Scan(table, from, Math.min(to, lsn), null);
  }

  /** As {@link #scan(int, long, long)}, leaving out rows whose key cannot match. */
  public Cursor<Change> scan(int table, long from, long to, KeyHash.Probe key) {
    return new Scan(table, from, Math.min(to, lsn), key);
  }

  /** The table's last change at or below the LSN. */
  public @Nullable Change last(int table, long atMost) throws IOException {
    long to = Math.min(atMost, lsn);
    List<Segment> source = segments;
    try {
      for (int i = source.size() - 1; i >= 0; i--) {
        int page = source.get(i).pages(table, 0, to).length() - 1;
        if (page >= 0) {
          List<Change> changes = page(source.get(i), table, page, 0, to).toList();
          return changes.get(changes.size() - 1);
        }
      }
      return null;
    } catch (IOException e) {
      mend(e);
      return last(table, atMost);
    }
  }

  /** Roughly how many bytes the table's changes in the range take. */
  public long size(int table, long from, long to) {
    return segments.stream()
            .mapToLong(segment -> segment.pages(table, from, to).cardinality())
            .sum()
        * 8192;
  }

  /** Keeps its place as an LSN and a count within it, which hold in any copy of the store. */
  private final class Scan implements Cursor<Change> {
    private final int table;
    private final long to;
    private final KeyHash.@Nullable Probe key;
    private long at;
    private long readAt;
    private boolean mayMend = true;
    private Cursor<Change> changes;

    Scan(int table, long from, long to, KeyHash.@Nullable Probe key) {
      this.table = table;
      this.at = from;
      this.to = to;
      this.key = key;
      this.changes = read(table, from, to, key);
    }

    @Override
    public @Nullable Change next() throws IOException {
      Change change;
      try {
        change = changes.next();
      } catch (IOException e) {
        change = resume(e);
      }
      if (change != null) {
        readAt = change.lsn() == at ? readAt + 1 : 1;
        at = change.lsn();
      }
      return change;
    }

    private @Nullable Change resume(IOException damage) throws IOException {
      if (!mayMend) {
        throw damage;
      }
      mayMend = false;
      // Another scan may have met the damage first.
      if (!mended) {
        mend(damage);
      }
      changes = read(table, at, to, key);
      for (long skipped = 0; skipped < readAt; skipped++) {
        changes.next();
      }
      return changes.next();
    }
  }

  private void mend(IOException damage) throws IOException {
    if (refill == null || mended || closed) {
      throw damage;
    }
    try (StoreView fresh = refill.view()) {
      synchronized (this) {
        if (closed) {
          throw damage;
        }
        fresh.segments.forEach(Segment::retain);
        retained.addAll(fresh.segments);
      }
      segments = fresh.segments;
      mended = true;
    }
  }

  private Cursor<Change> read(int table, long from, long to, KeyHash.@Nullable Probe key) {
    Cursor<Change> changes =
        Cursor.of(segments)
            .flatMap(
                segment -> {
                  BitSet pages =
                      key == null
                          ? segment.pages(table, from, to)
                          : checked(segment, () -> segment.pages(table, from, to, key));
                  return Cursor.of(pages.stream().boxed().toList())
                      .flatMap(page -> page(segment, table, page, from, to));
                });
    return key == null ? changes : changes.filter(key::mayMatch);
  }

  private Cursor<Change> page(Segment segment, int table, int page, long from, long to)
      throws IOException {
    return new ChangeReader(checked(segment, () -> segment.read(table, page)), from, to);
  }

  private interface Read<T> {
    T run() throws IOException;
  }

  private <T> T checked(Segment segment, Read<T> read) throws IOException {
    if (closed) {
      throw new IOException("The query is closed");
    }
    try {
      return read.run();
    } catch (IOException e) {
      if (!closed) {
        LOG.warn("The store is refilled from the log: {}", e.getMessage());
        onDamage.accept(segment);
      }
      throw e;
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    retained.forEach(Segment::release);
    retained.clear();
  }
}
