package dev.hindsight.benchmarks;

import dev.hindsight.store.Change;
import dev.hindsight.store.Cursor;
import dev.hindsight.store.Image;
import dev.hindsight.store.Layout;
import dev.hindsight.store.Scratch;
import dev.hindsight.store.codec.ChangeReader;
import dev.hindsight.store.codec.ChangeWriter;
import dev.hindsight.store.codec.Compression;
import dev.hindsight.store.codec.Pieces;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** The cost of one change on its way into a log block and out again. */
@State(Scope.Thread)
@OperationsPerInvocation(Codec.CHANGES)
public class Codec {
  static final int CHANGES = 1000;

  private final List<Change> changes = new ArrayList<>();
  private byte[] encoded = {};
  private List<byte[]> stored = List.of();
  private final Scratch scratch = new Scratch(Path.of(System.getProperty("java.io.tmpdir")));

  @Setup
  public void fill() throws IOException {
    Layout layout = new Layout(16, 1, List.of(0));
    for (int id = 0; id < CHANGES; id++) {
      Object[] row = Ledger.row(id);
      Image before = Image.ofText(row);
      row[2] = id;
      changes.add(
          new Change(1 + id / 10, 1 + id % 10, 1 + id % 10, layout, before, Image.ofText(row)));
    }
    encoded = encode();
    stored = List.of(new Pieces(List.of(compress()), Integer.MAX_VALUE).next());
  }

  @Benchmark
  public byte[] encode() {
    ChangeWriter writer = new ChangeWriter();
    changes.forEach(writer::add);
    return writer.toArray();
  }

  @Benchmark
  public List<Change> decode() throws IOException {
    return new ChangeReader(ByteBuffer.wrap(encoded)).toList();
  }

  @Benchmark
  public ByteBuffer compress() throws IOException {
    return Compression.deflate(List.of(ByteBuffer.wrap(encoded)), scratch);
  }

  @Benchmark
  public ByteBuffer decompress() throws IOException {
    return Compression.inflate(Cursor.of(stored), ByteBuffer.allocate(encoded.length));
  }
}
