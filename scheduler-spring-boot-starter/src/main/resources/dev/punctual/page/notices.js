// What is said about each change, at the foot of the window.

import { byId, fill } from "./dom.js";

const DONE_MILLIS = 8000;

/** The last action that failed, by job. Each stays until it is dismissed, its job is tried again, or the screen is left. */
const refusals = new Map();
let doneTimer;

function say(id, text) {
  byId(id).hidden = !text;
  fill(byId(id).firstElementChild, text);
}

export function refuse(name, text) {
  if (text) refusals.set(name, text);
  else refusals.delete(name);
  say("refusal", [...refusals.values()].join("\n"));
}

/** What was said of an earlier action must not pass for the result of the next, or stay on another screen. */
export function clearNotices(name) {
  for (const refused of name ? [name] : [...refusals.keys()]) refuse(refused);
  confirmDone("");
  say("offer", "");
}

export function confirmDone(text) {
  say("done", text);
  clearTimeout(doneTimer);
  doneTimer = setTimeout(() => say("done", ""), DONE_MILLIS);
}

/** Stays until it is accepted or declined. */
export function offer(text, label, accept) {
  const [yes, no] = byId("offer").querySelectorAll("button");
  say("offer", text);
  fill(yes, label);
  no.onclick = () => say("offer", "");
  yes.onclick = () => {
    say("offer", "");
    accept();
  };
}

byId("refusal").querySelector("button").onclick = () => clearNotices();
addEventListener("navigated", () => clearNotices());
