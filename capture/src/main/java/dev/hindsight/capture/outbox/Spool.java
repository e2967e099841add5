package dev.hindsight.capture.outbox;

import dev.hindsight.store.Cursor;
import dev.hindsight.store.Scratch;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.Closeable;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Records that are written once and read once, in memory while they are few and else on disk. */
public final class Spool implements Closeable {
  private final Path folder;
  private final int memoryBytes;
  private final List<byte[]> records = new ArrayList<>();
  private long bytes;
  private @Nullable FileChannel file;
  private @Nullable DataOutputStream out;
  private long spilled;

  public Spool(Path folder, int memoryBytes) {
    this.folder = folder;
    this.memoryBytes = memoryBytes;
  }

  public void add(byte[] record) throws IOException {
    if (out == null && bytes < memoryBytes) {
      records.add(record);
      bytes += record.length + 32L;
      return;
    }
    if (out == null) {
      file = new Scratch(folder).open();
      out =
          new DataOutputStream(new BufferedOutputStream(Channels.newOutputStream(file), 32 * 1024));
    }
    out.writeInt(record.length);
    out.write(record);
    spilled++;
  }

  public Cursor<byte[]> read() throws IOException {
    if (out == null || file == null) {
      return Cursor.of(records);
    }
    out.flush();
    DataInputStream in =
        new DataInputStream(
            new BufferedInputStream(Channels.newInputStream(file.position(0)), 32 * 1024));
    return Cursor.of(records).concat(() -> spilled-- > 0 ? in.readNBytes(in.readInt()) : null);
  }

  @Override
  public void close() throws IOException {
    records.clear();
    if (file != null) {
      file.close();
    }
  }
}
