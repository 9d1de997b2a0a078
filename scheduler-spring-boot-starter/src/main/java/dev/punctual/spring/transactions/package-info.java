/**
 * Keeps a run that was cut short from committing half of a transaction.
 *
 * <p>It may use {@code runner}, and is loaded only where there is spring-tx. It is no API.
 */
@NullMarked
package dev.punctual.spring.transactions;

import org.jspecify.annotations.NullMarked;
