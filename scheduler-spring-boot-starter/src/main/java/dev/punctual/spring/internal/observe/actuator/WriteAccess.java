package dev.punctual.spring.internal.observe.actuator;

import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.security.core.Authentication;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.security.web.access.WebInvocationPrivilegeEvaluator;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;

/** Tells whether the caller of the endpoint may change jobs, as far as this node can know. */
public interface WriteAccess {
  /** Is for an application with no Spring Security, or whose rules cannot be asked. */
  WriteAccess UNLESS_SIGNED_IN = user -> user == null ? true : null;

  /**
   * Returns null if only an attempt would show.
   *
   * @param user who is signed in, if anybody is
   */
  @Nullable Boolean allows(@Nullable String user);

  /** Asks Spring Security's rules about a POST below the address that is being read. */
  final class OnServlets implements WriteAccess {
    private final ObjectProvider<WebInvocationPrivilegeEvaluator> rules;

    public OnServlets(ObjectProvider<WebInvocationPrivilegeEvaluator> rules) {
      this.rules = rules;
    }

    @Override
    public @Nullable Boolean allows(@Nullable String user) {
      WebInvocationPrivilegeEvaluator evaluator = rules.getIfUnique();
      Authentication caller = SecurityContextHolder.getContext().getAuthentication();
      if (evaluator == null
          || caller == null
          || !(RequestContextHolder.getRequestAttributes()
              instanceof ServletRequestAttributes web)) {
        return UNLESS_SIGNED_IN.allows(user);
      }
      String context = web.getRequest().getContextPath();
      try {
        return evaluator.isAllowed(
            context,
            web.getRequest().getRequestURI().substring(context.length()) + "/page",
            "POST",
            caller);
      } catch (RuntimeException needsARealRequest) {
        return null;
      }
    }
  }
}
