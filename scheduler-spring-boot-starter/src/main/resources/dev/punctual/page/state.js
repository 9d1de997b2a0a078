// What a job is doing, in words. The server decides what counts as trouble.

import { badge, make, note } from "./dom.js";
import { count, dateTime, duration, exception, millisUntil, relative, whole } from "./format.js";

const TROUBLES = { "store-down": "store down", stuck: "stuck", late: "late", failing: "failing", gaps: "gaps to repair" };
const COUNTED = { ...TROUBLES, "store-down": "with the store down", gaps: "with gaps to repair" };

export const scheduleOf = (job) =>
  job.schedule.replace(/^at (\S+)$/, (text, time) => `once, at ${dateTime(time)}`) + (job.rescheduled ? " (changed)" : "") + (job.oncePerCluster ? ", once per cluster" : "");
export const guaranteeOf = ({ guarantee }) => guarantee.replaceAll("-", " ");
export const isOneOff = (job) => job.schedule === "once" || job.schedule.startsWith("at ");
export const needsAttention = (job) => job.troubles.length > 0 && !job.acknowledged;

/** Tells whether only other nodes run the job, and this one hears nothing of that. */
export const isUnseen = (job) => job.state === "disabled" && job.enabled;

/** Lists the jobs in a summary that need attention, such as "2 stuck". Each is counted once, by its worst trouble. */
export const troublesIn = ({ needAttention }) =>
  Object.entries(COUNTED)
    .filter(([key]) => needAttention[key])
    .map(([key, words]) => `${whole(needAttention[key])} ${words}`);

export const pauseBy = (change) => change && `Paused ${change.user ? `by ${change.user} ` : ""}on ${dateTime(change.at)} (${relative(change.at)})`;

function badgesOf(job) {
  if (isUnseen(job)) return [badge("on other nodes")];
  const badges = job.troubles.map((key) => (job.acknowledged ? badge(TROUBLES[key], "paused") : badge(TROUBLES[key], "bad")));
  const paused = badge(job.oncePerCluster ? "paused on this node" : "paused", "paused");
  if (job.waitingFor && runningFor(job) === undefined) badges.push(badge("waiting"));
  else if (job.state === "running" && job.durable && job.storeError && !job.currentRun) badges.push(badge("unknown"));
  else if (!["stuck", "paused"].includes(job.state) && (job.state !== "scheduled" || !badges.length)) badges.push(badge(job.state));
  return job.paused ? [...badges, paused] : badges;
}

export function stateOf(job) {
  const lost = job.gaps.reduce((all, gap) => all + gap.slots, 0);
  const bad = job.acknowledged ? "" : "bad";
  return [
    ...badgesOf(job),
    note(pauseBy(job.pausedBy)),
    note(job.pausedWithFamily && `The family ${job.family} is paused`),
    note(job.acknowledged && "Acknowledged by the pause"),
    note(job.troubles.includes("late") && `${duration(job.overdueMillis)} overdue`, "bad"),
    note(runOf(job), job.state === "stuck" ? "bad" : ""),
    ...progressOf(job),
    note(job.heldUpBy && `Waiting for job ${job.heldUpBy.job} on node ${job.heldUpBy.node}, in its exclusive group`),
    note(job.stopping && "Asked to stop"),
    note(job.failing && `${count(job.failuresInARow, "failure")} in a row${job.oncePerCluster ? " on this node" : ""}`, bad),
    note(job.retryAt && `Next attempt ${relative(job.retryAt)}`),
    note(lost > 0 && `${count(lost, "slot")} with no success${job.oncePerCluster ? " on this node" : ""}`, job.slotsToRepair || job.failedForGood ? bad : ""),
    note(job.requestedAt && `An extra run waits, asked for ${relative(job.requestedAt)}`),
    note(job.backfill && `Backfill: ${whole(job.backfill.ended)} of ${count(job.backfill.slots, "slot")} ended, now at ${dateTime(job.backfill.current)}`),
    note(isUnseen(job) ? "This node is no worker, and knows nothing of its runs" : job.oncePerCluster && "This node only: its runs on other nodes are not seen here"),
    note(job.storeError && job.durable && "The rest is as this node last read it"),
    note(job.storeError, "bad"),
  ];
}

function progressOf({ progress }) {
  if (!progress) return [];
  const { done, total } = progress;
  if (!total) return [note(`${whole(done)} done`)];
  return [make("progress", { max: total, value: done, "aria-label": "How far the run is" }), note(`${whole(done)} of ${whole(total)} done`)];
}

/** Returns for how long a run has been at work, on any node that this one can know of. */
export function runningFor({ currentRun: run, durable }) {
  if (run && !run.waitingFor) return run.elapsedMillis;
  return durable?.runningOn ? Math.max(0, -millisUntil(durable.runningSince)) : undefined;
}

function runOf(job) {
  const { currentRun: run, durable } = job;
  if (durable?.runningOn && (!run || run.waitingFor)) {
    return job.storeError ? `Was running on ${durable.runningOn}` : `On ${durable.runningOn}, for ${duration(runningFor(job))}`;
  }
  if (job.waitingFor) return `Waiting for ${job.waitingFor}`;
  return run && `For ${duration(run.elapsedMillis)}${run.at ? `, in ${run.at}` : ""}`;
}

/** Says why no next time is shown for a job, or returns nothing if one is. */
export function noNextRunOf(job) {
  if (isUnseen(job)) return "Unknown on this node";
  if (job.storeError) return "Unknown while its store is down";
  if (job.nextRun) return undefined;
  if (job.paused) return job.oncePerCluster ? "None on this node while it is paused" : "None while it is paused";
  if (job.state === "stuck") return "None until this run ends";
  return job.currentRunDue && job.schedule.includes("fixed-delay") ? "Counts from the end of this run" : "None";
}

export function lastRunOf(job) {
  const run = job.lastRun;
  if (isUnseen(job)) return "Unknown on this node";
  if (!run) return job.oncePerCluster ? "None on this node" : "–";
  const took = run.durationMillis === null ? "its node was lost" : `took ${duration(run.durationMillis)}`;
  return `${run.outcome} ${relative(run.start)}${job.oncePerCluster ? " on this node" : ""}, ${took}`;
}

export const failureOf = ({ lastFailure: run }) => run && `Last ${run.outcome} ${relative(run.start)}: ${exception(run.error)}`;
