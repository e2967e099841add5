package dev.hindsight.store.segment;

import dev.hindsight.store.chronicle.BlockFile;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.BitSet;

/**
 * Finds the pages of a segment that may hold a key. It lives on the heap while the segment grows
 * and moves into the segment's file, bucket by bucket, when that is sealed. The segment guards it.
 */
final class KeyIndex {
  /** What one posting takes in the file, with a share of its bucket's overhead. */
  static final int POSTING_BYTES = 10;

  private static final int POSTINGS_PER_BUCKET = 64;
  private static final long FIRST_BUCKET_KEY = 1L << 62;

  private final int buckets;
  private long[] postings = new long[0];
  private int[] previous = new int[0];
  private int[] newest;
  private int size;
  private boolean onHeap;

  private KeyIndex(int buckets, boolean onHeap) {
    this.buckets = buckets;
    this.onHeap = onHeap;
    this.newest = new int[onHeap ? buckets : 0];
  }

  static KeyIndex growing(long capacityBytes) {
    return new KeyIndex((int) Math.min(1 << 15, capacityBytes / 40 / POSTINGS_PER_BUCKET), true);
  }

  static KeyIndex stored(int buckets) {
    return new KeyIndex(buckets, false);
  }

  int buckets() {
    return buckets;
  }

  int size() {
    return size;
  }

  void add(int table, int keyHash, int page) {
    int hash = mix(table, keyHash);
    long posting = (long) hash << 32 | page;
    int bucket = Math.floorMod(hash, buckets);
    if (newest[bucket] > 0 && postings[newest[bucket]] == posting) {
      return;
    }
    if (++size >= postings.length) {
      postings = Arrays.copyOf(postings, size + size / 2 + 256);
      previous = Arrays.copyOf(previous, postings.length);
    }
    postings[size] = posting;
    previous[size] = newest[bucket];
    newest[bucket] = size;
  }

  void find(BlockFile file, int table, int keyHash, BitSet pages) throws IOException {
    int hash = mix(table, keyHash);
    int bucket = Math.floorMod(hash, buckets);
    ByteBuffer entries =
        ByteBuffer.wrap(
            onHeap ? encode(bucket) : Segment.required(file, FIRST_BUCKET_KEY + bucket));
    for (entries.get(); entries.hasRemaining(); ) {
      long posting = entries.getLong();
      if ((int) (posting >> 32) == hash) {
        pages.set((int) posting);
      }
    }
  }

  /** Empty buckets are stored too, so that a missing one always means damage. */
  void moveTo(BlockFile file) throws IOException {
    for (int bucket = 0; bucket < buckets; bucket++) {
      file.put(FIRST_BUCKET_KEY + bucket, encode(bucket));
    }
    onHeap = false;
    postings = new long[0];
    previous = new int[0];
    newest = new int[0];
  }

  private byte[] encode(int bucket) {
    int count = 0;
    for (int at = newest[bucket]; at > 0; at = previous[at]) {
      count++;
    }
    ByteBuffer entries = ByteBuffer.allocate(1 + count * Long.BYTES).put((byte) 0);
    for (int at = newest[bucket]; at > 0; at = previous[at]) {
      entries.putLong(postings[at]);
    }
    return entries.array();
  }

  private static int mix(int table, int keyHash) {
    return keyHash + table * 0x9E3779B9;
  }
}
