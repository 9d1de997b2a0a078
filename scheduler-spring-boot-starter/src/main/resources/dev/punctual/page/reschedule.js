// The form that changes a job's schedule. Only a schedule whose times have been shown can be applied.

import { act, isPending, press } from "./actions.js";
import { canChange } from "./controls.js";
import { byId, fill, make, note } from "./dom.js";
import { scopeOf } from "./effects.js";
import { serverZone, upcoming } from "./format.js";
import { readJob } from "./server.js";
import { isOneOff } from "./state.js";

const TYPING_MILLIS = 250;
const REFRESH_MILLIS = 2000;
const KINDS = { cron: "cron", "fixed-rate": "fixedRate", "fixed-delay": "fixedDelay" };

const form = byId("reschedule");
const { kind, text, zone, apply, undo } = form.elements;
let job;
let isEdited = false;
let previewed;
let timer;
let edits = 0;

const zoneOfJob = () => job.cronZone ?? serverZone();

/** Spreads a schedule, as the page prints one, over the fields. Other text stays as it is. */
function spread(schedule) {
  const words = schedule.trim().split(/\s+/);
  const named = Object.hasOwn(KINDS, words[0]) && words.length > 1;
  if (named) kind.value = KINDS[words.shift()];
  const hasZone = kind.value === "cron" && words.length === (words[0].startsWith("@") ? 2 : 7) && /^([A-Za-z]|[+-]\d)/.test(words.at(-1));
  if (hasZone) zone.value = words.pop();
  if (named || hasZone) text.value = words.join(" ");
}

function typed() {
  const schedule = { [kind.value]: text.value };
  return kind.value === "cron" ? { ...schedule, zone: zone.value.trim() || zoneOfJob() } : schedule;
}

function forgetPreview() {
  edits++;
  previewed = undefined;
  clearTimeout(timer);
  fill(byId("preview"));
  fill(byId("advice"));
}

function startFromJob() {
  forgetPreview();
  isEdited = false;
  text.value = "";
  spread(job.schedule.split(", ")[0]);
  zone.value = zone.placeholder = zoneOfJob();
}

/** It asks again and again, so that the times stay fresh and an outage passes. */
async function preview() {
  const edit = ++edits;
  const schedule = typed();
  clearTimeout(timer);
  const answer = await readJob(job.name, schedule).catch((failure) => ({ failure }));
  if (edit !== edits) return;
  previewed = answer.failure ? undefined : schedule;
  if (answer.failure) fill(byId("advice"), note(answer.failure.message, "bad"));
  else if (byId("advice").querySelector(".bad")) fill(byId("advice"));
  fill(byId("preview"), previewed && "It would run at:", previewed && make("ol", {}, ...answer.preview.map((time) => make("li", {}, upcoming(time)))));
  timer = setTimeout(() => form.checkVisibility() && preview(), REFRESH_MILLIS);
  showFields();
}

function showFields() {
  byId("zone").hidden = kind.value !== "cron";
  text.placeholder = kind.value === "cron" ? "0 0 4 * * *" : "30s";
  apply.setAttribute("aria-disabled", !previewed || isPending(job));
  undo.setAttribute("aria-disabled", isPending(job));
}

form.oninput = (input) => {
  isEdited = true;
  if (input.inputType === "insertFromPaste") spread(text.value);
  forgetPreview();
  showFields();
  if (text.value.trim()) timer = setTimeout(preview, TYPING_MILLIS);
};
text.onchange = () => {
  const before = text.value;
  spread(before);
  if (text.value !== before) form.oninput({});
};
form.onsubmit = async (submit) => {
  submit.preventDefault();
  if (previewed) {
    const done = (answer) => `has its new schedule, ${answer.schedule}. ${scopeOf(answer, `node ${answer.node}`)}.`;
    if (await act(job.name, "reschedule", previewed, done)) startFromJob();
  } else if (!text.value.trim()) {
    fill(byId("advice"), note("Type a schedule first.", "bad"));
  } else {
    isEdited = true;
    await preview();
    if (previewed) fill(byId("advice"), note("Nothing has changed yet. Check these times, and then apply them."));
  }
};
undo.onclick = () => press(job, "reset");
addEventListener("navigated", () => {
  forgetPreview();
  job = undefined;
});

export function showForm(shown, mayChange) {
  const isStale = shown.name !== job?.name || (!isEdited && shown.schedule !== job.schedule);
  job = shown;
  if (isStale) startFromJob();
  form.hidden = !mayChange || !canChange(job) || job.oncePerCluster || (job.family !== null && isOneOff(job));
  byId("fixed").hidden = !mayChange || !job.oncePerCluster;
  undo.hidden = !job.rescheduled;
  apply.setAttribute("aria-label", `Apply the new schedule: ${job.name}`);
  fill(form.querySelector(".scope"), scopeOf(job));
  showFields();
}
