// What each action will do, for the question before it, and what it has done. Each is given the job as it has just been read.

import { count, dateTime, inBothZones, sentence, slotsOf, whole } from "./format.js";
import { isOneOff, runningFor } from "./state.js";

const NOTHING_TO_RUN = "runs nothing, so as to repeat no success.";

/** Says where a pause or a schedule holds, and for how long. */
export function scopeOf(job, node = "this node") {
  if (job.durable) return "For the whole cluster, also after a restart";
  return job.oncePerCluster ? `For ${node} only, until it restarts. The other nodes go on running it` : `For ${node} only, until it restarts`;
}

const scope = (job, answer = job) => `${scopeOf(job, `node ${answer.node}`)}.`;
const placeOfRun = (job, answer = job) => (job.durable ? "on one of the workers" : `on node ${answer.node}`);
const followersOf = ({ followers }, what) => followers.length > 0 && `${followers.join(", ")} ${followers.length === 1 ? "comes" : "come"} after it, ${what}.`;
const orderOf = ({ settings }) => settings.after && `A slot waits for job ${settings.after}, and is blocked while that job's slot has no success.`;
const requestsOf = ({ requestedAt, backfill }) =>
  [requestedAt && "the extra run", backfill && `the past slots that have not started, of ${whole(backfill.slots - backfill.ended)} that are left`].filter(Boolean).join(" and ");

function skippedByPause(job) {
  if (isOneOff(job)) return "Its one run is held until it is resumed.";
  const first = job.nextRuns[0] ? `The first slot that it skips is ${inBothZones(job.nextRuns[0])}. ` : "";
  return `No scheduled run starts${job.durable ? "" : " on this node"} until it is resumed. ${first}${job.oncePerCluster ? "" : "Skipped slots become a gap, which you can run later."}`;
}

/** Tells one run from the next, in the same way on every node. */
const runOf = (job) => (job.durable ? job.durable.runningSince : job.currentRunDue);

function stopped(job) {
  if (runningFor(job) === undefined) return job.retryAt ? "Its next attempt is cancelled, so its slot has failed." : "It has no run in progress now.";
  const run = `The run for ${inBothZones(job.currentRun?.slot ?? job.currentRunDue)} on node ${job.durable?.runningOn ?? job.node}`;
  return `${run} is interrupted, and a transaction that it has open is rolled back. No retry follows. Unless it is an extra run, its slot becomes a gap.`;
}

export const OF_JOB = {
  pause: (job) => ({
    title: `Pause ${job.name}${job.durable ? "" : " on this node"}?`,
    lines: [skippedByPause(job), runningFor(job) !== undefined && "The run in progress goes on.", followersOf(job, "and cannot run for the slots that are skipped"), scope(job)],
    done: (answer) => `is paused. ${scope(job, answer)}`,
  }),
  resume: (job) => ({
    title: `Resume ${job.name}${job.durable ? "" : " on this node"}?`,
    lines: [
      job.pausedWithFamily ? `It stays paused for as long as its family ${job.family} is.` : isOneOff(job) ? "It runs at its time, or at once if that has passed." : "It runs again from its next time.",
      job.skippedInPause && !job.oncePerCluster && `It has skipped ${slotsOf(job.skippedInPause)}. A resume does not run what was skipped.`,
      scope(job),
    ],
    done: (answer) => `${answer.paused ? "is resumed, but its family is still paused" : "is resumed"}. ${scope(job, answer)}`,
  }),
  run: (job) => ({
    title: `Run ${job.name} now?`,
    lines: [
      `One extra run starts ${placeOfRun(job)}, ${job.currentRunDue ? "after the run in progress" : "at once"}. It is for no slot, so it repairs no gap, and the schedule goes on.`,
      job.guarantee === "exactly-once" && "This job is exactly once for each slot. The extra run comes on top of those, so all of its work is done one more time.",
      job.settings.after && `It does not wait for job ${job.settings.after}.`,
    ],
    done: (answer) => `is asked for one extra run, ${placeOfRun(job, answer)}. Its history will show how that ends.`,
  }),
  stop: (job) => ({
    title: `Stop the run of ${job.name}?`,
    lines: [stopped(job), job.checkpoint && "If you run the slot again, it goes on from its checkpoint.", requestsOf(job) && `This also withdraws ${requestsOf(job)}.`, "The schedule goes on."],
    done: (answer) => (answer.stopping ? "is asked to stop its run, which has not ended yet." : "has no run or retry in progress any more."),
    // The question may have stayed open until another run has begun.
    isAbout: (later) => !runOf(later) || runOf(later) === runOf(job),
  }),
  withdraw: (job) => ({
    title: `Withdraw what is asked of ${job.name}?`,
    lines: [requestsOf(job) ? `This cancels ${requestsOf(job)}.` : "Nothing waits now.", "A run in progress goes on, and so does the schedule."],
    done: () => "has no request waiting any more.",
  }),
  reset: (job) => ({
    title: `Reset the schedule of ${job.name}?`,
    lines: [scope(job), `It goes back from ${job.schedule} to ${job.configured?.schedule ?? "the same"}, and would run at:`],
    times: job.configured?.preview,
    done: (answer) => `is back on ${answer.schedule}. ${scope(job, answer)}`,
  }),
};

export const OF_FAMILY = {
  pause: (family) => ({
    title: `Pause all of the family ${family.name}?`,
    lines: [
      `This pauses ${count(family.members.jobs, "job")}, and each one that is added later. Those that repeat skip their slots, and one-offs are held until the resume.`,
      family.members.running > 0 && `${sentence(count(family.members.running, "run"))} in progress will go on.`,
      "To pause one member alone, open it first.",
      scope(family),
    ],
    done: (answer) => `is paused, with ${count(family.members.jobs, "job")}. ${scope(family, answer)}`,
  }),
  resume: (family) => ({
    title: `Resume the family ${family.name}?`,
    lines: [
      `This resumes ${count(family.members.jobs, "job")}, but for those that were paused by themselves. The one-offs whose time has passed run at once. Skipped slots are not made up.`,
      scope(family),
    ],
    done: (answer) => `is resumed. ${scope(family, answer)}`,
  }),
  repair: (family) => ({
    title: `Run the failed members of ${family.name} again?`,
    lines: [
      `${sentence(count(family.members.failedForGood, "member"))} will run again, each for its latest failed slot, even if it is paused. One that has succeeded by then is left out.`,
      family.members.failedForGood > 100_000 && "One action asks for 100,000 of them. Repeat it for the others.",
    ],
    done: (answer) => `is asked to run ${count(answer.membersAsked, "failed member")} again.`,
  }),
};

export const toRunSlots = (job, range) => ({
  title: `Run ${count(range.toRun.length, "slot")} of ${job.name}?`,
  lines: [
    range.leftOut > 0 && `${sentence(count(range.leftOut, "other slot"))} in this range ${range.leftOut === 1 ? "counts as a success, and is" : "count as successes, and are"} left out.`,
    job.family === null && orderOf(job),
    `These run in order, ${placeOfRun(job)}:`,
  ],
  slots: range.toRun,
  done: ({ slotsAsked }) => (slotsAsked ? `is asked to run ${count(slotsAsked, "slot")}.` : NOTHING_TO_RUN),
});

export const toRepeatSlot = (job, slot) => ({
  title: `Repeat a slot of ${job.name}?`,
  lines: [
    job.history?.some((run) => run.slot === slot && run.outcome === "success" && !run.onRequest)
      ? "This slot has succeeded, so its work is done a second time:"
      : "No failure of this slot is known, so it counts as a success. If it was one, its work is done a second time:",
  ],
  slots: [slot],
  done: () => `is asked to repeat the slot of ${dateTime(slot)}.`,
});

export const toDismiss = (job, slots) => ({
  title: `Dismiss the gaps of ${job.name}?`,
  lines: [`${sentence(count(slots, "slot"))} will stay with no success, and will no longer be listed or raise an alert. You can still run them by their dates.`, followersOf(job, "and stays blocked for these slots")],
  done: () => `has ${count(slots, "slot")} dismissed.`,
});

export const toForget = (name) => ({
  title: `Delete all that is stored of ${name}?`,
  lines: ["Its state, its history and, if it is a family, all of its members are deleted for good. This takes some seconds, and is refused if another worker still has it."],
  done: () => "is forgotten.",
});
