package dev.hindsight.store.chronicle;

import dev.hindsight.store.chronicle.isolated.BlockMap.Structure;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/**
 * The end of a block file, which vouches for the rest. Chronicle follows the offsets in its hash
 * table unchecked, so a damaged one crashes or hangs the JVM; and it reports an entry with a
 * damaged key as absent. The seal's checksum catches the first, its list of keys the second.
 *
 * <pre>
 * | Chronicle Map: structure, entries | unused | keys | footer |
 *
 * keys    8 bytes each, ascending
 * footer  structure length (8) | lock offset (8) | key count (4) | format (4) | magic (4) | CRC (4)
 * </pre>
 *
 * <p>Numbers are big-endian. The CRC-32C covers the structure without its lock, the keys and the
 * footer before it. A footer of zeros marks a file that is being written.
 *
 * <p>All access is by {@link RandomAccessFile}, which an interrupt does not close.
 */
final class Seal {
  private static final int FOOTER_BYTES = 32;
  private static final int FORMAT = 1;
  private static final int MAGIC = 0x48534246; // "HSBF"
  private static final int PIECE_BYTES = 64 * 1024;

  private Seal() {}

  /** Appends the room that the largest seal takes. */
  static void reserve(RandomAccessFile file, int maxKeys) throws IOException {
    byte[] zeros = new byte[PIECE_BYTES];
    file.seek(file.length());
    for (long left = size(maxKeys); left > 0; left -= zeros.length) {
      file.write(zeros, 0, (int) Math.min(left, zeros.length));
    }
  }

  static void write(RandomAccessFile file, Structure structure, long[] sortedKeys)
      throws IOException {
    ByteBuffer seal = ByteBuffer.allocate(size(sortedKeys.length));
    for (long key : sortedKeys) {
      seal.putLong(key);
    }
    seal.putLong(structure.length()).putLong(structure.lockOffset());
    seal.putInt(sortedKeys.length).putInt(FORMAT).putInt(MAGIC);
    seal.putInt(checksum(file, structure, seal.array()));
    writeAtEnd(file, seal.array());
  }

  static void erase(RandomAccessFile file) throws IOException {
    writeAtEnd(file, new byte[FOOTER_BYTES]);
  }

  /** Returns the file's keys in ascending order, if its seal and its structure are intact. */
  static long[] verify(RandomAccessFile file) throws IOException {
    ByteBuffer footer = ByteBuffer.wrap(readAtEnd(file, FOOTER_BYTES));
    Structure structure = new Structure(footer.getLong(), footer.getLong());
    int keyCount = footer.getInt();
    int format = footer.getInt();
    if (footer.getInt() != MAGIC) {
      throw new IOException("it is unfinished, cut short or not a block file");
    }
    if (format != FORMAT) {
      throw new IOException("it has format " + format + ", and this version reads " + FORMAT);
    }
    if (keyCount < 0
        || keyCount > BlockFile.MAX_ENTRIES
        || structure.lockOffset() < 0
        || structure.length() < Long.BYTES
        || structure.lockOffset() > structure.length() - Long.BYTES
        || structure.length() > file.length()) {
      throw new IOException("its footer is damaged");
    }
    byte[] seal = readAtEnd(file, size(keyCount));
    if (footer.getInt() != checksum(file, structure, seal)) {
      throw new IOException("its index is damaged");
    }
    long[] keys = new long[keyCount];
    ByteBuffer.wrap(seal).asLongBuffer().get(keys);
    return keys;
  }

  private static int size(int keyCount) {
    return keyCount * Long.BYTES + FOOTER_BYTES;
  }

  private static int checksum(RandomAccessFile file, Structure structure, byte[] seal)
      throws IOException {
    CRC32C crc = new CRC32C();
    update(crc, file, 0, structure.lockOffset());
    update(crc, file, structure.lockOffset() + Long.BYTES, structure.length());
    crc.update(seal, 0, seal.length - Integer.BYTES);
    return (int) crc.getValue();
  }

  private static void update(CRC32C crc, RandomAccessFile file, long from, long to)
      throws IOException {
    byte[] piece = new byte[PIECE_BYTES];
    file.seek(from);
    for (long left = to - from; left > 0; left -= piece.length) {
      int length = (int) Math.min(left, piece.length);
      file.readFully(piece, 0, length);
      crc.update(piece, 0, length);
    }
  }

  private static byte[] readAtEnd(RandomAccessFile file, int length) throws IOException {
    if (file.length() < length) {
      throw new IOException("it is too short");
    }
    byte[] bytes = new byte[length];
    file.seek(file.length() - length);
    file.readFully(bytes);
    return bytes;
  }

  private static void writeAtEnd(RandomAccessFile file, byte[] bytes) throws IOException {
    file.seek(file.length() - bytes.length);
    file.write(bytes);
  }
}
