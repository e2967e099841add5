package dev.hindsight.faults;

import dev.hindsight.testing.Await;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;

/**
 * A loopback port that stays the same while its server moves, and can cut a connection at COMMIT.
 */
final class Relay implements AutoCloseable {
  /** When a connection is cut. */
  enum Cut {
    BEFORE_THE_SERVER_HEARS,
    BEFORE_THE_CLIENT_HEARS
  }

  private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final AtomicReference<Cut> next = new AtomicReference<>();
  private volatile int target;
  private volatile String marker = "";
  private final AtomicReference<String> stall = new AtomicReference<>();

  Relay(int target) throws IOException {
    this.target = target;
    threads.submit(this::accept);
  }

  int port() {
    return listener.getLocalPort();
  }

  void leadTo(int port) {
    target = port;
  }

  /** Cuts the next COMMIT of a transaction that has sent this text, and waits for that. */
  void cut(Cut cut, String text) throws Exception {
    synchronized (this) {
      marker = text;
      next.set(cut);
    }
    Await.until("a COMMIT after " + text, () -> next.get() == null);
  }

  /** Holds back the end of the next request that has this text, and all after it. */
  void stallAt(String text) {
    stall.set(text);
  }

  boolean hasStalled() {
    return stall.get() == null;
  }

  private synchronized Cut take(String heard) {
    return marker.equals(heard) ? next.getAndSet(null) : null;
  }

  private Void accept() throws IOException {
    while (true) {
      Socket client = listener.accept();
      threads.submit(() -> serve(client));
    }
  }

  private Void serve(Socket client) throws IOException {
    try (client;
        Socket server = new Socket(InetAddress.getLoopbackAddress(), target)) {
      client.setTcpNoDelay(true);
      server.setTcpNoDelay(true);
      AtomicBoolean deaf = new AtomicBoolean();
      threads.submit(() -> answer(server, client, deaf));
      byte[] buffer = new byte[1 << 16];
      String heard = null;
      for (int length; (length = client.getInputStream().read(buffer)) > 0; ) {
        String text = new String(buffer, 0, length, StandardCharsets.ISO_8859_1);
        String stop = stall.get();
        if (stop != null && text.contains(stop) && stall.compareAndSet(stop, null)) {
          server.getOutputStream().write(buffer, 0, length - 20);
          client.getInputStream().transferTo(OutputStream.nullOutputStream());
          break;
        }
        String wanted = marker;
        heard = text.contains(wanted) ? wanted : heard;
        Cut cut = null;
        if (text.matches("(?s).*\\bCOMMIT\\b.*")) {
          cut = take(heard);
          heard = null;
        }
        if (cut == Cut.BEFORE_THE_SERVER_HEARS) {
          break;
        }
        deaf.set(cut != null);
        server.getOutputStream().write(buffer, 0, length);
      }
    }
    return null;
  }

  private static Void answer(Socket server, Socket client, AtomicBoolean deaf) throws IOException {
    try (client) {
      byte[] buffer = new byte[1 << 16];
      for (int length; (length = server.getInputStream().read(buffer)) > 0 && !deaf.get(); ) {
        client.getOutputStream().write(buffer, 0, length);
      }
    }
    return null;
  }

  @Override
  public void close() throws IOException {
    listener.close();
    threads.shutdown();
  }
}
