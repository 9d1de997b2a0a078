/** Declares Punctual's beans and binds its properties. */
@NullMarked
package dev.punctual.spring.autoconfigure;

import org.jspecify.annotations.NullMarked;
