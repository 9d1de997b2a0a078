/**
 * Keeps a job's state and its history, and leaves what follows from an event to the agenda. Here
 * are the interfaces, and the store in memory. The one in a database is in {@code durable}.
 */
@NullMarked
package dev.punctual.spring.internal.run.store;

import org.jspecify.annotations.NullMarked;
