/**
 * Ties a run to its transactions. {@code TransactionManagers} finds out at start-up what a durable
 * job can be promised, and {@code CommitFence} keeps that in each run. {@code CommitGuard} keeps
 * any run that was cut short from committing half of its work.
 *
 * <p>It is loaded only where there is spring-tx.
 */
@NullMarked
package dev.punctual.spring.internal.run.transactions;

import org.jspecify.annotations.NullMarked;
