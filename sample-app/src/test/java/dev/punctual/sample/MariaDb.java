package dev.punctual.sample;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** MariaDB, made with the installed binaries. */
final class MariaDb implements DatabaseServer {
  private final Path folder;
  private final int port = DatabaseServer.freePort();
  private Process server;

  MariaDb(Path folder) throws IOException, InterruptedException {
    this.folder = folder;
    DatabaseServer.run(command("mariadb-install-db", "--skip-test-db"), folder);
    Files.writeString(
        folder.resolve("init.sql"),
        """
        create database if not exists shop;
        create user if not exists shop@'127.0.0.1';
        grant all on shop.* to shop@'127.0.0.1';
        create user if not exists admin@'127.0.0.1';
        grant all on *.* to admin@'127.0.0.1' with grant option;
        """);
    start();
  }

  @Override
  public String url() {
    return "jdbc:mariadb://127.0.0.1:" + port + "/shop";
  }

  @Override
  public void start() throws IOException {
    String program =
        Files.exists(Path.of("/usr/sbin/mariadbd")) ? "/usr/sbin/mariadbd" : "mariadbd";
    ProcessBuilder builder =
        new ProcessBuilder(
                command(
                    program,
                    "--bind-address=127.0.0.1",
                    "--port=" + port,
                    "--skip-name-resolve",
                    "--socket=" + folder.resolve("socket"),
                    "--pid-file=" + folder.resolve("pid"),
                    "--init-file=" + folder.resolve("init.sql")))
            .redirectErrorStream(true)
            .redirectOutput(folder.resolve("log").toFile());
    builder.environment().put("TZ", "CET-1CEST,M3.5.0,M10.5.0/3"); // A zone with summer time.
    server = builder.start();
    Jvm.patiently()
        .ignoreExceptions()
        .until(() -> sql().queryForObject("select 1", Integer.class) == 1);
  }

  /** With no warning, so that it has to recover. */
  @Override
  public void stop() throws InterruptedException {
    server.destroyForcibly().waitFor();
  }

  @Override
  public void close() throws InterruptedException {
    stop();
  }

  private List<String> command(String program, String... arguments) {
    Stream<String> common =
        Stream.of(
            program,
            "--no-defaults",
            "--datadir=" + folder.resolve("data"),
            // A server that starts deletes the temporary tables that it finds, even those of
            // another.
            "--tmpdir=" + folder,
            "--user=" + System.getProperty("user.name"));
    return Stream.concat(common, Stream.of(arguments)).toList();
  }
}
