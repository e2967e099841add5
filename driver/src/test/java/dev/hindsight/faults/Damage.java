package dev.hindsight.faults;

import dev.hindsight.testing.TestDatabase;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;

/** What can happen to the files of a store while its process is down. */
enum Damage {
  DELETE_FOLDER,
  DELETE_FILE,
  CUT_SHORT,
  LOSE_A_PAGE,
  FLIP_BITS;

  static List<Path> files(Path store) throws IOException {
    if (!Files.exists(store)) {
      return List.of();
    }
    try (Stream<Path> all = Files.walk(store)) {
      return all.filter(path -> path.toFile().isFile() && path.toFile().length() > 0)
          .sorted()
          .toList();
    }
  }

  void inflict(Path store, Random random) throws IOException {
    List<Path> files = files(store);
    if (this == DELETE_FOLDER || files.isEmpty()) {
      TestDatabase.delete(store);
      return;
    }
    // Only a file that has a manifest is ever read again.
    List<Path> sealed =
        files.stream()
            .filter(
                file ->
                    file.toString().endsWith(".manifest")
                        || files.contains(Path.of(file + ".manifest")))
            .toList();
    List<Path> victims = sealed.isEmpty() ? files : sealed;
    Path victim = victims.get(random.nextInt(victims.size()));
    byte[] bytes = Files.readAllBytes(victim);
    int at = random.nextInt(bytes.length);
    switch (this) {
      case CUT_SHORT -> bytes = Arrays.copyOf(bytes, at);
      case LOSE_A_PAGE ->
          Arrays.fill(bytes, at & -4096, Math.min(bytes.length, (at & -4096) + 4096), (byte) 0);
      case FLIP_BITS -> {
        for (int i = 0; i < 8; i++) {
          bytes[random.nextInt(bytes.length)] ^= (byte) (1 << random.nextInt(8));
        }
      }
      default -> {
        Files.delete(victim);
        return;
      }
    }
    Files.write(victim, bytes);
  }
}
