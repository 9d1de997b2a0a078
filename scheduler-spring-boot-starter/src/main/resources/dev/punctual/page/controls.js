// The buttons that change a job.

import { fill, make, note } from "./dom.js";
import { count, slotsOf } from "./format.js";
import { confirmDone, offer, refuse } from "./notices.js";
import { change, readJob } from "./server.js";
import { runningFor } from "./state.js";

// Longer than a double click, whose second half would otherwise undo or repeat the first.
const LEAST_PENDING_MILLIS = 700;

// A shorter run would be over before anybody had reached the button.
const STOPPABLE_MILLIS = 2000;

const WORDS = {
  pause: { label: "Pause", pending: "Pausing…", done: "is paused", failed: "paused" },
  resume: { label: "Resume", pending: "Resuming…", done: "is resumed", failed: "resumed" },
  run: { label: "Run now", pending: "Asking…", done: "is asked to run", failed: "asked to run" },
  stop: { label: "Stop", pending: "Stopping…", done: "is asked to stop", failed: "stopped" },
  withdraw: { label: "Withdraw", pending: "Asking…", done: "has no request waiting", failed: "relieved of its requests" },
  backfill: { failed: "asked to run those slots" },
  dismiss: { done: "has its gaps dismissed", failed: "relieved of its gaps" },
  reschedule: { done: "has its new schedule", failed: "rescheduled" },
  reset: { done: "is back on its configured schedule", failed: "reset" },
  forget: { done: "is forgotten", failed: "forgotten" },
};

const NOTHING_TO_RUN = "runs nothing, so as to repeat no success.";

/** The action that is on its way, by job. */
const pending = new Map();

export const isPending = (job) => pending.has(job.name);
export const canChange = (job) => !["disabled", "finished"].includes(job.state);

export function scopeOf(job, node = "this node") {
  if (job.durable) return "For the whole cluster, also after a restart";
  return `For ${node}, until it restarts${job.oncePerCluster ? ". A pause only moves its runs to another node" : ""}`;
}

/** Returns whether the change was made. The events tell the page to draw itself, and to ask anew. */
export async function act(job, action, fields = {}) {
  if (pending.has(job.name)) return false;
  pending.set(job.name, action);
  refuse(job.name);
  confirmDone("");
  dispatchEvent(new Event("redraw"));
  const least = new Promise((resolve) => setTimeout(resolve, LEAST_PENDING_MILLIS));
  let skipped;
  try {
    const answer = await change(job.name, { action, ...fields });
    const isPast = fields.slot || fields.from;
    if (isPast && !answer.slotsAsked) confirmDone(`${job.name} ${NOTHING_TO_RUN}`);
    else confirmDone(`${job.name} ${isPast ? `is asked to run ${count(answer.slotsAsked, "slot")}` : WORDS[action].done}. ${scopeOf(job, `node ${answer.node}`)}.`);
    // Other nodes have made the runs that a job which is only once per cluster has skipped here.
    skipped = !job.oncePerCluster && answer.skipped;
    return true;
  } catch (failure) {
    const certain = failure.status < 500;
    refuse(job.name, `${job.name} ${certain ? "was not" : "may not have been"} ${WORDS[action].failed}. ${failure.message}`);
    return false;
  } finally {
    dispatchEvent(new Event("reload"));
    await least;
    pending.delete(job.name);
    if (skipped) offer(`While paused, ${job.name} has skipped ${slotsOf(skipped)}.`, skipped.slots === 1 ? "Run it" : "Run them", () => runSlots(job, skipped));
    dispatchEvent(new Event("redraw"));
  }
}

/**
 * Runs the past slots that have no success. The server decides which those are, so a second press repeats nothing.
 * Only a single slot that somebody has typed can be repeated, after a question.
 */
export async function runSlots(job, { first, last }, mayRepeat = false) {
  const answer = await readJob(job.name, { from: first, to: last }).catch((failure) => ({ failure }));
  if (answer.failure) return refuse(job.name, `${job.name} was not ${WORDS.backfill.failed}. ${answer.failure.message}`);
  const { range } = answer;
  if (range.slots > 1) return act(job, "backfill", { from: range.first, to: range.last });
  const again = mayRepeat && range.leftOut > 0;
  if (again && !confirm(`Run ${job.name} again for ${slotsOf(range)}?\n\nIt is in no gap. If it has succeeded, its work is done a second time.`)) return false;
  return act(job, "run", { slot: range.first, again });
}

/** Gives a button its words and its action. It stays the same element from one poll to the next, so that it keeps the focus. */
export function showButton(button, job, text, press) {
  fill(button, text);
  button.setAttribute("aria-label", `${text}: ${job.name}`);
  button.setAttribute("aria-description", scopeOf(job));
  button.setAttribute("aria-disabled", isPending(job));
  button.onclick = (click) => click.detail < 2 && !isPending(job) && press();
}

/** Each action has a place of its own, so that no button turns into another under the pointer. */
export function showControls(box, job, mayChange) {
  if (!mayChange || !canChange(job)) return box.replaceChildren();
  if (!box.querySelector("button")) {
    box.replaceChildren(make("div", { class: "buttons" }, ...[1, 2, 3, 4].map(() => make("button", { type: "button" }))), note(" ", "scope"));
  }
  const onItsWay = pending.get(job.name);
  const offered = {
    [["pause", "resume"].includes(onItsWay) ? onItsWay : job.pausedItself ? "resume" : "pause"]: true,
    run: !job.isFamily,
    stop: runningFor(job) >= STOPPABLE_MILLIS || job.retryAt,
    withdraw: job.requestedAt || job.backfill,
  };
  Object.entries(offered).forEach(([action, shown], i) => {
    const button = box.firstChild.children[i];
    button.hidden = !shown && onItsWay !== action;
    showButton(button, job, WORDS[action][onItsWay === action ? "pending" : "label"], () => act(job, action));
  });
  fill(box.lastElementChild, scopeOf(job));
}
