// One job: what it is doing, why it last failed, what comes next, and its history.

import { showControls } from "./controls.js";
import { badge, byId, cell, fill, fillList, make, note, wrappable } from "./dom.js";
import { both, count, dateTime, duration, exception, millisUntil, whole } from "./format.js";
import { showForm } from "./reschedule.js";
import { showSlots } from "./slots.js";
import { noNextRunOf, scheduleOf, stateOf } from "./state.js";

const part = (selector) => byId("detail").querySelector(selector);
const toneOf = (run) => ({ success: "running", stopped: "paused" })[run.outcome] ?? "bad";
const slotOf = (run) => `${run.onRequest ? "Request of " : ""}${dateTime(run.slot)}`;

/** Takes the job, or else what to say in its place. */
export function showDetail(job, instead, mayChange) {
  byId("missing").hidden = !instead;
  fill(byId("missing"), instead);
  byId("found").hidden = !job;
  if (!job) return;
  fill(byId("job-title"), ...wrappable(job.name));
  fill(part(".schedule"), scheduleOf(job));
  fill(part(".state"), ...stateOf(job));
  showControls(part(".controls"), job, mayChange);
  fill(byId("guarantee"), make("strong", {}, `Guarantee: ${job.guarantee.replaceAll("-", " ")}.`), ` ${job.guaranteeReason}`);
  showTally(job);
  showStack(job);
  showSlots(job, mayChange);
  showFailure(job.lastFailure);
  const times = job.nextRun && job.nextRuns.length ? job.nextRuns.map(both) : [noNextRunOf(job)];
  fill(byId("times"), ...times.map((text) => make("li", {}, text)));
  fillList(byId("settings"), Object.entries(job.settings));
  showForm(job, mayChange);
  showHistory(job);
}

/** The box has one height, and does not come and go with each run. It opens by itself once, for a run that is stuck. */
function showStack(job) {
  const box = byId("stack").parentNode;
  if (job.state === "stuck" && job.currentRun?.stack && box.dataset.openedFor !== job.name) {
    box.dataset.openedFor = job.name;
    box.open = true;
  }
  fill(byId("stack"), job.currentRun?.stack || "No run is at work on this node.");
}

function showTally({ counts, skippedByReason, node }) {
  const reasons = Object.entries(skippedByReason).filter(([, runs]) => runs).map(([reason, runs]) => `${whole(runs)} ${reason}`);
  const skipped = `${whole(counts.skipped)} skipped${reasons.length ? ` (${reasons.join(", ")})` : ""}`;
  fill(byId("tally"), `On node ${node}: ${whole(counts.success)} succeeded, ${whole(counts.failure)} failed, ${whole(counts.timeout)} timed out, ${whole(counts.stopped)} stopped, ${skipped}.`);
}

function showFailure(run) {
  byId("failure").hidden = !run;
  if (!run) return;
  fill(part(".exception"), badge(run.outcome, "bad"), `${run.error.type}: ${run.error.message}`);
  fillList(part("#failure dl"), [
    ["Started", dateTime(run.start)],
    ["For", `${slotOf(run)}, attempt ${run.attempt}`],
    ["Node", run.node],
    ["Trace id", run.traceId ?? "none"],
  ]);
  part("#failure pre").hidden = !run.error.stackTrace;
  fill(part("#failure pre"), run.error.stackTrace);
}

function showHistory({ history, durable }) {
  const runs = history ?? [];
  const source = `The latest ${count(runs.length, "run")} ${durable ? "of the cluster" : "on this node"}. A taller bar is a longer run.`;
  fill(part("#history > p"), !history ? "It cannot be read while the store is down." : runs.length ? source : "No run has ended yet.");
  for (const shown of [byId("timeline"), byId("span"), part("#history table")]) shown.hidden = !runs.length;
  if (runs.length) showTimeline(runs);
  const rows = runs.map((run) =>
    make(
      "tr",
      { role: "row" },
      make("th", { role: "rowheader", scope: "row" }, dateTime(run.start), note(run.latenessMillis >= 1000 && `${duration(run.latenessMillis)} late`)),
      cell("", badge(run.outcome, toneOf(run)), note(run.error && exception(run.error), "cut")),
      cell("Took", run.error?.type === "NodeLost" ? "unknown" : duration(run.durationMillis)),
      cell("For", slotOf(run), note(run.attempt > 1 && `Attempt ${run.attempt}`)),
      cell("Node", run.node, note(run.traceId && `Trace ${run.traceId}`)),
    ),
  );
  fill(part("#history tbody"), ...rows);
}

function showTimeline(runs) {
  const oldest = runs.at(-1).start;
  const spanMillis = Math.max(1, -millisUntil(oldest));
  const longest = Math.max(0.001, ...runs.map((run) => run.durationMillis));
  const bars = runs.map((run) => {
    const bar = make("i", { "data-tone": toneOf(run), title: `${dateTime(run.start)}: ${run.outcome}, ${duration(run.durationMillis)}` });
    bar.style.left = `${100 + (100 * millisUntil(run.start)) / spanMillis}%`;
    bar.style.width = `${(100 * run.durationMillis) / spanMillis}%`;
    bar.style.height = `${25 + (75 * run.durationMillis) / longest}%`;
    return bar;
  });
  byId("timeline").replaceChildren(...bars);
  const failed = runs.filter((run) => run.error).length;
  byId("timeline").setAttribute("aria-label", `Timeline of ${count(runs.length, "run")}, of which ${failed} did not succeed`);
  fill(byId("span").firstChild, dateTime(oldest));
  fill(byId("span").lastChild, "now");
}
