package dev.hindsight.store.codec;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hindsight.store.Change;
import dev.hindsight.store.Cursor;
import dev.hindsight.store.Image;
import dev.hindsight.store.Layout;
import dev.hindsight.store.Scratch;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ChangeCodecTest {
  @TempDir Path folder;

  private static final Layout LAYOUT = new Layout(16, 2, List.of(0));
  private static final List<Change> CHANGES =
      List.of(
          new Change(300, 1, 1, LAYOUT, null, Image.ofText("1", "")),
          new Change(300, 2, 1, LAYOUT, Image.ofText("1", ""), Image.ofText("1", null)),
          new Change(301, 1, 1, LAYOUT, Image.ofText("1", null), null));

  private static byte[] changes() {
    ChangeWriter writer = new ChangeWriter();
    CHANGES.forEach(writer::add);
    return writer.toArray();
  }

  /** The example in docs/format.md. */
  @Test
  void changesAreWrittenAsDocumented() {
    assertThat(HexFormat.ofDelimiter(" ").formatHex(changes()))
        .isEqualTo(
            "01 ac 02 02 10 02 01 00"
                + " 03 01 00 02 02 03 31 02"
                + " 03 01 01 03 02 03 31 02 01 00"
                + " 01 01"
                + " 03 01 00 01 02 03 31 00");
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 100, 3 << 20})
  void changesComeBackFromTheirPiecesWhateverTheirSize(int bytes) throws IOException {
    byte[] value = new byte[bytes];
    new Random(bytes).nextBytes(value);
    Image row = new Image(new byte[][] {{1}, value});
    List<Change> changes =
        List.of(
            new Change(7, 1, 1, LAYOUT, null, row),
            new Change(8, 1, 1, LAYOUT, row, new Image(new byte[][] {value, value})));
    ChangeWriter writer = new ChangeWriter();
    changes.forEach(writer::add);

    List<byte[]> pieces = new ArrayList<>();
    new Pieces(List.of(Compression.deflate(writer.slices(), new Scratch(folder))), 64)
        .forEachRemaining(pieces::add);
    ByteBuffer expanded =
        Compression.inflate(Cursor.of(pieces), ByteBuffer.allocateDirect(writer.size()));

    assertThat(pieces).allMatch(piece -> piece.length <= 64);
    assertThat(expanded).isEqualTo(ByteBuffer.wrap(writer.toArray()));
    List<Change> read = new ChangeReader(expanded).toList();
    assertThat(read).isEqualTo(changes).hasSameHashCodeAs(changes);
    assertThat(read.get(1).after().offHeap(0))
        .isEqualTo(bytes > 100 ? ByteBuffer.wrap(value) : null);
    assertThat(read.get(1).after().get(1)).isEqualTo(value);
    assertThatThrownBy(
            () -> Compression.inflate(Cursor.of(pieces), ByteBuffer.allocate(writer.size() + 1)))
        .isInstanceOf(IOException.class);
    assertThatThrownBy(
            () -> Compression.inflate(Cursor.of(pieces), ByteBuffer.allocate(writer.size() - 1)))
        .isInstanceOf(IOException.class);
  }
}
