package dev.hindsight.store.chronicle;

import static dev.hindsight.store.chronicle.BlockFileTest.block;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Random;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The timeout is shorter than the minute that Chronicle waits for a stale lock or header. */
@Timeout(value = 50, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class BlockFileDamageTest {
  private static final int ENTRIES = 8;
  private static final int FOOTER_BYTES = 32;

  private Path path;
  private byte[] intact;

  @BeforeEach
  void writeIntactFile(@TempDir Path folder) throws IOException {
    path = folder.resolve("blocks");
    try (BlockFile file = BlockFile.create(path, 4000, ENTRIES)) {
      for (int key = 0; key < ENTRIES; key++) {
        file.put(key, value(key));
      }
      file.force();
    }
    intact = Files.readAllBytes(path);
  }

  private static byte[] value(int key) {
    return block(key, 20 + 60 * key);
  }

  private int structureLength() {
    return (int) ByteBuffer.wrap(intact).getLong(intact.length - FOOTER_BYTES);
  }

  /** Fails the test if the file gives any wrong answer, a missing value included. */
  private boolean isRefused(byte[] content, String damage) throws IOException {
    Files.write(path, content);
    try (BlockFile file = BlockFile.open(path)) {
      for (int key = 0; key < ENTRIES; key++) {
        assertThat(file.get(key)).as(damage).isEqualTo(value(key));
      }
      assertThat(file.get(ENTRIES)).as(damage).isNull();
      return false;
    } catch (IOException e) {
      assertThat(e).hasMessageContaining(path.toString());
      return true;
    }
  }

  @Test
  void aMissingFileIsNotCreated() throws IOException {
    Files.delete(path);

    assertThatIOException().isThrownBy(() -> BlockFile.open(path));
    assertThat(path).doesNotExist();
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 5, 4096, 100_000})
  void foreignAndShortenedFilesAreRefused(int length) throws IOException {
    assertThat(isRefused(new byte[length], "zeros")).isTrue();
    assertThat(isRefused(block(length, length), "noise")).isTrue();
    assertThat(isRefused(Arrays.copyOf(intact, length), "shortened")).isTrue();
  }

  @Test
  void aFileWithAPutAfterItsLastForceIsRefused() throws IOException {
    Files.delete(path);
    try (BlockFile file = BlockFile.create(path, 100, 1)) {
      file.put(0, block(0, 10));
      file.force();
      file.put(0, block(1, 10));
    }

    assertThatIOException()
        .isThrownBy(() -> BlockFile.open(path))
        .withMessageContaining("unfinished");
  }

  @Test
  void aLockLeftByAKilledProcessIsIgnored() throws IOException {
    int lock = (int) ByteBuffer.wrap(intact).getLong(intact.length - FOOTER_BYTES + Long.BYTES);
    Arrays.fill(intact, lock, lock + Long.BYTES, (byte) -1);

    assertThat(isRefused(intact, "lock")).isFalse();
  }

  @Test
  void everyByteOfAnEntryAndOfTheSealIsChecked() throws IOException {
    int entryBytes = Long.BYTES + 1 + value(0).length + Integer.BYTES;
    for (int at = structureLength(); at < structureLength() + entryBytes; at++) {
      assertThat(isRefused(flipped(at), "entry")).as("byte %d", at).isTrue();
    }
    for (int at = intact.length - FOOTER_BYTES - ENTRIES * Long.BYTES; at < intact.length; at++) {
      assertThat(isRefused(flipped(at), "seal")).as("byte %d", at).isTrue();
    }
  }

  private byte[] flipped(int at) {
    byte[] content = intact.clone();
    content[at] ^= (byte) 0xFF;
    return content;
  }

  @Test
  void aHugeLengthAllocatesNothing() throws IOException {
    byte[] twoGigabytes = {-1, -1, -1, -1, 7};
    System.arraycopy(twoGigabytes, 0, intact, structureLength() + Long.BYTES, twoGigabytes.length);
    Files.write(path, intact);

    try (BlockFile file = BlockFile.open(path)) {
      assertThatIOException()
          .isThrownBy(() -> file.get(0))
          .withMessageContaining("length is damaged");
      assertThat(file.get(1)).isEqualTo(value(1));
    }
  }

  @Test
  void tornWritesNeverGiveAWrongAnswer() throws IOException {
    int refused = 0;
    for (int seed = 0; seed < 300; seed++) {
      Random random = new Random(seed);
      byte[] tear = block(seed, 1 + random.nextInt(512));
      if (random.nextBoolean()) {
        Arrays.fill(tear, (byte) -random.nextInt(2));
      }
      byte[] content = intact.clone();
      System.arraycopy(tear, 0, content, random.nextInt(structureLength() + 3000), tear.length);
      refused += isRefused(content, "seed " + seed) ? 1 : 0;
    }
    assertThat(refused).isGreaterThan(150);
  }
}
