package dev.hindsight.benchmarks;

import dev.hindsight.store.Change;
import dev.hindsight.store.Image;
import dev.hindsight.store.Layout;
import dev.hindsight.store.LogPosition;
import dev.hindsight.store.codec.ChangeReader;
import dev.hindsight.store.codec.ChangeWriter;
import dev.hindsight.store.codec.LogBlock;
import java.io.IOException;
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
  private byte[] stored = {};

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
    stored = compress();
  }

  @Benchmark
  public byte[] encode() {
    ChangeWriter writer = new ChangeWriter();
    changes.forEach(writer::add);
    return writer.toArray();
  }

  @Benchmark
  public List<Change> decode() throws IOException {
    return new ChangeReader(encoded).toList();
  }

  @Benchmark
  public byte[] compress() throws IOException {
    return new LogBlock(new LogPosition(1, 1, 1), 0, encoded).encode();
  }

  @Benchmark
  public LogBlock decompress() throws IOException {
    return LogBlock.decode(stored);
  }
}
