package dev.hindsight.store.chronicle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Timeout(value = 50, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class BlockFileTest {
  private Path path;

  @BeforeEach
  void choosePath(@TempDir Path folder) {
    path = folder.resolve("blocks");
  }

  static byte[] block(long seed, int length) {
    byte[] bytes = new byte[length];
    new Random(seed).nextBytes(bytes);
    return bytes;
  }

  @Test
  void valuesSurviveReopening() throws IOException {
    long[] keys = {Long.MAX_VALUE, 0, -1, Long.MIN_VALUE};
    try (BlockFile file = BlockFile.create(path, 20_000, 10)) {
      for (int i = 0; i < keys.length; i++) {
        file.put(keys[i], block(i, i * 3000));
      }
      assertThat(file.get(7)).isNull();
      file.force();
    }
    try (BlockFile file = BlockFile.open(path)) {
      for (int i = 0; i < keys.length; i++) {
        assertThat(file.get(keys[i])).isEqualTo(block(i, i * 3000));
      }
      assertThat(file.get(7)).isNull();
      assertThatIOException()
          .isThrownBy(() -> file.put(7, block(7, 1)))
          .withMessageContaining("reading only");
    }
  }

  @ParameterizedTest
  @CsvSource({"1, 0", "50000, 20", "5000, 241", "5000, 257", "2000, 8192", "1, 125829120"})
  void holdsItsWholeCapacity(int entries, int length) throws IOException {
    try (BlockFile file = BlockFile.create(path, (long) entries * length, entries)) {
      for (int key = 0; key < entries; key++) {
        file.put(key, block(key, length));
      }
      for (int key = 0; key < entries; key++) {
        assertThat(Arrays.equals(file.get(key), block(key, length))).as("key %d", key).isTrue();
      }
    }
  }

  @ParameterizedTest
  @CsvSource({"1, 400", "4, 400", "40, 400", "400, 400", "400, 4000", "400, 8192"})
  void hasRoomForValuesThatGrowInTurn(int growingAtOnce, int largestStep) throws IOException {
    int entries = 400;
    int[] lengths = new int[entries];
    Random random = new Random(growingAtOnce);
    List<Integer> growing = new ArrayList<>();
    try (BlockFile file = BlockFile.create(path, entries * 8192L, entries)) {
      for (int next = 0; next < entries || !growing.isEmpty(); ) {
        while (next < entries && growing.size() < growingAtOnce) {
          growing.add(next++);
        }
        Integer key = growing.get(random.nextInt(growing.size()));
        lengths[key] = Math.min(8192, lengths[key] + 1 + random.nextInt(largestStep));
        file.put(key, block(key, lengths[key]));
        if (lengths[key] == 8192) {
          growing.remove(key);
        }
      }
      for (int key = 0; key < entries; key++) {
        assertThat(file.get(key)).isEqualTo(block(key, 8192));
      }
    }
  }

  @Test
  void aFullFileKeepsItsValues() throws IOException {
    try (BlockFile file = BlockFile.create(path, 1000, 3)) {
      file.put(1, block(1, 500));
      assertThatIOException()
          .isThrownBy(() -> file.put(2, new byte[1 << 20]))
          .withMessageContaining("full");
      file.put(2, block(2, 100_000));
      assertThatIOException()
          .isThrownBy(() -> file.put(3, new byte[100_000]))
          .withMessageContaining("full");
      file.put(3, block(3, 10));
      assertThatIOException()
          .isThrownBy(() -> file.put(4, new byte[1]))
          .withMessageContaining("full");
      assertThatIOException()
          .isThrownBy(() -> file.put(1, new byte[100_000]))
          .withMessageContaining("full");
      assertThatIOException()
          .isThrownBy(() -> file.put(3, new byte[400]))
          .withMessageContaining("full");
      file.force();
    }
    try (BlockFile file = BlockFile.open(path)) {
      assertThat(file.get(1)).isEqualTo(block(1, 500));
      assertThat(file.get(2)).isEqualTo(block(2, 100_000));
      assertThat(file.get(3)).isEqualTo(block(3, 10));
      assertThat(file.get(4)).isNull();
    }
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void isPrivateAndHasNoHoles() throws Exception {
    BlockFile.create(path, 8 << 20, 100_000).close();

    assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(path)))
        .isEqualTo("rw-------");
    Process stat = new ProcessBuilder("stat", "--format=%b", path.toString()).start();
    long blocks = Long.parseLong(stat.inputReader().readLine());
    assertThat(blocks * 512).isGreaterThanOrEqualTo(Files.size(path));
  }

  @Test
  void refusesToReplaceAFileOrToMakeAnImpossibleOne() throws IOException {
    assertThatIllegalArgumentException().isThrownBy(() -> BlockFile.create(path, -1, 1));
    assertThatIllegalArgumentException().isThrownBy(() -> BlockFile.create(path, 1, 0));
    Files.writeString(path, "precious");

    assertThatIOException().isThrownBy(() -> BlockFile.create(path, 1000, 1));
    assertThat(path).hasContent("precious");
  }

  @Test
  void readingLeavesTheFileAsItWas() throws IOException {
    try (BlockFile file = BlockFile.create(path, 1000, 1)) {
      file.put(1, block(1, 100));
      file.force();
    }
    var modified = Files.getLastModifiedTime(path);
    try (BlockFile second = BlockFile.open(path)) {
      try (BlockFile first = BlockFile.open(path)) {
        assertThat(first.get(1)).isEqualTo(block(1, 100));
      }
      assertThat(second.get(1)).isEqualTo(block(1, 100));
    }
    assertThat(Files.getLastModifiedTime(path)).isEqualTo(modified);
  }

  @Test
  @EnabledOnOs({OS.LINUX, OS.MAC})
  void aPathCanBeReusedWhileItsOldFileIsOpen() throws IOException {
    try (BlockFile old = BlockFile.create(path, 1000, 1)) {
      old.put(1, block(1, 100));
      Files.delete(path);
      try (BlockFile fresh = BlockFile.create(path, 1000, 1)) {
        assertThat(fresh.get(1)).isNull();
        fresh.put(1, block(2, 100));
        fresh.force();
      }
      try (BlockFile reopened = BlockFile.open(path)) {
        assertThat(reopened.get(1)).isEqualTo(block(2, 100));
      }
      assertThat(old.get(1)).isEqualTo(block(1, 100));
    }
  }

  @Test
  void readersSeeWholeValuesUntilTheFileCloses() throws Exception {
    int readers = 4;
    ExecutorService pool = Executors.newFixedThreadPool(readers);
    CountDownLatch reading = new CountDownLatch(readers);
    List<Future<IOException>> endings = new ArrayList<>();
    try (BlockFile file = BlockFile.create(path, 8192, 1)) {
      file.put(0, block(0, 0));
      for (int i = 0; i < readers; i++) {
        endings.add(pool.submit(() -> readUntilFailure(file, reading)));
      }
      reading.await();
      for (int length = 1; length <= 8192; length += 3) {
        file.put(0, block(length, length));
      }
    } finally {
      pool.shutdown();
    }
    for (Future<IOException> ending : endings) {
      assertThat(ending.get()).hasMessageEndingWith("is closed");
    }
  }

  private static IOException readUntilFailure(BlockFile file, CountDownLatch reading) {
    reading.countDown();
    try {
      while (true) {
        byte[] value = file.get(0);
        assertThat(value).isEqualTo(block(value.length, value.length));
      }
    } catch (IOException e) {
      return e;
    }
  }
}
