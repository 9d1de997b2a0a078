// Changes a job: it asks first, sends the change, and says what came of it.

import { OF_FAMILY, OF_JOB, toRepeatSlot, toRunSlots } from "./effects.js";
import { count, slotsOf } from "./format.js";
import { clearNotices, confirmDone, offer, refuse } from "./notices.js";
import { ask } from "./question.js";
import { change, readFamily, readJob } from "./server.js";

/** By action: its button, that button while the action is on its way, and what a job "was not" if it fails. */
export const WORDS = {
  pause: { label: "Pause", pending: "Pausing…", failed: "paused" },
  resume: { label: "Resume", pending: "Resuming…", failed: "resumed" },
  run: { label: "Run now", pending: "Asking…", failed: "asked to run" },
  stop: { label: "Stop", pending: "Stopping…", failed: "stopped" },
  withdraw: { label: "Withdraw", pending: "Asking…", failed: "relieved of its requests" },
  repair: { label: "Run failed", pending: "Asking…", failed: "asked to run its failed members" },
  backfill: { label: "Run", failed: "asked to run those slots" },
  dismiss: { label: "Dismiss", failed: "relieved of its gaps" },
  reschedule: { failed: "rescheduled" },
  reset: { label: "Reset", failed: "reset" },
  forget: { label: "Delete", failed: "forgotten" },
};

/** The action that is being asked about or is on its way, by job. */
const pending = new Map();

export const isPending = (job) => pending.has(job.name);
export const actionOnItsWay = (job) => (pending.get(job.name)?.isSent ? pending.get(job.name).action : undefined);

/** Lets one action at a time be at work on a job, and returns the server's answer if the change was made. */
async function alone(name, action, steps) {
  if (pending.has(name)) return undefined;
  const state = { action };
  pending.set(name, state);
  clearNotices(name);
  try {
    return await steps(async (fields, done) => {
      state.isSent = true;
      dispatchEvent(new Event("redraw"));
      const answer = await change(name, { action, ...fields });
      confirmDone(`${name} ${done(answer)}`);
      return answer;
    });
  } catch (failure) {
    const isCertain = !state.isSent || failure.status < 500;
    refuse(name, `${name} ${isCertain ? "was not" : "may not have been"} ${WORDS[action].failed}. ${failure.message}`);
    return undefined;
  } finally {
    pending.delete(name);
    dispatchEvent(new Event("reload"));
  }
}

const agrees = (effect, action) => ask({ ...effect, answer: WORDS[action].label });

/** Carries out an action whose effect is known. */
export const confirmAndAct = (name, action, effect, fields = {}) =>
  alone(name, action, async (send) => (await agrees(effect, action)) && send(fields, effect.done));

/** Carries out an action that the person has already been shown the effect of. */
export const act = (name, action, fields, done) => alone(name, action, (send) => send(fields, done));

/** Carries out the action of one of a job's or a family's own buttons. The question goes by how it stands now. */
export async function press({ name, isFamily, oncePerCluster }, action) {
  const answer = await alone(name, action, async (send) => {
    const effect = isFamily ? OF_FAMILY[action](await readFamily(name)) : OF_JOB[action](await readJob(name));
    if (!(await agrees(effect, action))) return undefined;
    if (effect.isAbout && !effect.isAbout(await readJob(name))) throw new Error("That run has ended, and another has begun.");
    return send({}, effect.done);
  });
  // Other nodes have made the runs that a job which is only once per cluster has skipped here.
  const skipped = !oncePerCluster && answer?.skipped;
  if (skipped) offer(`While paused, ${name} has skipped ${slotsOf(skipped)}.`, skipped.slots === 1 ? "Run it" : "Run them", () => runSlots(name, skipped));
}

/** Runs the past slots that have no success. Only a single slot that somebody has picked by its date can be repeated. */
export const runSlots = (name, { first, last }, mayRepeat = false) =>
  alone(name, "backfill", async (send) => {
    const job = await readJob(name, { from: first, to: last });
    const { slots, toRun } = job.range;
    if (!toRun.length && slots === 1 && mayRepeat) {
      const effect = toRepeatSlot(job, job.range.first);
      return (await ask({ ...effect, answer: "Repeat" })) && send({ action: "run", slot: job.range.first, again: true }, effect.done);
    }
    if (!toRun.length) throw new Error(`The range has ${count(slots, "slot")}, and none is known to lack a success. To repeat one, pick it alone.`);
    const effect = toRunSlots(job, job.range);
    return (await agrees(effect, "backfill")) && send(toRun.length > 1 ? { from: toRun[0], to: toRun.at(-1) } : { action: "run", slot: toRun[0] }, effect.done);
  });
