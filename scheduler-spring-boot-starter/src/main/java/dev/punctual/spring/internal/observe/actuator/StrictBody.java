package dev.punctual.spring.internal.observe.actuator;

import static java.util.Objects.requireNonNull;

import dev.punctual.spring.internal.model.settings.JobNames;
import dev.punctual.spring.internal.spring.properties.Values;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.springframework.aop.framework.AopInfrastructureBean;
import org.springframework.boot.actuate.endpoint.EndpointId;
import org.springframework.boot.actuate.endpoint.InvocationContext;
import org.springframework.boot.actuate.endpoint.OperationType;
import org.springframework.boot.actuate.endpoint.SecurityContext;
import org.springframework.boot.actuate.endpoint.invoke.OperationInvoker;
import org.springframework.boot.actuate.endpoint.invoke.OperationInvokerAdvisor;
import org.springframework.boot.actuate.endpoint.invoke.OperationParameter;
import org.springframework.boot.actuate.endpoint.invoke.OperationParameters;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.util.Assert;

/**
 * Shows the endpoint every field of a request. Boot would drop those that it does not know, and a
 * job whose zone came as {@code timezone} would run in the wrong one.
 */
public final class StrictBody implements OperationInvokerAdvisor, AopInfrastructureBean {
  /** Spring Security's token, where it comes as a query parameter. */
  private static final String CSRF = "_csrf";

  @Override
  public OperationInvoker apply(
      EndpointId endpoint,
      OperationType type,
      OperationParameters parameters,
      OperationInvoker invoker) {
    if (type != OperationType.WRITE || !endpoint.toString().equals(PunctualEndpoint.ID)) {
      return invoker;
    }
    List<String> names =
        parameters.stream()
            .filter(parameter -> parameter.getType() == String.class)
            .map(OperationParameter::getName)
            .toList();
    return request -> {
      Map<String, Object> arguments;
      try {
        arguments = read(request.getArguments(), names);
      } catch (IllegalArgumentException refused) {
        return PunctualEndpoint.error(refused, WebEndpointResponse.STATUS_BAD_REQUEST);
      }
      return invoker.invoke(
          new InvocationContext(
              requireNonNull(request.resolveArgument(SecurityContext.class)), arguments));
    };
  }

  /** Fields match as properties do, and a blank one is not set. The first name is the path's. */
  private static Map<String, Object> read(Map<String, Object> typed, List<String> names) {
    Map<String, Object> arguments = new HashMap<>();
    typed.forEach(
        (field, value) -> {
          if (field.equals(CSRF)) {
            return;
          }
          String name =
              names.stream()
                  .filter(each -> JobNames.key(each).equals(JobNames.key(field)))
                  .findAny()
                  .orElseThrow(() -> unknown(field, names.subList(1, names.size())));
          String text = Objects.toString(value, "");
          if (!name.equals("gaps")) {
            Values.checkLength(name, text); // The limit on the body bounds a list of gaps.
          }
          // Left out, it would dismiss every gap.
          Assert.isTrue(
              !text.isBlank() || !name.equals("gaps"),
              "The field gaps is empty; name some, in one text with commas between them, or leave the field out to dismiss all");
          // Left out, it would turn a run for a slot into an extra run.
          Assert.isTrue(
              !text.isBlank() || !name.equals("slot"),
              "The slot is empty; give its time, or leave the field out for an extra run");
          if (!text.isBlank() && arguments.put(name, text) != null) {
            throw new IllegalArgumentException("The field " + name + " is given twice");
          }
        });
    return arguments;
  }

  private static IllegalArgumentException unknown(String field, List<String> fields) {
    return new IllegalArgumentException(
        "There is no field \""
            + JobNames.quote(field)
            + "\"; the fields are "
            + String.join(", ", fields));
  }
}
