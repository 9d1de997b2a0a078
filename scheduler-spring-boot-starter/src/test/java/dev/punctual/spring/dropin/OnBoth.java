package dev.punctual.spring.dropin;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs a test on Punctual and on Spring's own scheduler. Its parameter is true for Punctual. */
@Retention(RetentionPolicy.RUNTIME)
@ParameterizedTest(name = "punctual.enabled={0}")
@ValueSource(booleans = {true, false})
@interface OnBoth {}
