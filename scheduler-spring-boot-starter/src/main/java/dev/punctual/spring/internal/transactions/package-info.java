/**
 * Keeps a run that was cut short from committing half of a transaction.
 *
 * <p>It may use {@code runner}, and is loaded only where there is spring-tx.
 */
@NullMarked
package dev.punctual.spring.internal.transactions;

import org.jspecify.annotations.NullMarked;
