/** What a job is called, how it is configured and what state it is in. Nothing here runs one. */
@NullMarked
package dev.punctual.spring.jobs;

import org.jspecify.annotations.NullMarked;
