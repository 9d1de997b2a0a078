package dev.punctual.spring.internal.autoconfigure;

import dev.punctual.spring.internal.model.settings.SetUpException;
import dev.punctual.spring.internal.support.Failures;
import org.springframework.boot.diagnostics.AbstractFailureAnalyzer;
import org.springframework.boot.diagnostics.FailureAnalysis;

/** Puts the remedy where people look for it, and not at the bottom of a stack trace. */
final class SetUpAnalyzer extends AbstractFailureAnalyzer<SetUpException> {
  @Override
  protected FailureAnalysis analyze(Throwable root, SetUpException refusal) {
    Throwable cause = refusal.getCause();
    return new FailureAnalysis(
        refusal.getMessage()
            + (cause == null
                ? ""
                : System.lineSeparator() + "The cause: " + Failures.rootOf(cause)),
        null,
        refusal);
  }
}
