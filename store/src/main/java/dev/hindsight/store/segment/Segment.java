package dev.hindsight.store.segment;

import static java.util.Objects.requireNonNull;

import dev.hindsight.store.Change;
import dev.hindsight.store.Direction;
import dev.hindsight.store.KeyHash;
import dev.hindsight.store.LogPosition;
import dev.hindsight.store.Scratch;
import dev.hindsight.store.TableScan;
import dev.hindsight.store.chronicle.BlockFile;
import dev.hindsight.store.codec.ChangeWriter;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A stretch of every change table, in one Chronicle Map. Its keys are:
 *
 * <pre>
 * table &lt;&lt; 32 | page   a page of about 8 KB of that table's changes
 * 1 &lt;&lt; 62 + bucket     a bucket of the key index, once sealed
 * 3 &lt;&lt; 61 + piece      a piece of a page that has a large value
 * </pre>
 *
 * <p>A segment counts after a restart only if its manifest exists, which sealing writes last. An
 * unsealed one is never recovered: the log refills it. One thread writes, any may read.
 */
public final class Segment {
  /** A page is closed once it has this many bytes. */
  public static final int PAGE_BYTES = 8 * 1024;

  private static final Logger LOG = LoggerFactory.getLogger(Segment.class);

  private static final int MAX_TABLES = 1024;
  private static final int MAX_POSTINGS = 1 << 20;

  private final Path path;
  private final BlockFile file;
  private final PageFile pageFile;
  private final long capacity;
  private final KeyIndex keys;
  private final Map<Integer, PageSummaries> tables;
  private final Map<Integer, ChangeWriter> openPages = new HashMap<>();
  private LogPosition end;

  private long used;
  private boolean sealed;
  private int users = 1;
  private boolean doomed;

  private Segment(Path path, BlockFile file, long capacity, Manifest manifest, KeyIndex keys) {
    this.path = path;
    this.file = file;
    this.pageFile = new PageFile(file, new Scratch(path.resolveSibling("")));
    this.capacity = capacity;
    this.keys = keys;
    this.tables = manifest.tables();
    this.end = manifest.end();
  }

  /** What a log block takes once it is split into pages and indexed. */
  public record Demand(long bytes, int tables) {
    public static Demand of(List<Change> changes, int encodedBytes) {
      Set<Integer> tables = new HashSet<>();
      long postings = 0;
      for (Change change : changes) {
        tables.add(change.layout().table());
        postings += 1 + KeyHash.otherIndexedFields(change).size();
      }
      // A change may repeat its LSN on its table's page.
      return new Demand(
          encodedBytes * 9L / 8
              + changes.size() * 8L
              + postings * KeyIndex.POSTING_BYTES
              + tables.size() * 256L,
          tables.size());
    }
  }

  public static Segment create(Path path, long preferredBytes, Demand first) throws IOException {
    long capacity = Math.max(preferredBytes, first.bytes() + first.bytes() / 8);
    KeyIndex keys = KeyIndex.growing(capacity);
    int entries =
        (int) (capacity / PAGE_BYTES) + keys.buckets() + Math.max(MAX_TABLES, first.tables());
    BlockFile file = BlockFile.create(path, capacity, entries);
    return new Segment(
        path,
        file,
        capacity,
        new Manifest(LogPosition.START, keys.buckets(), new HashMap<>()),
        keys);
  }

  public static Segment open(Path path) throws IOException {
    Manifest manifest = Manifest.read(Manifest.beside(path));
    Segment segment =
        new Segment(path, BlockFile.open(path), 0, manifest, KeyIndex.stored(manifest.buckets()));
    segment.sealed = true;
    return segment;
  }

  public synchronized boolean hasRoomFor(Demand demand) {
    return !sealed
        && used + demand.bytes() <= capacity
        && tables.size() + demand.tables() <= MAX_TABLES
        && keys.size() < MAX_POSTINGS;
  }

  public synchronized LogPosition end() {
    return end;
  }

  public synchronized void append(List<Change> changes, LogPosition newEnd) throws IOException {
    Set<Integer> touched = new HashSet<>();
    for (Change change : changes) {
      int table = change.layout().table();
      PageSummaries pages = tables.computeIfAbsent(table, id -> new PageSummaries());
      ChangeWriter page = openPages.get(table);
      if (page == null) {
        page = new ChangeWriter();
        openPages.put(table, page);
        pages.startPage(change);
      }
      used -= page.size();
      page.add(change);
      used += page.size();
      pages.addToLastPage(change);

      index(change, change.layout().key(), pages.count() - 1);
      for (List<Integer> fields : KeyHash.otherIndexedFields(change)) {
        index(change, fields, pages.count() - 1);
      }
      if (page.size() >= PAGE_BYTES) {
        storeOpenPage(table);
        openPages.remove(table);
      } else {
        touched.add(table);
      }
    }
    for (int table : touched) {
      storeOpenPage(table);
    }
    end = newEnd;
  }

  private void index(Change change, List<Integer> fields, int page) {
    if (!fields.isEmpty() && fields.get(0) < change.image().size()) {
      int table = change.layout().table();
      keys.add(table, KeyHash.of(change.image(), fields), page);
      if (!KeyHash.isAscii(change.image(), fields)) {
        keys.add(table, KeyHash.NOT_ASCII, page);
      }
      used += KeyIndex.POSTING_BYTES;
    }
  }

  private void storeOpenPage(int table) throws IOException {
    ChangeWriter page = openPages.get(table);
    if (page != null) {
      pageFile.write(table, summaries(table).count() - 1, page);
    }
  }

  public synchronized void seal() throws IOException {
    if (!sealed) {
      keys.moveTo(file);
      file.force();
      new Manifest(end, keys.buckets(), tables).write(Manifest.beside(path));
      openPages.clear();
      sealed = true;
    }
  }

  /** The pages of the scan's table that reach into its range. */
  public synchronized BitSet pagesInRange(TableScan scan) {
    PageSummaries pages = tables.get(scan.table());
    return pages == null ? new BitSet() : pages.inRange(scan);
  }

  /** The pages that may hold a change that the scan asks for, by their summaries and the index. */
  public synchronized BitSet pagesToRead(TableScan scan) throws IOException {
    BitSet found = pagesInRange(scan);
    List<KeyHash.Probe> probes = scan.probes();
    if (probes != null && !found.isEmpty()) {
      BitSet indexed = new BitSet();
      for (KeyHash.Probe probe : probes) {
        keys.find(file, scan.table(), probe.hash(), indexed);
      }
      if (probes.stream().anyMatch(KeyHash.Probe::loose)) {
        keys.find(file, scan.table(), KeyHash.NOT_ASCII, indexed);
      }
      found.and(indexed);
    }
    if (!found.isEmpty()) {
      summaries(scan.table()).keepWantedKinds(found, scan);
    }
    return found;
  }

  public synchronized PageRun summary(int table, int page) {
    return summaries(table).run(page, page + 1);
  }

  /** The pages from this one on that lie wholly in the scan's range; null if this one does not. */
  public synchronized @Nullable PageRun wholePages(TableScan scan, int page, Direction direction) {
    return summaries(scan.table()).wholeFrom(page, scan, direction);
  }

  private PageSummaries summaries(int table) {
    return requireNonNull(tables.get(table));
  }

  public ByteBuffer read(int table, int page) throws IOException {
    return pageFile.read(table, page);
  }

  static byte[] required(BlockFile file, long key) throws IOException {
    byte[] value = file.get(key);
    if (value == null) {
      throw new IOException("A store file is damaged: an entry is missing");
    }
    return value;
  }

  /** Keeps the file readable until the matching {@link #release}, whatever cleanup does. */
  public synchronized void retain() {
    users++;
  }

  public synchronized void release() {
    if (--users == 0) {
      file.close();
      if (doomed || !sealed) {
        delete(path);
      }
    }
  }

  /**
   * Gives up the store's own hold. The file loses its name at once, so that erased values do not
   * stay on disk for a query that is still reading; where an open file cannot, it goes after its
   * last reader.
   */
  public synchronized void discard() {
    doomed = true;
    delete(Manifest.beside(path));
    try {
      Files.deleteIfExists(path);
    } catch (IOException stillOpen) {
      LOG.debug("{} is deleted when it is closed", path, stillOpen);
    }
    release();
  }

  private static void delete(Path path) {
    try {
      Files.deleteIfExists(path);
    } catch (IOException e) {
      LOG.warn("Cannot delete {}", path, e);
    }
  }
}
