package dev.punctual.spring.internal.observe.actuator;

import static java.util.Objects.requireNonNullElse;

import dev.punctual.spring.internal.model.agenda.Span;
import dev.punctual.spring.internal.spring.control.CatalogJobs;
import dev.punctual.spring.jobs.StoreUnavailableException;
import java.security.Principal;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.SecurityContext;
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

  private static final String ACTIONS =
      "pause, resume, run, backfill, repair, stop, withdraw, dismiss, reschedule, reset, forget or check";

  private final Function<@Nullable String, CatalogJobs> jobsFor;
  private final Views views;
  private final JobViews jobViews;
  private final Page page;

  /**
   * Creates the endpoint.
   *
   * @param jobsFor gives the jobs as a user changes them
   */
  public PunctualEndpoint(
      Function<@Nullable String, CatalogJobs> jobsFor, Views views, JobViews jobViews, Page page) {
    this.jobViews = jobViews;
    this.jobsFor = jobsFor;
    this.views = views;
    this.page = page;
  }

  @ReadOperation
  WebEndpointResponse<byte[]> all(
      SecurityContext security,
      @org.springframework.lang.Nullable String search,
      @org.springframework.lang.Nullable String family,
      @org.springframework.lang.Nullable String state,
      @org.springframework.lang.Nullable String offset,
      @org.springframework.lang.Nullable String limit) {
    if (!Fields.anyOf(search, family, state, offset, limit)) {
      return respond(() -> views.everything(userOf(security)));
    }
    return respond(
        () ->
            views.page(
                new Listing.Query(
                    requireNonNullElse(search, ""),
                    requireNonNullElse(family, ""),
                    requireNonNullElse(state, ""),
                    Fields.number("offset", offset, 0),
                    Fields.number("limit", limit, Listing.LONGEST)),
                userOf(security)));
  }

  /** Where a client takes any type, Spring picks the first by the alphabet, which is JSON. */
  @ReadOperation(produces = "text/html")
  byte[] html() {
    return page.html();
  }

  /** Spring takes the address with a trailing slash for another one. */
  @ReadOperation(produces = "text/html")
  WebEndpointResponse<byte[]> htmlAfterSlash(
      @Selector(match = Selector.Match.ALL_REMAINING) String... rest) {
    return String.join("", rest).isEmpty()
        ? new WebEndpointResponse<>(page.htmlAfterSlash())
        : new WebEndpointResponse<>(WebEndpointResponse.STATUS_NOT_FOUND);
  }

  @ReadOperation(produces = {"text/javascript", "text/css"})
  WebEndpointResponse<byte[]> file(@Selector String folder, @Selector String file) {
    return page.file(folder, file);
  }

  /** A schedule or a range changes nothing here, and only adds its times to the answer. */
  @ReadOperation
  WebEndpointResponse<byte[]> job(
      @Selector String selector,
      @org.springframework.lang.Nullable String cron,
      @org.springframework.lang.Nullable String zone,
      @org.springframework.lang.Nullable String fixedRate,
      @org.springframework.lang.Nullable String fixedDelay,
      @org.springframework.lang.Nullable String from,
      @org.springframework.lang.Nullable String to,
      @org.springframework.lang.Nullable String historyFrom,
      @org.springframework.lang.Nullable String historyTo) {
    return respond(
        () -> {
          Map<String, @Nullable Object> json = jobViews.job(selector);
          if (Fields.anyOf(cron, zone, fixedRate, fixedDelay)) {
            json.put(
                "preview",
                jobViews.preview(selector, Fields.schedule(cron, zone, fixedRate, fixedDelay)));
          }
          if (Fields.anyOf(from, to)) {
            json.put(
                "range",
                jobViews.range(selector, Fields.time("from", from), Fields.time("to", to)));
          }
          if (Fields.anyOf(historyFrom, historyTo)) {
            json.putAll(
                jobViews.past(
                    selector,
                    Fields.time("historyFrom", historyFrom),
                    Fields.time("historyTo", historyTo)));
          }
          return json;
        });
  }

  // Boot lets a field of the body replace a part of the path, so that has a name that nobody sends.
  @WriteOperation
  WebEndpointResponse<byte[]> change(
      SecurityContext security,
      @Selector String selector,
      @org.springframework.lang.Nullable String action,
      @org.springframework.lang.Nullable String slot,
      @org.springframework.lang.Nullable String again,
      @org.springframework.lang.Nullable String gaps,
      @org.springframework.lang.Nullable String from,
      @org.springframework.lang.Nullable String to,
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
    String verb = action == null ? "" : action.strip().toLowerCase(Locale.ROOT);
    CatalogJobs jobs = jobsFor.apply(userOf(security));
    return respond(
        () -> {
          boolean isJob =
              !verb.matches("check|forget|repair")
                  && !(verb.matches("pause|resume") && jobs.isFamily(job));
          if (isJob) {
            jobs.get(job); // An unknown job is 404, whatever else is wrong with the request.
          }
          requireOnlyWith("reschedule", verb, "A schedule", cron, zone, fixedRate, fixedDelay);
          requireOnlyWith("run", verb, "A slot", slot);
          requireOnlyWith("backfill", verb, "A range", from, to);
          requireOnlyWith("run", verb, "The field again", again);
          requireOnlyWith("dismiss", verb, "The field gaps", gaps);
          Map<String, @Nullable Object> effects = new LinkedHashMap<>();
          switch (verb) {
            case "pause" -> jobs.pause(job);
            case "resume" -> {
              if (isJob) {
                effects.put("skipped", Json.of(jobs.resumeJob(job)));
              } else {
                jobs.resume(job);
              }
            }
            case "repair" -> effects.put("membersAsked", jobs.repairFamily(job));
            case "run" ->
                effects.put("slotsAsked", run(jobs, job, slot, Fields.flag("again", again)));
            case "backfill" ->
                effects.put(
                    "slotsAsked",
                    jobs.repairRange(job, Fields.time("from", from), Fields.time("to", to)).size());
            case "stop" -> jobs.stop(job);
            case "withdraw" -> jobs.withdraw(job);
            case "dismiss" ->
                jobs.dismiss(job, gaps == null ? List.of(Span.ALWAYS) : Fields.spans("gaps", gaps));
            case "reschedule" ->
                jobs.reschedule(job, Fields.schedule(cron, zone, fixedRate, fixedDelay));
            case "reset" -> jobs.resetSchedule(job);
            case "forget" -> jobs.forget(job);
            case "check" -> {} // It shows only that the caller may make changes.
            default ->
                throw new IllegalArgumentException(
                    "The action is \"" + verb + "\", but must be " + ACTIONS);
          }
          Map<String, @Nullable Object> json = isJob ? jobViews.job(job) : views.receipt();
          json.putAll(effects);

          return json;
        });
  }

  /** Returns how many past slots will run. */
  private static int run(CatalogJobs jobs, String job, @Nullable String slot, boolean again) {
    if (again) {
      jobs.runAgain(job, Fields.time("slot", slot));
      return 1;
    }
    if (slot == null) {
      jobs.runNow(job);
      return 0;
    }
    return jobs.repairSlot(job, Fields.time("slot", slot)).size();
  }

  private static void requireOnlyWith(
      String action, String given, String what, @Nullable String... fields) {
    Assert.isTrue(
        given.equals(action) || !Fields.anyOf(fields),
        () -> what + " goes only with the action \"" + action + "\"");
  }

  private static @Nullable String userOf(SecurityContext security) {
    Principal user = security.getPrincipal();
    return user == null ? null : user.getName();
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
}
