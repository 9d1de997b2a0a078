/** {@code once-per-cluster}, on the application's ShedLock {@code LockProvider}. */
@NullMarked
package dev.punctual.spring.cluster;

import org.jspecify.annotations.NullMarked;
