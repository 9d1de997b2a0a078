// The buttons that change a job or a family.

import { actionOnItsWay, isPending, press, WORDS } from "./actions.js";
import { fill, make } from "./dom.js";
import { runningFor } from "./state.js";

// A shorter run would be over before anybody had reached the button.
const STOPPABLE_MILLIS = 2000;

export const canChange = (job) => !["disabled", "finished"].includes(job.state);

/** Lets a family have the controls of a job. */
export const asJob = (family, members) => ({ ...family, pausedItself: family.paused, isFamily: true, hasFailed: members.failedForGood > 0 });

/** Gives a button its words and its action. It stays the same element from one poll to the next, so that it keeps the focus. */
export function showButton(button, job, text, action) {
  fill(button, text);
  button.setAttribute("aria-label", `${text}: ${job.name}`);
  button.setAttribute("aria-disabled", isPending(job));
  button.onclick = (click) => click.detail < 2 && action();
}

function labelOf(job, action) {
  if (actionOnItsWay(job) === action) return WORDS[action].pending;
  if (!["pause", "resume"].includes(action)) return WORDS[action].label;
  return WORDS[action].label + (job.oncePerCluster ? " here" : job.isFamily ? " all" : "");
}

/** Each action has a place of its own, so that no button turns into another under the pointer. */
export function showControls(box, job, mayChange) {
  if (!mayChange || !canChange(job)) return box.replaceChildren();
  if (!box.firstChild) box.append(make("div", { class: "buttons" }, ...[1, 2, 3, 4].map(() => make("button", { type: "button" }))));
  const onItsWay = actionOnItsWay(job);
  const offered = [
    [["pause", "resume"].includes(onItsWay) ? onItsWay : job.pausedItself ? "resume" : "pause", true],
    job.isFamily ? ["repair", job.hasFailed] : ["run", true],
    ["stop", runningFor(job) >= STOPPABLE_MILLIS || job.retryAt],
    ["withdraw", job.requestedAt || job.backfill],
  ];
  offered.forEach(([action, shown], i) => {
    const button = box.firstChild.children[i];
    button.hidden = !shown && onItsWay !== action;
    showButton(button, job, labelOf(job, action), () => press(job, action));
  });
}
