/** Publishes the schedulers and their jobs to Micrometer. */
@NullMarked
package dev.punctual.spring.metrics;

import org.jspecify.annotations.NullMarked;
