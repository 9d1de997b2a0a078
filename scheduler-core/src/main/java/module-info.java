/** A {@link java.util.concurrent.ScheduledExecutorService} on sharded timer wheels. */
module dev.punctual {
  requires static org.jspecify;

  exports dev.punctual;
}
