package dev.hindsight.store.chronicle.isolated;

import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import net.openhft.chronicle.core.OS;

/** The ways in which a file is mapped into memory. */
enum Mapping {
  /**
   * For a new file. Touching a sparse page on a full disk kills the JVM with SIGBUS, so every page
   * is first written through the channel, where a full disk is an exception.
   */
  ALLOCATED {
    @Override
    long map(FileChannel channel, long start, long size, int pageSize) throws IOException {
      // The first piece holds Chronicle's header, at most 16 KB. Zeros follow it.
      ByteBuffer piece = ByteBuffer.allocate((int) Math.min(size, PIECE_BYTES));
      while (piece.hasRemaining()) {
        if (channel.read(piece, start + piece.position()) < 0) {
          throw new EOFException("The file is shorter than its mapping");
        }
      }
      write(channel, piece.flip(), start);
      ByteBuffer zeros = ByteBuffer.allocate(PIECE_BYTES);
      for (long done = piece.capacity(); done < size; done += PIECE_BYTES) {
        write(channel, zeros.clear().limit((int) Math.min(size - done, PIECE_BYTES)), start + done);
      }
      return OS.map(channel, FileChannel.MapMode.READ_WRITE, start, size, pageSize);
    }
  },

  /** For reading. Chronicle's read lock is a word in the mapping, and must not reach the file. */
  PRIVATE {
    @Override
    long map(FileChannel channel, long start, long size, int pageSize) throws IOException {
      return OS.map(channel, FileChannel.MapMode.PRIVATE, start, size, pageSize);
    }
  };

  private static final int PIECE_BYTES = 64 * 1024;

  /** Returns the address of the mapping. */
  abstract long map(FileChannel channel, long start, long size, int pageSize) throws IOException;

  private static void write(FileChannel channel, ByteBuffer bytes, long at) throws IOException {
    while (bytes.hasRemaining()) {
      channel.write(bytes, at + bytes.position());
    }
  }
}
