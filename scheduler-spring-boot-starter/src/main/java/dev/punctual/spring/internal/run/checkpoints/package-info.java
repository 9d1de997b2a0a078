/**
 * Ties a run's checkpoint to the transaction that does its work. Start at {@link
 * dev.punctual.spring.internal.run.checkpoints.Checkpoints}.
 */
@NullMarked
package dev.punctual.spring.internal.run.checkpoints;

import org.jspecify.annotations.NullMarked;
