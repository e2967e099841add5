package dev.hindsight.store.codec;

import java.nio.ByteBuffer;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;

/** Cuts a run of buffers into arrays of one size, but for the last. There is at least one. */
public final class Pieces implements Iterator<byte[]> {
  private final Iterator<ByteBuffer> slices;
  private final int size;
  private ByteBuffer slice = ByteBuffer.allocate(0);
  private long remaining;
  private boolean started;

  /** Leaves the buffers' positions as they are. */
  public Pieces(List<ByteBuffer> slices, int size) {
    this.slices = slices.iterator();
    this.size = size;
    this.remaining = length(slices);
  }

  public static long length(List<ByteBuffer> slices) {
    long length = 0;
    for (ByteBuffer slice : slices) {
      length += slice.remaining();
    }
    return length;
  }

  /** How many bytes the further pieces have. */
  public long remaining() {
    return remaining;
  }

  @Override
  public boolean hasNext() {
    return remaining > 0 || !started;
  }

  @Override
  public byte[] next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    started = true;
    byte[] piece = new byte[(int) Math.min(size, remaining)];
    for (int filled = 0; filled < piece.length; ) {
      slice = slice.hasRemaining() ? slice : slices.next().duplicate();
      int count = Math.min(slice.remaining(), piece.length - filled);
      slice.get(piece, filled, count);
      filled += count;
    }
    remaining -= piece.length;
    return piece;
  }
}
