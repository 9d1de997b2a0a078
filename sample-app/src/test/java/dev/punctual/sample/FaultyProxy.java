package dev.punctual.sample;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.util.Random;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

/** Stands between the nodes and their database, on loopback. */
final class FaultyProxy implements AutoCloseable {
  /** What the network does. */
  enum Mode {
    SOUND,
    /** Now and then a connection is reset in place of an answer. */
    LOSES_ANSWERS,
    /**
     * Now and then a connection falls silent, in whatever transaction it is, until the mode
     * changes.
     */
    FALLS_SILENT,
    /** Each answer takes 50 ms. */
    SLOW
  }

  final AtomicInteger faults = new AtomicInteger();
  volatile Mode mode = Mode.SOUND;

  private final ServerSocket entrance = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
  private final String databaseUrl;
  private final int databasePort;
  private final Random random;

  FaultyProxy(String databaseUrl, long seed) throws IOException {
    this.databaseUrl = databaseUrl;
    this.databasePort = URI.create(databaseUrl.substring("jdbc:".length())).getPort();
    this.random = new Random(seed);
    inBackground(this::accept);
  }

  String url() {
    return databaseUrl.replace(":" + databasePort, ":" + entrance.getLocalPort());
  }

  private static void inBackground(Runnable task) {
    Thread thread = new Thread(task);
    thread.setDaemon(true);
    thread.start();
  }

  private void accept() {
    while (!entrance.isClosed()) {
      try {
        Socket client = entrance.accept();
        inBackground(() -> serve(client));
      } catch (IOException closed) {
        return;
      }
    }
  }

  private void serve(Socket client) {
    try (client;
        Socket server = new Socket(InetAddress.getLoopbackAddress(), databasePort)) {
      client.setTcpNoDelay(true);
      server.setTcpNoDelay(true);
      AtomicBoolean silent = new AtomicBoolean();
      inBackground(() -> ask(client, server, silent));
      byte[] buffer = new byte[16_384];
      for (int length;
          (length = server.getInputStream().read(buffer)) > 0 && letsThrough(silent); ) {
        client.getOutputStream().write(buffer, 0, length);
      }
    } catch (IOException | InterruptedException ended) {
      // Both sides see their connection close.
    }
  }

  /** The server of a silent connection does not hear that its client has given up. */
  private static void ask(Socket client, Socket server, AtomicBoolean silent) {
    try {
      byte[] buffer = new byte[16_384];
      for (int length; (length = client.getInputStream().read(buffer)) > 0 && !silent.get(); ) {
        server.getOutputStream().write(buffer, 0, length);
      }
    } catch (IOException ended) {
      // The server is told below.
    }
    try {
      if (!silent.get()) {
        server.close();
      }
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  private boolean letsThrough(AtomicBoolean silent) throws InterruptedException {
    Mode now = mode;
    if (now == Mode.SLOW) {
      Thread.sleep(50);
    } else if (now != Mode.SOUND && random.nextInt(25) == 0) {
      faults.incrementAndGet();
      silent.set(true);
      while (mode == Mode.FALLS_SILENT) {
        Thread.sleep(100);
      }
      return false;
    }
    return true;
  }

  @Override
  public void close() throws IOException {
    entrance.close();
  }
}
