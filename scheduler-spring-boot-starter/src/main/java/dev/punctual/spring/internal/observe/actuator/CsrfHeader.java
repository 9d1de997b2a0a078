package dev.punctual.spring.internal.observe.actuator;

import org.springframework.aop.framework.AopInfrastructureBean;
import org.springframework.boot.actuate.endpoint.EndpointId;
import org.springframework.boot.actuate.endpoint.OperationType;
import org.springframework.boot.actuate.endpoint.invoke.OperationInvoker;
import org.springframework.boot.actuate.endpoint.invoke.OperationInvokerAdvisor;
import org.springframework.boot.actuate.endpoint.invoke.OperationParameters;
import org.springframework.security.web.csrf.CsrfToken;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;

/**
 * Gives the page Spring Security's token, as a header of the answers that it asks for. No other
 * client is given one, and so none is given a session. Another origin cannot read the header.
 */
public final class CsrfHeader {
  private static final String ASKED = "Punctual-Page";
  private static final String ANSWER = "Punctual-Csrf";

  private CsrfHeader() {}

  /** A filter would miss a management port, which has a servlet context of its own. */
  public static final class OnServlets implements OperationInvokerAdvisor, AopInfrastructureBean {
    @Override
    public OperationInvoker apply(
        EndpointId endpoint,
        OperationType type,
        OperationParameters parameters,
        OperationInvoker invoker) {
      if (!endpoint.toString().equals(PunctualEndpoint.ID)) {
        return invoker;
      }
      return call -> {
        if (RequestContextHolder.getRequestAttributes() instanceof ServletRequestAttributes web
            && web.getResponse() != null
            && web.getRequest().getHeader(ASKED) != null
            && web.getRequest().getAttribute(CsrfToken.class.getName())
                instanceof CsrfToken token) {
          web.getResponse().setHeader(ANSWER, token.getHeaderName() + " " + token.getToken());
        }
        return invoker.invoke(call);
      };
    }
  }

  /** It comes after Spring Security's filter, and a management port uses it too. */
  public static final class OnWebFlux implements WebFilter, AopInfrastructureBean {
    @Override
    public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
      Mono<org.springframework.security.web.server.csrf.CsrfToken> token =
          exchange.getAttribute(
              org.springframework.security.web.server.csrf.CsrfToken.class.getName());
      if (token == null || exchange.getRequest().getHeaders().getFirst(ASKED) == null) {
        return chain.filter(exchange);
      }
      return token
          .doOnNext(
              it ->
                  exchange
                      .getResponse()
                      .getHeaders()
                      .set(ANSWER, it.getHeaderName() + " " + it.getToken()))
          .then(Mono.defer(() -> chain.filter(exchange)));
    }
  }
}
