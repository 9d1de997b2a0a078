/**
 * Nothing here or below is API. To learn how a job runs, start at {@code agenda}, and then {@code
 * runner}.
 */
@NullMarked
package dev.punctual.spring.internal;

import org.jspecify.annotations.NullMarked;
