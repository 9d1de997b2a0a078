/**
 * {@code once-per-cluster}: a gate on the application's ShedLock {@code LockProvider}.
 *
 * <p>It may use {@code runner} and what that uses, and is loaded only where there is ShedLock. It
 * is no API, but the names of its locks are a stored format.
 */
@NullMarked
package dev.punctual.spring.cluster;

import org.jspecify.annotations.NullMarked;
