/** What applications and the endpoint do with jobs, and what they are told of them. */
@NullMarked
package dev.punctual.spring.internal.spring.control;

import org.jspecify.annotations.NullMarked;
