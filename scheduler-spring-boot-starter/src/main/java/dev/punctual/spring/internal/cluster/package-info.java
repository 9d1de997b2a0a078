/**
 * {@code once-per-cluster}: gates on a ShedLock {@code LockProvider}, and the threads that call a
 * store.
 *
 * <p>It may use {@code runner} and what that uses, and is loaded only where there is ShedLock. It
 * is no API, but the names of its locks are a stored format.
 */
@NullMarked
package dev.punctual.spring.internal.cluster;

import org.jspecify.annotations.NullMarked;
