package dev.hindsight.store.chronicle.isolated;

import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import net.openhft.chronicle.core.threads.CleaningThreadLocal;
import net.openhft.chronicle.hash.Data;
import net.openhft.chronicle.hash.impl.BigSegmentHeader;
import net.openhft.chronicle.map.ChronicleMapBuilder;
import net.openhft.chronicle.map.ExternalMapQueryContext;
import net.openhft.chronicle.map.MapEntry;
import net.openhft.chronicle.map.VanillaChronicleMap;
import org.jspecify.annotations.Nullable;

/** One segment of one tier, so that a value may be as large as the file, which never grows. */
public final class ChronicleBlockMap implements BlockMap {
  private static final int CHUNK_BYTES = 256;

  /** Covers an entry's key, length, checksum and alignment. */
  private static final int ENTRY_OVERHEAD_BYTES = 32;

  /** The size up to which a value may grow by being overwritten. */
  private static final int GROWING_CHUNKS = (8192 + ENTRY_OVERHEAD_BYTES) / CHUNK_BYTES + 1;

  private final VanillaChronicleMap<Long, byte[], ?> map;

  private ChronicleBlockMap(ChronicleMapBuilder<Long, byte[]> builder, File name, Request request)
      throws IOException {
    // Chronicle keeps the header parser of every thread that ever opened a map, until asked.
    CleaningThreadLocal.cleanupNonCleaningThreads();
    Request.CURRENT.set(request);
    try {
      map = (VanillaChronicleMap<Long, byte[], ?>) builder.createPersistedTo(name);
    } finally {
      Request.CURRENT.remove();
    }
  }

  /** The way into the private loader, found by name. */
  public static final class Maps implements Factory {
    @Override
    public BlockMap create(File name, RandomAccessFile file, long capacityBytes, int maxEntries)
        throws IOException {
      var builder =
          builder()
              .entries(maxEntries)
              .actualSegments(1)
              .entriesPerSegment(maxEntries)
              .actualChunkSize(CHUNK_BYTES)
              .actualChunksPerSegmentTier(chunksFor(capacityBytes, maxEntries))
              .averageValueSize(CHUNK_BYTES)
              .allowSegmentTiering(false)
              .checksumEntries(false);
      return new ChronicleBlockMap(builder, name, new Request(file, Mapping.ALLOCATED));
    }

    @Override
    public BlockMap open(File name, RandomAccessFile file) throws IOException {
      var opened = new ChronicleBlockMap(builder(), name, new Request(file, Mapping.PRIVATE));
      // A process killed while it held the lock leaves it taken. This changes only our own copy.
      BigSegmentHeader.INSTANCE.resetLock(opened.map.segmentHeaderAddress(0));
      return opened;
    }

    private static ChronicleMapBuilder<Long, byte[]> builder() {
      return ChronicleMapBuilder.of(Long.class, byte[].class)
          .putReturnsNull(true)
          .skipCloseOnExitHook(true);
    }

    /**
     * An entry takes whole, adjacent chunks. One that outgrows its place moves and leaves a hole,
     * which only a smaller entry can use. The headroom lets one value leave a hole of every size,
     * and adds a share for many values that grow in turn.
     */
    private static long chunksFor(long capacityBytes, int maxEntries) {
      long filled =
          (capacityBytes + (long) maxEntries * ENTRY_OVERHEAD_BYTES) / CHUNK_BYTES + maxEntries;
      long holesOfOne = GROWING_CHUNKS * (GROWING_CHUNKS + 1) / 2;
      long holesOfMany = Math.min(filled, (long) maxEntries * GROWING_CHUNKS) / 4;
      return filled + holesOfOne + holesOfMany;
    }
  }

  @Override
  public Structure structure() {
    long tier = map.segmentBaseAddr(0) - map.bsAddress();
    long entrySpace = map.chunkSize * map.actualChunksPerSegmentTier;
    return new Structure(
        tier + map.tierSize - entrySpace, map.segmentHeaderAddress(0) - map.bsAddress());
  }

  @Override
  public boolean contains(long key) {
    return map.containsKey(key);
  }

  @Override
  public void put(long key, byte[] value) {
    map.put(key, value);
  }

  @Override
  public byte @Nullable [] get(long key) throws IOException {
    try (ExternalMapQueryContext<Long, byte[], ?> context = map.queryContext(key)) {
      MapEntry<Long, byte[]> entry = context.entry();
      if (entry == null) {
        return null;
      }
      // Map.get would allocate and copy whatever a damaged length says.
      Data<byte[]> value = entry.value();
      if (value.size() < 0 || value.size() > map.tierSize - value.offset()) {
        throw new IOException("its length is damaged");
      }
      return value.getUsing(null);
    }
  }

  @Override
  public void close() {
    map.close();
  }
}
