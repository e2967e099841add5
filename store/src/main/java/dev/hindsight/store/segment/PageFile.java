package dev.hindsight.store.segment;

import dev.hindsight.store.Scratch;
import dev.hindsight.store.chronicle.BlockFile;
import dev.hindsight.store.codec.ChangeWriter;
import dev.hindsight.store.codec.Decoder;
import dev.hindsight.store.codec.Encoder;
import dev.hindsight.store.codec.Pieces;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * The pages in a segment's file. One with a large value is kept in pieces, and its own entry holds
 * a zero, the number of its first piece and its length. The segment guards writing.
 */
final class PageFile {
  private static final int PIECE_BYTES = 1 << 20;
  private static final long FIRST_PIECE_KEY = 3L << 61;

  /** No change record begins with this tag. */
  private static final int IN_PIECES = 0;

  private final BlockFile file;
  private final Scratch scratch;
  private long pieces;

  PageFile(BlockFile file, Scratch scratch) {
    this.file = file;
    this.scratch = scratch;
  }

  void write(int table, int page, ChangeWriter changes) throws IOException {
    if (changes.size() <= PIECE_BYTES) {
      file.put(key(table, page), changes.toArray());
      return;
    }
    byte[] entry = new Encoder().number(IN_PIECES).number(pieces).number(changes.size()).toArray();
    for (Pieces cut = new Pieces(changes.slices(), PIECE_BYTES); cut.hasNext(); ) {
      file.put(FIRST_PIECE_KEY + pieces++, cut.next());
    }
    file.put(key(table, page), entry);
  }

  ByteBuffer read(int table, int page) throws IOException {
    byte[] entry = Segment.required(file, key(table, page));
    Decoder in = new Decoder(entry);
    if (in.number() != IN_PIECES) {
      return ByteBuffer.wrap(entry);
    }
    long piece = in.number();
    ByteBuffer whole = scratch.allocate(in.count());
    while (whole.hasRemaining()) {
      whole.put(Segment.required(file, FIRST_PIECE_KEY + piece++));
    }
    return whole.flip();
  }

  private static long key(int table, int page) {
    return (long) table << 32 | page;
  }
}
