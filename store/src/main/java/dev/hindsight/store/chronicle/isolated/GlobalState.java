package dev.hindsight.store.chronicle.isolated;

import java.util.Objects;
import net.openhft.chronicle.bytes.BytesStore;
import net.openhft.chronicle.hash.VanillaGlobalMutableState;
import org.jspecify.annotations.Nullable;

/**
 * A view of the counters that follow a map's header. Chronicle would compile such a class at run
 * time, which a JRE cannot. The layout is ours, in 8-byte words of the machine's byte order:
 *
 * <pre>
 * | extra bulks | first free tier | extra tiers in use | segment headers offset | store size |
 * </pre>
 */
final class GlobalState implements VanillaGlobalMutableState {
  private static final int EXTRA_BULKS = 0;
  private static final int FIRST_FREE_TIER = 8;
  private static final int EXTRA_TIERS_IN_USE = 16;
  private static final int SEGMENT_HEADERS_OFFSET = 24;
  private static final int STORE_SIZE = 32;

  private @Nullable BytesStore<?, ?> store;
  private long offset;

  @Override
  @SuppressWarnings("rawtypes") // As the interface declares it.
  public void bytesStore(BytesStore store, long offset, long length) {
    this.store = store;
    this.offset = offset;
  }

  @Override
  public @Nullable BytesStore<?, ?> bytesStore() {
    return store;
  }

  @Override
  public long offset() {
    return offset;
  }

  @Override
  public long maxSize() {
    return STORE_SIZE + Long.BYTES;
  }

  @Override
  public int getAllocatedExtraTierBulks() {
    return (int) read(EXTRA_BULKS);
  }

  @Override
  public void setAllocatedExtraTierBulks(int bulks) {
    write(EXTRA_BULKS, bulks);
  }

  @Override
  public long getFirstFreeTierIndex() {
    return read(FIRST_FREE_TIER);
  }

  @Override
  public void setFirstFreeTierIndex(long index) {
    write(FIRST_FREE_TIER, index);
  }

  @Override
  public long getExtraTiersInUse() {
    return read(EXTRA_TIERS_IN_USE);
  }

  @Override
  public void setExtraTiersInUse(long tiers) {
    write(EXTRA_TIERS_IN_USE, tiers);
  }

  @Override
  public long getSegmentHeadersOffset() {
    return read(SEGMENT_HEADERS_OFFSET);
  }

  @Override
  public void setSegmentHeadersOffset(long headersOffset) {
    write(SEGMENT_HEADERS_OFFSET, headersOffset);
  }

  @Override
  public long getDataStoreSize() {
    return read(STORE_SIZE);
  }

  @Override
  public void setDataStoreSize(long size) {
    write(STORE_SIZE, size);
  }

  @Override
  public long addDataStoreSize(long addition) {
    long size = getDataStoreSize() + addition;
    setDataStoreSize(size);
    return size;
  }

  private long read(int word) {
    return Objects.requireNonNull(store).readLong(offset + word);
  }

  private void write(int word, long value) {
    Objects.requireNonNull(store).writeLong(offset + word, value);
  }
}
