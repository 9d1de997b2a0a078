/** What durable jobs and ShedLock both need: stored ids, and calls to a store that may hang. */
@NullMarked
package dev.punctual.spring.internal.cluster.common;

import org.jspecify.annotations.NullMarked;
