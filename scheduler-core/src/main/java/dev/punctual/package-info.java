/**
 * A {@link java.util.concurrent.ScheduledExecutorService} on sharded timer wheels. Start at {@link
 * dev.punctual.Scheduler}.
 */
@NullMarked
package dev.punctual;

import org.jspecify.annotations.NullMarked;
