package dev.hindsight.faults;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Runs other programs. */
final class Programs {
  private Programs() {}

  static boolean isRoot() {
    return System.getProperty("user.name").equals("root");
  }

  /** The output of a program that must succeed. */
  static String run(String... command) throws IOException, InterruptedException {
    // Not a pipe, which a server that the program starts would hold open.
    Path output = Files.createTempFile("hindsight-output", "");
    try {
      int status =
          new ProcessBuilder(command)
              .redirectErrorStream(true)
              .redirectOutput(output.toFile())
              .start()
              .waitFor();
      if (status != 0) {
        throw new IOException(List.of(command) + " failed: " + Files.readString(output));
      }
      return Files.readString(output);
    } finally {
      Files.delete(output);
    }
  }

  static int freePort() throws IOException {
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return socket.getLocalPort();
    }
  }
}
