/** Publishes the schedulers and their jobs to Micrometer. */
@NullMarked
package dev.punctual.spring.internal.observe.metrics;

import org.jspecify.annotations.NullMarked;
