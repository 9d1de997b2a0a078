// What a job is doing, in words. The server decides what counts as trouble.

import { badge, note } from "./dom.js";
import { count, dateTime, duration, exception, millisUntil, relative, whole } from "./format.js";

const TROUBLES = { "store-down": "store down", stuck: "stuck", late: "late", failing: "failing", gaps: "gaps to repair" };
const COUNTED = { ...TROUBLES, "store-down": "with its store down", gaps: "with gaps to repair" };

export const scheduleOf = (job) => job.schedule + (job.rescheduled ? " (changed)" : "") + (job.oncePerCluster ? ", once per cluster" : "");

/** Lists the troubles in a summary, such as "2 stuck". */
export const troublesIn = (summary) =>
  Object.entries(COUNTED)
    .filter(([key]) => summary.troubles[key])
    .map(([key, words]) => `${whole(summary.troubles[key])} ${words}`);

export function stateOf(job) {
  const badges = job.troubles.map((key) => badge(TROUBLES[key], "bad"));
  const calm = job.state === "scheduled" && job.troubles.length > 0;
  if (!calm && job.state !== "stuck") badges.push(badge(job.currentRun?.waitingFor && !job.durable?.runningOn ? "waiting" : job.state));
  if (job.paused && job.state !== "paused") badges.push(badge("paused"));
  const lost = job.gaps.reduce((all, gap) => all + gap.slots, 0);
  return [
    ...badges,
    note(job.pausedWithFamily && `The family ${job.family} is paused`),
    note(job.troubles.includes("late") && `${duration(job.overdueMillis)} overdue`, "bad"),
    note(runOf(job), job.state === "stuck" ? "bad" : ""),
    note(job.heldUpBy && `Waiting for job ${job.heldUpBy.job} on node ${job.heldUpBy.node}, in its exclusive group`),
    note(job.stopping && "Asked to stop"),
    note(job.failing && `${count(job.failuresInARow, "failure")} in a row`, "bad"),
    note(job.retryAt && `Next attempt ${relative(job.retryAt)}`),
    note(lost > 0 && `${count(lost, "slot")} with no success${job.oncePerCluster ? " on this node" : ""}`, job.slotsToRepair || job.failedForGood ? "bad" : ""),
    note(job.requestedAt && `An extra run waits, asked for ${relative(job.requestedAt)}`),
    note(job.backfill && `Backfill: ${whole(job.backfill.ended)} of ${count(job.backfill.slots, "slot")} ended, now at ${dateTime(job.backfill.current)}`),
    note(job.oncePerCluster && "Its runs on other nodes are not seen here"),
    note(job.storeError, "bad"),
  ];
}

/** Returns for how long a run has been at work, on any node that this one can know of. */
export function runningFor({ currentRun: run, durable }) {
  if (run && !run.waitingFor) return run.elapsedMillis;
  return durable?.runningOn ? Math.max(0, -millisUntil(durable.runningSince)) : undefined;
}

function runOf(job) {
  const { currentRun: run, durable } = job;
  if (durable?.runningOn && (!run || run.waitingFor)) return `On ${durable.runningOn}, for ${duration(runningFor(job))}`;
  if (!run) return undefined;
  if (run.waitingFor) return `Waiting for ${run.waitingFor}`;
  return `For ${duration(run.elapsedMillis)}${run.at ? `, in ${run.at}` : ""}`;
}

/** Says why a job has no next time. */
export function noNextRunOf(job) {
  if (job.paused) return "None while it is paused";
  if (job.state === "stuck") return "None until this run ends";
  return job.currentRunDue && job.schedule.includes("fixed-delay") ? "Counts from the end of this run" : "None";
}

export const failureOf = ({ lastFailure: run }) =>
  run && `Last ${run.outcome} ${relative(run.start)}: ${exception(run.error)}`;
