/** What a job is called and how it is set up, as checked values. */
@NullMarked
package dev.punctual.spring.internal.model.settings;

import org.jspecify.annotations.NullMarked;
