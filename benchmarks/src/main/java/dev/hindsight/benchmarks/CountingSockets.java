package dev.hindsight.benchmarks;

import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.util.concurrent.atomic.AtomicLong;
import javax.net.SocketFactory;

/** Sockets that count their writes. A short request is one write, so they count round trips. */
public final class CountingSockets extends SocketFactory {
  static final String PARAMETER = "&socketFactory=" + CountingSockets.class.getName();

  /** By thread, which leaves out the capture job's own connection. */
  private static final ThreadLocal<AtomicLong> WRITES = ThreadLocal.withInitial(AtomicLong::new);

  static long writesOfThisThread() {
    return WRITES.get().get();
  }

  @Override
  public Socket createSocket() {
    return new Socket() {
      @Override
      public OutputStream getOutputStream() throws IOException {
        return new FilterOutputStream(super.getOutputStream()) {
          @Override
          public void write(byte[] bytes, int offset, int length) throws IOException {
            WRITES.get().incrementAndGet();
            out.write(bytes, offset, length);
          }
        };
      }
    };
  }

  @Override
  public Socket createSocket(String host, int port) {
    throw connectsLater();
  }

  @Override
  public Socket createSocket(InetAddress host, int port) {
    throw connectsLater();
  }

  @Override
  public Socket createSocket(String host, int port, InetAddress local, int localPort) {
    throw connectsLater();
  }

  @Override
  public Socket createSocket(InetAddress host, int port, InetAddress local, int localPort) {
    throw connectsLater();
  }

  private static UnsupportedOperationException connectsLater() {
    return new UnsupportedOperationException("Both drivers ask for an unconnected socket");
  }
}
