package dev.hindsight.store.codec;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hindsight.store.Change;
import dev.hindsight.store.Image;
import dev.hindsight.store.Layout;
import dev.hindsight.store.LogPosition;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.zip.CRC32C;
import org.junit.jupiter.api.Test;

class LogBlockTest {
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

  private static byte[] stored() throws IOException {
    return new LogBlock(new LogPosition(7, -8, 301), 9, changes()).encode();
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

  @Test
  void comesBackAsItWasStored() throws IOException {
    LogBlock block = LogBlock.decode(stored());

    assertThat(block.changes().toList()).isEqualTo(CHANGES);
    assertThat(block.end()).isEqualTo(new LogPosition(7, -8, 301));
    assertThat(block.follows(new LogPosition(6, 9, 0))).isTrue();
    assertThat(block.follows(new LogPosition(6, 10, 0))).isFalse();
  }

  @Test
  void noFlippedBitAndNoMissingEndIsTakenForData() throws IOException {
    byte[] whole = stored();
    for (int bit = 0; bit < whole.length * 8; bit++) {
      byte[] flipped = whole.clone();
      flipped[bit / 8] ^= (byte) (1 << bit % 8);
      byte[] cut = Arrays.copyOf(whole, bit / 8);

      assertThatThrownBy(() -> LogBlock.decode(flipped)).isInstanceOf(IOException.class);
      assertThatThrownBy(() -> LogBlock.decode(cut)).isInstanceOf(IOException.class);
    }
  }

  @Test
  void aNewerFormatIsRefusedByName() throws IOException {
    byte[] newer = stored();
    newer[0] = 99;
    CRC32C crc = new CRC32C();
    crc.update(newer, 0, newer.length - 4);
    ByteBuffer.wrap(newer).putInt(newer.length - 4, (int) crc.getValue());

    assertThatThrownBy(() -> LogBlock.decode(newer))
        .hasMessageContainingAll("format 99", "Upgrade");
  }
}
