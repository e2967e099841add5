package dev.hindsight.store;

import dev.hindsight.store.segment.Segment;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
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
  private boolean repaired;
  private volatile boolean closed;
  private BooleanSupplier outOfTime = () -> false;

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

  /** Once this is true, the next read of a page throws an {@link InterruptedIOException}. */
  public void stopWhen(BooleanSupplier timeIsUp) {
    outOfTime = timeIsUp;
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

  /** The changes that the scan asks for, as far as they are in view. */
  public TableCursor scan(TableScan scan, Direction direction) {
    return new TableCursor(this, scan.within(scan.from(), ChangePosition.endOf(lsn)), direction);
  }

  /** The table's changes between two LSNs, both included, oldest first. */
  public Cursor<Change> scan(int table, long from, long to) {
    return scan(TableScan.of(table, from, to), Direction.OLDEST_FIRST);
  }

  /** As {@link #scan(int, long, long)}, leaving out rows whose key cannot match. */
  public Cursor<Change> scan(int table, long from, long to, KeyHash.Probe key) {
    return scan(TableScan.of(table, from, to).withKeys(List.of(key)), Direction.OLDEST_FIRST);
  }

  /** The table's last change at or below the LSN. */
  public @Nullable Change last(int table, long atMost) throws IOException {
    return scan(TableScan.of(table, 0, atMost), Direction.NEWEST_FIRST).next();
  }

  /** Roughly how many bytes the table's changes in the range take. */
  public long size(int table, long from, long to) {
    TableScan range = TableScan.of(table, from, to);
    return segments.stream().mapToLong(segment -> segment.pagesInRange(range).cardinality()).sum()
        * Segment.PAGE_BYTES;
  }

  List<Segment> segments() {
    return segments;
  }

  /**
   * The segments of a refilled store, for a cursor that has met damage. Only the first cursor to
   * ask has the store refilled.
   *
   * @throws IOException the damage itself, if there is no way to refill
   */
  List<Segment> repairedSegments(IOException damage) throws IOException {
    if (refill == null || closed) {
      throw damage;
    }
    if (!repaired) {
      try (StoreView fresh = refill.view()) {
        synchronized (this) {
          if (closed) {
            throw damage;
          }
          fresh.segments.forEach(Segment::retain);
          retained.addAll(fresh.segments);
        }
        segments = fresh.segments;
        repaired = true;
      }
    }
    return segments;
  }

  /** A read of a segment's file. */
  interface SegmentRead<T> {
    T run() throws IOException;
  }

  /** Runs a read, and reports the segment to the store as damaged if that fails. */
  <T> T read(Segment segment, SegmentRead<T> read) throws IOException {
    if (closed) {
      throw new IOException("The query is closed");
    } else if (outOfTime.getAsBoolean()) {
      throw new InterruptedIOException("The query is out of time");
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
