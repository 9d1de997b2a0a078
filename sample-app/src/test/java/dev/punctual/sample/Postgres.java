package dev.punctual.sample;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;

/** A throw-away PostgreSQL server on loopback, made with the installed binaries. */
final class Postgres implements DatabaseServer {
  private static final boolean ROOT = System.getProperty("user.name").equals("root");

  private final Path folder;
  private final int port;

  Postgres(Path folder) throws IOException, InterruptedException {
    this.folder = folder;
    this.port = DatabaseServer.freePort();
    if (ROOT) { // PostgreSQL refuses to run as root.
      Files.setOwner(
          folder,
          folder.getFileSystem().getUserPrincipalLookupService().lookupPrincipalByName("postgres"));
    }
    run("initdb", "--auth=trust", "--username=shop", "--no-sync");
    start();
  }

  /** Copies the running server, and returns what puts the copy in its place, as a failover does. */
  Callable<?> copy() throws IOException, InterruptedException {
    Path copy = folder.resolve("copy");
    runOn(
        copy,
        "pg_basebackup",
        "--host=127.0.0.1",
        "--port=" + port,
        "--username=shop",
        "--checkpoint=fast",
        "--no-sync");
    return () -> {
      stop();
      Files.move(folder.resolve("data"), folder.resolve("lost"));
      Files.move(copy, folder.resolve("data"));
      start();
      return null;
    };
  }

  @Override
  public String url() {
    return "jdbc:postgresql://127.0.0.1:" + port + "/postgres";
  }

  @Override
  public void start() throws IOException, InterruptedException {
    run(
        "pg_ctl",
        "start",
        "--wait",
        "--log=" + folder.resolve("log"),
        "--options=-h 127.0.0.1 -p " + port + " -k " + folder);
  }

  @Override
  public void stop() throws IOException, InterruptedException {
    run("pg_ctl", "stop", "--wait", "--mode=fast");
  }

  @Override
  public void close() throws IOException, InterruptedException {
    if (Files.exists(folder.resolve("data/postmaster.pid"))) {
      stop();
    }
  }

  private void run(String program, String... arguments) throws IOException, InterruptedException {
    runOn(folder.resolve("data"), program, arguments);
  }

  private void runOn(Path data, String program, String... arguments)
      throws IOException, InterruptedException {
    List<String> command =
        new ArrayList<>(ROOT ? List.of("runuser", "-u", "postgres", "--") : List.of());
    command.add(Path.of(System.getProperty("postgres.bin", ""), program).toString());
    command.addAll(List.of(arguments));
    command.add("--pgdata=" + data);
    DatabaseServer.run(command, folder);
  }
}
