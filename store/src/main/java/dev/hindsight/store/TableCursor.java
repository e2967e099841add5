package dev.hindsight.store;

import static dev.hindsight.store.Direction.OLDEST_FIRST;
import static java.util.Objects.requireNonNull;

import dev.hindsight.store.codec.ChangeReader;
import dev.hindsight.store.segment.PageRun;
import dev.hindsight.store.segment.Segment;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Reads one table's changes a page at a time, in either direction. It skips and counts whole pages
 * by their summaries, without reading them. Used by one thread.
 *
 * <p>It keeps its place as a position in history, which holds in any copy of the store, so that it
 * can go on in a refilled one after it has met a damaged file.
 */
public final class TableCursor implements Cursor<Change> {
  private final StoreView view;
  private final Direction direction;
  private final boolean forward;

  /** The wanted changes of the last page read that have not been passed yet, in reading order. */
  private final Deque<Change> loaded = new ArrayDeque<>();

  /** The scan, narrowed to the edge of what has been read or skipped. */
  private TableScan remaining;

  /** How many changes have been read at that edge. Rows of the log's own tables share places. */
  private int readAtEdge;

  /** How many of those a refilled store is going to give again. */
  private int repeatedAtEdge;

  private List<Segment> segments;
  private int segmentsEntered;
  private @Nullable Segment segment;

  /** The pages of the present segment that are still to be read. */
  private BitSet pages = new BitSet();

  /** The first place of the page that was last counted in part. */
  private @Nullable ChangePosition lastSkimmed;

  private boolean mayRepair = true;

  TableCursor(StoreView view, TableScan scan, Direction direction) {
    this.view = view;
    this.remaining = scan;
    this.direction = direction;
    this.forward = direction == OLDEST_FIRST;
    this.segments = view.segments();
  }

  int table() {
    return remaining.table();
  }

  @Override
  public @Nullable Change next() throws IOException {
    return peek() == null ? null : loaded.removeFirst();
  }

  /** The change that {@link #next} is going to give. */
  public @Nullable Change peek() throws IOException {
    while (loaded.isEmpty() && findPage()) {
      loadPage();
    }
    return loaded.peekFirst();
  }

  /** Whether {@link #bound} is the next change's own place. */
  boolean isLoaded() {
    return !loaded.isEmpty();
  }

  /** A place that no further change comes before, found without reading a page; null at the end. */
  @Nullable ChangePosition bound() throws IOException {
    if (!loaded.isEmpty()) {
      return ChangePosition.of(loaded.getFirst());
    } else if (!findPage()) {
      return null;
    }
    PageRun page = requireNonNull(segment).summary(table(), nextPage());
    return forward ? page.first().max(remaining.from()) : page.last().min(remaining.to());
  }

  /** Passes over the changes that come before this transaction's. */
  public void skipTo(long lsn) {
    while (!loaded.isEmpty() && direction.isBefore(loaded.getFirst().lsn(), lsn)) {
      loaded.removeFirst();
    }
    if (loaded.isEmpty() && direction.isBefore(edge().lsn(), lsn)) {
      moveEdge(forward ? ChangePosition.startOf(lsn) : ChangePosition.endOf(lsn));
      if (segment != null) {
        pages.and(segment.pagesInRange(remaining));
      }
    }
  }

  /** Passes over the changes up to the end of this transaction, and counts them. */
  public ChangeCounts countThrough(long lsn) throws IOException {
    ChangeCounts counts = ChangeCounts.NONE;
    for (ChangePosition next = bound();
        next != null && !direction.isBefore(lsn, next.lsn());
        next = bound()) {
      if (!loaded.isEmpty()) {
        counts = counts.plus(ChangeKind.of(loaded.removeFirst()));
        continue;
      }
      ChangeCounts passed = remaining.filter() == null ? passUndecoded(lsn) : null;
      if (passed == null) {
        loadPage();
      } else {
        counts = counts.plus(passed.only(remaining.kinds()));
      }
    }
    return counts;
  }

  /**
   * Counts the next pages that lie wholly on this side of the LSN, or else that part of the next
   * one. Gives null for a page that is met again, as it is then cheaper to decode once.
   */
  private @Nullable ChangeCounts passUndecoded(long lsn) throws IOException {
    TableScan counted =
        forward
            ? remaining.within(remaining.from(), ChangePosition.endOf(lsn))
            : remaining.within(ChangePosition.startOf(lsn), remaining.to());
    Segment current = requireNonNull(segment);
    PageRun whole = current.wholePages(counted, nextPage(), direction);
    if (whole != null) {
      pages.clear(whole.firstPage(), whole.endPage());
      moveEdge(forward ? whole.last().next() : whole.first().previous());
      return whole.counts();
    }
    PageRun page = current.summary(table(), nextPage());
    if (page.first().equals(lastSkimmed)) {
      return null;
    }
    lastSkimmed = page.first();
    ByteBuffer bytes = readNextPage();
    if (bytes == null) {
      return ChangeCounts.NONE;
    }
    moveEdge(
        forward
            ? page.last().min(counted.to()).next()
            : page.first().max(counted.from()).previous());
    pages.and(current.pagesInRange(remaining));
    return new ChangeReader(bytes, counted.from().max(page.first()), counted.to().min(page.last()))
        .count();
  }

  /** Gives null if the page was damaged, and the cursor has started again. */
  private @Nullable ByteBuffer readNextPage() throws IOException {
    Segment current = requireNonNull(segment);
    int page = nextPage();
    try {
      return view.read(current, () -> current.read(table(), page));
    } catch (IOException damage) {
      restartAfter(damage);
      return null;
    }
  }

  private ChangePosition edge() {
    return forward ? remaining.from() : remaining.to();
  }

  private void moveEdge(ChangePosition edge) {
    if (!edge.equals(edge())) {
      remaining =
          forward
              ? remaining.within(edge, remaining.to())
              : remaining.within(remaining.from(), edge);
      readAtEdge = 0;
      repeatedAtEdge = 0;
    }
  }

  private int nextPage() {
    return forward ? pages.nextSetBit(0) : pages.length() - 1;
  }

  /** Moves on to a segment that has a page to read, and says whether there is one. */
  private boolean findPage() throws IOException {
    while (pages.isEmpty() && segmentsEntered < segments.size()) {
      Segment next =
          segments.get(forward ? segmentsEntered : segments.size() - 1 - segmentsEntered);
      segmentsEntered++;
      segment = next;
      try {
        pages = view.read(next, () -> next.pagesToRead(remaining));
      } catch (IOException damage) {
        restartAfter(damage);
      }
    }
    return !pages.isEmpty();
  }

  /** Reads the page that {@link #bound} has found. It may turn out to hold no wanted change. */
  void loadPage() throws IOException {
    ByteBuffer bytes = readNextPage();
    if (bytes == null) {
      return;
    }
    pages.clear(nextPage());
    List<Change> changes = new ChangeReader(bytes, remaining.from(), remaining.to()).toList();
    if (!forward) {
      Collections.reverse(changes);
    }
    int repeated = Math.min(repeatedAtEdge, countAt(edge(), changes));
    repeatedAtEdge -= repeated;
    List<Change> fresh = changes.subList(repeated, changes.size());
    if (!fresh.isEmpty()) {
      moveEdge(ChangePosition.of(fresh.get(fresh.size() - 1)));
      readAtEdge += countAt(edge(), fresh);
    }
    for (Change change : fresh) {
      if (remaining.accepts(change)) {
        loaded.addLast(change);
      }
    }
  }

  private static int countAt(ChangePosition place, List<Change> changes) {
    int count = 0;
    for (Change change : changes) {
      count += place.compareTo(change.lsn(), change.commandId()) == 0 ? 1 : 0;
    }
    return count;
  }

  /** Starts again at the edge, in a refilled store; or throws, if that has been tried. */
  private void restartAfter(IOException damage) throws IOException {
    if (!mayRepair || damage instanceof InterruptedIOException) {
      throw damage;
    }
    mayRepair = false;
    segments = view.repairedSegments(damage);
    segmentsEntered = 0;
    segment = null;
    pages = new BitSet();
    repeatedAtEdge = readAtEdge;
  }
}
