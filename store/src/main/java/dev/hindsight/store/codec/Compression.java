package dev.hindsight.store.codec;

import dev.hindsight.store.Cursor;
import dev.hindsight.store.Scratch;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Iterator;
import java.util.List;
import java.util.zip.DataFormatException;
import java.util.zip.Deflater;
import java.util.zip.Inflater;

/** Raw DEFLATE, of more bytes than the heap may hold. */
public final class Compression {
  private Compression() {}

  /** Compresses the slices as one run of bytes. */
  public static ByteBuffer deflate(List<ByteBuffer> slices, Scratch scratch) throws IOException {
    long total = Pieces.length(slices);
    ByteBuffer stored = scratch.allocate(Math.toIntExact(total + total / 8 + 64));
    Iterator<ByteBuffer> input = slices.iterator();
    Deflater deflater = new Deflater(Deflater.BEST_SPEED, true);
    try {
      while (!deflater.finished()) {
        if (deflater.needsInput() && input.hasNext()) {
          deflater.setInput(input.next());
        }
        if (!input.hasNext()) {
          deflater.finish();
        }
        deflater.deflate(stored);
      }
    } finally {
      deflater.end();
    }
    return stored.flip();
  }

  /** Reads all the pieces, which must expand to fill the buffer exactly, and returns that. */
  public static ByteBuffer inflate(Cursor<byte[]> pieces, ByteBuffer whole) throws IOException {
    Inflater inflater = new Inflater(true);
    try {
      for (byte[] piece = pieces.next(); piece != null; piece = pieces.next()) {
        inflater.setInput(piece);
        inflater.inflate(whole);
      }
      if (whole.hasRemaining() || !inflater.finished()) {
        throw new IOException("its length is not the recorded one");
      }
      return whole.flip();
    } catch (DataFormatException e) {
      throw new IOException("it cannot be expanded", e);
    } finally {
      inflater.end();
    }
  }
}
