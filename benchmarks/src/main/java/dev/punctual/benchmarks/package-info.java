/** Measures Punctual beside its peers. Start at {@link dev.punctual.benchmarks.Suite}. */
@NullMarked
package dev.punctual.benchmarks;

import org.jspecify.annotations.NullMarked;
