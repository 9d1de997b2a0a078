package dev.punctual.sample;

import dev.punctual.billing.Billing;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A process that runs {@link Billing}. */
final class BillingNode extends Jvm {
  static final String CHARGE = "BEGAN";
  static final String BOOK = "BOOKING";
  static final String EXPORT = "EXPORTING";

  BillingNode(Path log, String url, String classPath) throws IOException {
    this(log, url, classPath, List.of());
  }

  BillingNode(Path log, String url, String classPath, List<String> settings) throws IOException {
    super(
        log,
        Stream.concat(Stream.of("spring.datasource.url=" + url), settings.stream()),
        "-cp",
        classPath,
        Billing.class.getName());
  }

  static void createTable(DatabaseServer database) {
    database.sql().execute("create table booking (slot bigint not null)");
  }

  static List<Long> bookings(DatabaseServer database) {
    return database.sql().queryForList("select slot from booking order by slot", Long.class);
  }

  /** Returns the slots for which one of its jobs has begun, in seconds. */
  List<Long> slotsOf(String job) {
    return Pattern.compile(job + " (\\d+)\\R")
        .matcher(log())
        .results()
        .map(run -> Long.valueOf(run.group(1)))
        .toList();
  }

  long lastSlotOf(String job) {
    return slotsOf(job).stream().reduce(0L, Math::max);
  }

  void awaitReady() {
    awaitLog(Pattern.compile("READY"));
  }

  void closeCleanly() throws InterruptedException {
    process.toHandle().destroy();
    process.waitFor();
  }
}
