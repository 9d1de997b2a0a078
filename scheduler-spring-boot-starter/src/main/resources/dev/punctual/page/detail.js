// One job: what it is doing, why it last failed, what comes next, and its history.

import { showControls } from "./controls.js";
import { badge, byId, fill, fillList, make, wrappable } from "./dom.js";
import { dateTime, inBothZones, upcoming, whole } from "./format.js";
import { showHistory, slotOf } from "./history.js";
import { showForm } from "./reschedule.js";
import { addressOf } from "./route.js";
import { showSlots } from "./slots.js";
import { guaranteeOf, isUnseen, noNextRunOf, scheduleOf, stateOf } from "./state.js";
import { neverShrink } from "./steady.js";

const SKIPPED = { locked: "left to another node", "lock-error": "with the lock store down", paused: "in a pause" };

const part = (selector) => byId("found").querySelector(selector);
const linkTo = (name) => make("a", { href: addressOf({ job: name }) }, name);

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
  showRelatives(job);
  byId("checkpoint").hidden = !job.checkpoint;
  if (job.checkpoint) fill(byId("checkpoint"), `Checkpoint of the run for ${dateTime(job.checkpoint.slot)}: `, make("code", {}, job.checkpoint.position));
  fill(byId("guarantee"), make("strong", {}, `Guarantee: ${guaranteeOf(job)}.`), ` ${job.guaranteeReason}`);
  fill(byId("tally"), tallyOf(job));
  showStack(job);
  showSlots(job, mayChange);
  showFailure(job.lastFailure);
  const times = noNextRunOf(job) || !job.nextRuns.length ? [noNextRunOf(job) ?? upcoming(job.nextRun)] : job.nextRuns.map(upcoming);
  fill(byId("times"), ...times.map((text) => make("li", {}, text)));
  // A durable job runs on one node too, which the setting's "false" would seem to deny.
  fillList(byId("settings"), Object.entries(job.settings).filter(([name]) => name !== "once-per-cluster" || !job.durable));
  showForm(job, mayChange);
  showHistory(job);
  neverShrink([part(".state")]);
}

function showRelatives({ family, settings, followers }) {
  fill(
    byId("relatives"),
    ...(family ? ["A member of the family ", make("a", { href: addressOf({ family }) }, family), ". "] : []),
    ...(settings.after ? ["It comes after ", linkTo(settings.after), ". "] : []),
    ...followers.flatMap((name) => [linkTo(name), " comes after it. "]),
  );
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

/** A node keeps no counts for a stored member, and has none for a job that it does not run. */
function tallyOf(job) {
  const { counts, skippedByReason, node } = job;
  if (job.storedMember || isUnseen(job) || !job.runsHere) return "";
  const reasons = Object.entries(skippedByReason).filter(([, runs]) => runs).map(([reason, runs]) => `${whole(runs)} ${SKIPPED[reason] ?? reason}`);
  const skipped = `${whole(counts.skipped)} skipped${reasons.length ? ` (${reasons.join(", ")})` : ""}`;
  return `On node ${node} only, since it started: ${whole(counts.success)} succeeded, ${whole(counts.failure)} failed, ${whole(counts.timeout)} timed out, ${whole(counts.stopped)} stopped, ${skipped}.`;
}

function showFailure(run) {
  byId("failure").hidden = !run;
  if (!run) return;
  fill(part(".exception"), badge(run.outcome, "bad"), `${run.error.type}: ${run.error.message}`);
  fillList(part("#failure dl"), [
    ["Started", inBothZones(run.start)],
    ["For", `${slotOf(run)}, attempt ${run.attempt}`],
    ["Node", run.node],
    ["Trace id", run.traceId ?? "none"],
  ]);
  part("#failure pre").hidden = !run.error.stackTrace;
  fill(part("#failure pre"), run.error.stackTrace);
}
