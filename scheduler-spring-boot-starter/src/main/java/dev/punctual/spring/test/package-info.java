/** Puts a Spring test on virtual time. */
@NullMarked
package dev.punctual.spring.test;

import org.jspecify.annotations.NullMarked;
