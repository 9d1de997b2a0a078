package dev.punctual.spring.internal.observe.actuator;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Type;
import org.springframework.core.MethodParameter;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpInputMessage;
import org.springframework.http.MediaType;
import org.springframework.http.ResponseEntity;
import org.springframework.http.converter.HttpMessageConverter;
import org.springframework.util.StringUtils;
import org.springframework.web.bind.annotation.ControllerAdvice;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.servlet.HandlerMapping;
import org.springframework.web.servlet.mvc.method.annotation.RequestBodyAdviceAdapter;

/**
 * Refuses a large request to the endpoint before Spring MVC reads it into memory. WebFlux has a
 * limit of its own. A filter would miss a management port, which has a servlet context of its own.
 */
@ControllerAdvice(basePackages = "org.springframework.boot")
@Order(Ordered.HIGHEST_PRECEDENCE)
public class BodyLimit extends RequestBodyAdviceAdapter {
  private static final int MOST_BYTES = 64 * 1024;
  private static final int CONTENT_TOO_LARGE = 413;

  private final String patternEnd;

  /**
   * Creates the advice.
   *
   * @param path the endpoint's path, below the actuator's
   */
  public BodyLimit(String path) {
    this.patternEnd = StringUtils.trimTrailingCharacter(path, '/') + "/{selector}";
  }

  @Override
  public boolean supports(
      MethodParameter parameter, Type type, Class<? extends HttpMessageConverter<?>> converter) {
    RequestAttributes request = RequestContextHolder.getRequestAttributes();
    return request != null
        && String.valueOf(
                request.getAttribute(
                    HandlerMapping.BEST_MATCHING_PATTERN_ATTRIBUTE,
                    RequestAttributes.SCOPE_REQUEST))
            .endsWith(patternEnd);
  }

  @Override
  public HttpInputMessage beforeBodyRead(
      HttpInputMessage request,
      MethodParameter parameter,
      Type type,
      Class<? extends HttpMessageConverter<?>> converter)
      throws IOException {
    byte[] body = request.getBody().readNBytes(MOST_BYTES + 1);
    if (body.length > MOST_BYTES) {
      throw new TooLarge();
    }
    return new HttpInputMessage() {
      @Override
      public InputStream getBody() {
        return new ByteArrayInputStream(body);
      }

      @Override
      public HttpHeaders getHeaders() {
        return request.getHeaders();
      }
    };
  }

  /** Answers as the endpoint would, since Boot's error page leaves the message out. */
  @ExceptionHandler(TooLarge.class)
  public ResponseEntity<byte[]> refuse(TooLarge refusal) {
    return ResponseEntity.status(CONTENT_TOO_LARGE)
        .contentType(MediaType.APPLICATION_JSON)
        .body(PunctualEndpoint.error(refusal, CONTENT_TOO_LARGE).getBody());
  }

  @SuppressWarnings("serial")
  static final class TooLarge extends RuntimeException {
    TooLarge() {
      super("The body may have at most " + MOST_BYTES + " bytes");
    }
  }
}
