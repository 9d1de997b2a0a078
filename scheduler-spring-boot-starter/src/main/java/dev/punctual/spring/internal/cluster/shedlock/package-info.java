/**
 * {@code once-per-cluster}: a local job behind the locks of a ShedLock {@code LockProvider}.
 *
 * <p>Nothing outside uses this package but its configuration, and it is loaded only where there is
 * ShedLock. The names of its locks are a stored format.
 */
@NullMarked
package dev.punctual.spring.internal.cluster.shedlock;

import org.jspecify.annotations.NullMarked;
