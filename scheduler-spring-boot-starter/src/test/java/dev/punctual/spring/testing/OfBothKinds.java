package dev.punctual.spring.testing;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A test that holds for a local and for a durable job. It is given the setting that makes the job
 * so.
 */
@Retention(RetentionPolicy.RUNTIME)
@ParameterizedTest
@ValueSource(strings = {"durable=false", "durable=true"})
public @interface OfBothKinds {}
