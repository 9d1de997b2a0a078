package dev.punctual.spring.internal.actuator;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.punctual.spring.Jobs;
import dev.punctual.spring.internal.settings.Durations;
import dev.punctual.spring.internal.settings.JobNames;
import dev.punctual.spring.jobs.JobSchedule;
import dev.punctual.spring.jobs.StoreUnavailableException;
import java.util.Locale;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.Selector;
import org.springframework.boot.actuate.endpoint.annotation.WriteOperation;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.boot.actuate.endpoint.web.annotation.WebEndpoint;
import org.springframework.boot.json.JsonWriter;
import org.springframework.util.Assert;

/**
 * {@code /actuator/punctual}: lists the schedulers and jobs and, where access allows, controls
 * them. A browser gets a page that does the same.
 */
@WebEndpoint(id = PunctualEndpoint.ID, defaultAccess = Access.READ_ONLY)
@SuppressWarnings(
    "deprecation") // Boot 3 knows a parameter to be optional only by Spring's own annotation.
public class PunctualEndpoint {
  public static final String ID = "punctual";

  private static final int METHOD_NOT_ALLOWED = 405;

  private final Jobs jobs;
  private final Views views;
  private final Page page;

  public PunctualEndpoint(Jobs jobs, Views views, Page page) {
    this.jobs = jobs;
    this.views = views;
    this.page = page;
  }

  @ReadOperation
  WebEndpointResponse<byte[]> all(
      @org.springframework.lang.Nullable String search,
      @org.springframework.lang.Nullable String family,
      @org.springframework.lang.Nullable String offset,
      @org.springframework.lang.Nullable String limit) {
    if (Stream.of(search, family, offset, limit).allMatch(Objects::isNull)) {
      return respond(views::everything);
    }
    return respond(
        () ->
            views.page(
                requireNonNullElse(search, ""),
                requireNonNullElse(family, ""),
                number("offset", offset, 0),
                number("limit", limit, Listing.LONGEST)));
  }

  /** Where a client takes any type, Spring picks the first by the alphabet, which is JSON. */
  @ReadOperation(produces = "text/html")
  byte[] html() {
    return page.html();
  }

  @ReadOperation(produces = {"text/javascript", "text/css"})
  WebEndpointResponse<byte[]> file(@Selector String folder, @Selector String file) {
    return page.file(folder, file);
  }

  /** A schedule changes nothing here, and only adds its times to the answer. */
  @ReadOperation
  WebEndpointResponse<byte[]> job(
      @Selector String selector,
      @org.springframework.lang.Nullable String cron,
      @org.springframework.lang.Nullable String zone,
      @org.springframework.lang.Nullable String fixedRate,
      @org.springframework.lang.Nullable String fixedDelay) {
    boolean previews = Stream.of(cron, zone, fixedRate, fixedDelay).anyMatch(Objects::nonNull);
    return respond(
        () -> views.job(selector, previews ? schedule(cron, zone, fixedRate, fixedDelay) : null));
  }

  // Boot lets a field of the body replace a part of the path, so that has a name that nobody sends.
  @WriteOperation
  WebEndpointResponse<byte[]> change(
      @Selector String selector,
      @org.springframework.lang.Nullable String action,
      @org.springframework.lang.Nullable String cron,
      @org.springframework.lang.Nullable String zone,
      @org.springframework.lang.Nullable String fixedRate,
      @org.springframework.lang.Nullable String fixedDelay) {
    if (!views.isWritable()) {
      return answer(
          Map.of(
              "error",
              "The endpoint only reads. To change jobs, set management.endpoint.punctual.access=unrestricted"),
          METHOD_NOT_ALLOWED);
    }
    String job = selector;
    return respond(
        () -> {
          jobs.get(job); // An unknown job is 404, whatever else is wrong with the request.
          String verb = action == null ? "" : action.strip().toLowerCase(Locale.ROOT);
          boolean hasSchedule =
              Stream.of(cron, zone, fixedRate, fixedDelay).anyMatch(Objects::nonNull);
          Assert.isTrue(
              !hasSchedule || verb.equals("reschedule"),
              "A schedule goes only with the action \"reschedule\"");
          switch (verb) {
            case "pause" -> jobs.pause(job);
            case "resume" -> jobs.resume(job);
            case "run" -> jobs.runNow(job);
            case "reschedule" -> jobs.reschedule(job, schedule(cron, zone, fixedRate, fixedDelay));
            case "reset" -> jobs.resetSchedule(job);
            default ->
                throw new IllegalArgumentException(
                    "The action is \""
                        + verb
                        + "\", but must be pause, resume, run, reschedule or reset");
          }
          return views.job(job, null);
        });
  }

  private static WebEndpointResponse<byte[]> respond(Supplier<Map<String, ?>> body) {
    try {
      return answer(body.get(), WebEndpointResponse.STATUS_OK);
    } catch (NoSuchElementException unknown) {
      return error(unknown, WebEndpointResponse.STATUS_NOT_FOUND);
    } catch (StoreUnavailableException down) {
      return error(down, WebEndpointResponse.STATUS_SERVICE_UNAVAILABLE);
    } catch (IllegalArgumentException | IllegalStateException refused) {
      return error(refused, WebEndpointResponse.STATUS_BAD_REQUEST);
    }
  }

  /** Boot would answer a word in place of a number with no hint. */
  private static int number(String name, @Nullable String text, int usual) {
    Assert.isTrue(
        text == null || text.matches("-?\\d{1,9}"),
        () ->
            "The "
                + name
                + " is \""
                + JobNames.quote(String.valueOf(text))
                + "\", but must be a whole number");
    return text == null ? usual : Integer.parseInt(text);
  }

  static WebEndpointResponse<byte[]> error(RuntimeException cause, int status) {
    return answer(Map.of("error", String.valueOf(cause.getMessage())), status);
  }

  /**
   * Writes the JSON here. The application's Jackson has settings that would change it, and the one
   * that Boot keeps for endpoints leaves out the fields that are null.
   */
  private static WebEndpointResponse<byte[]> answer(Map<String, ?> json, int status) {
    return new WebEndpointResponse<>(JsonWriter.standard().write(json).toByteArray(), status);
  }

  private static JobSchedule schedule(
      @Nullable String cron,
      @Nullable String zone,
      @Nullable String fixedRate,
      @Nullable String fixedDelay) {
    Assert.isTrue(
        Stream.of(cron, fixedRate, fixedDelay).filter(Objects::nonNull).count() == 1,
        "For a schedule, give exactly one of cron, fixedRate and fixedDelay");
    if (cron != null) {
      return zone == null
          ? JobSchedule.cron(cron)
          : JobSchedule.cron(cron, JobSchedule.Cron.parseZone(zone));
    }
    Assert.isTrue(zone == null, "Only a cron has a zone");
    return fixedRate != null
        ? JobSchedule.fixedRate(Durations.parse(fixedRate))
        : JobSchedule.fixedDelay(Durations.parse(requireNonNull(fixedDelay)));
  }
}
