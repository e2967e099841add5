package dev.hindsight.store;

import dev.hindsight.store.codec.LogBlock;
import dev.hindsight.store.segment.Segment;
import dev.hindsight.store.segment.StoreFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The change tables of one database, on disk. Blocks of the log go in, in order; whatever is lost
 * or in doubt is dropped, and {@link #position} then tells where to refill from. Thread-safe.
 */
public final class ChangeStore implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ChangeStore.class);
  private static final Pattern SEGMENT_NAME =
      Pattern.compile("(\\d{19})-(-?\\d+)-\\p{XDigit}+\\.map");
  private static final long SMALLEST_SEGMENT = 1 << 20;
  private static final long LARGEST_SEGMENT = 64 << 20;

  private final StoreFolder folder;
  private final Deque<Segment> segments = new ArrayDeque<>();
  private LogPosition position = LogPosition.START;
  private long firstBlock = 1;
  private long nextSegmentBytes = SMALLEST_SEGMENT;
  private boolean damaged;

  private ChangeStore(StoreFolder folder) {
    this.folder = folder;
  }

  /** Opens a folder under {@code database} that no other process is using. */
  public static ChangeStore open(Path database) throws IOException {
    ChangeStore store = new ChangeStore(StoreFolder.claim(database));
    try {
      store.load();
    } catch (IOException | RuntimeException e) {
      store.close();
      throw e;
    }
    return store;
  }

  /** Deletes the database's store, except for folders that a running process holds. */
  public static void delete(Path database) throws IOException {
    StoreFolder.deleteUnheld(database);
  }

  /** A segment's name says which block it follows; the unbroken run from the first is kept. */
  private synchronized void load() throws IOException {
    List<String> kept = new ArrayList<>();
    for (Path file : folder.files()) {
      Matcher name = SEGMENT_NAME.matcher(file.getFileName().toString());
      if (name.matches() && Segment.isSealed(file) && (segments.isEmpty() || follows(name))) {
        try {
          segments.add(Segment.open(file));
          position = segments.getLast().end();
          kept.add(name.group());
        } catch (IOException e) {
          LOG.warn("Refilling {} from the log: {}", file, e.toString());
        }
      }
    }
    for (Path file : folder.files()) {
      if (kept.stream().noneMatch(file.getFileName().toString()::startsWith)) {
        Files.deleteIfExists(file);
      }
    }
    if (!kept.isEmpty()) {
      firstBlock = Long.parseLong(kept.get(0).substring(0, 19)) + 1;
    }
  }

  private boolean follows(Matcher name) {
    return name.group(1).equals(blockName(position))
        && name.group(2).equals(Long.toString(position.id()));
  }

  private static String blockName(LogPosition position) {
    return String.format(Locale.ROOT, "%019d", position.block());
  }

  public synchronized LogPosition position() {
    return position;
  }

  /** Whether the store holds every block from this one to its position, and can be trusted. */
  public synchronized boolean isWholeFrom(long block) {
    return !damaged && firstBlock <= block && position.block() >= block - 1;
  }

  /** False once somebody has deleted the folder; the store must then be opened again. */
  public boolean exists() {
    return folder.exists();
  }

  /** Empties the store, so that it goes on after the given place in the log. */
  public synchronized void restartAfter(LogPosition start) {
    while (!segments.isEmpty()) {
      segments.removeLast().discard();
    }
    position = start;
    firstBlock = start.block() + 1;
    damaged = false;
  }

  /** Stores the block if it is the next one, and says whether it was. */
  public synchronized boolean append(LogBlock block) throws IOException {
    if (damaged || !block.follows(position)) {
      return false;
    }
    List<Change> changes = block.changes().toList();
    Segment.Demand demand = Segment.Demand.of(changes, block.size());
    Segment open = segments.peekLast();
    if (open == null || !open.hasRoomFor(demand)) {
      if (open != null) {
        write(open::seal);
      }
      String name =
          blockName(position)
              + "-"
              + position.id()
              + "-"
              + Long.toHexString(System.nanoTime())
              + ".map";
      long bytes = nextSegmentBytes;
      // A disk that has no room for this size may have it for the smallest.
      nextSegmentBytes = SMALLEST_SEGMENT;
      open = Segment.create(folder.path().resolve(name), bytes, demand);
      segments.add(open);
      nextSegmentBytes = Math.min(LARGEST_SEGMENT, bytes * 4);
    }
    Segment target = open;
    write(() -> target.append(changes, block.end()));
    position = block.end();
    return true;
  }

  private interface Write {
    void run() throws IOException;
  }

  /** A write that breaks off leaves the segment half changed. */
  private void write(Write write) throws IOException {
    boolean whole = false;
    try {
      write.run();
      whole = true;
    } finally {
      if (!whole) {
        damaged = true;
      }
    }
  }

  /**
   * Deletes the files that hold only changes below the LSN. Sealing the open file once it holds
   * such changes lets a later call delete it too.
   */
  public synchronized void dropBelow(long lsn) throws IOException {
    while (!segments.isEmpty() && segments.getFirst().lastLsn() < lsn) {
      Segment expired = segments.removeFirst();
      firstBlock = expired.end().block() + 1;
      expired.discard();
      nextSegmentBytes = Math.max(SMALLEST_SEGMENT, nextSegmentBytes / 4);
    }
    Segment open = segments.peekLast();
    if (open != null && open.holdsChangesBelow(lsn)) {
      write(open::seal);
    }
  }

  /** What the store holds now, up to the given LSN; it stays readable until closed. */
  public synchronized StoreView view(long upTo) {
    segments.forEach(Segment::retain);
    return new StoreView(
        List.copyOf(segments),
        position,
        Math.min(upTo, position.lsn()),
        folder.path(),
        this::dropFrom);
  }

  /** Gives up a damaged segment and all after it, unless that has been done already. */
  private synchronized void dropFrom(Segment broken) {
    while (segments.contains(broken)) {
      segments.removeLast().discard();
      if (segments.isEmpty()) {
        damaged = true;
      } else {
        position = segments.getLast().end();
      }
    }
  }

  @Override
  public synchronized void close() throws IOException {
    while (!segments.isEmpty()) {
      segments.removeLast().release();
    }
    folder.close();
  }
}
