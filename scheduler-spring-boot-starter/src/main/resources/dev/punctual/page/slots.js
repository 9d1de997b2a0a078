// A job's recent slots as one strip, its gaps with a button each, and the form that runs any past slots.

import { act, canChange, runSlots, showButton } from "./controls.js";
import { badge, byId, fill, keyed, make, note } from "./dom.js";
import { asTyped, count, dateTime, slotsOf, whole, withOffset } from "./format.js";

const MOST_CELLS = 60;
const MOST_GAPS = 100;

const REASONS = {
  failed: "The last attempt failed.",
  stopped: "The run was stopped.",
  missed: "No run could start in time.",
  paused: "The job was paused or switched off.",
  declined: "An aspect or a decorator did not call the method.",
  "lock-error": "The lock store was down.",
};

const form = byId("rerun");
const toneOf = (gap) => (["paused", "stopped"].includes(gap.reason) ? "paused" : "bad");
let shownJob;

export function showSlots(job, mayChange) {
  const offers = mayChange && canChange(job);
  showStrip(job);
  const shown = job.gaps.slice(0, MOST_GAPS);
  const slotsIn = (gaps) => count(gaps.reduce((all, gap) => all + gap.slots, 0), "slot");
  showGaps(job, shown, offers);
  fill(byId("older-gaps"), job.gaps.length > MOST_GAPS && `Older gaps have ${slotsIn(job.gaps.slice(MOST_GAPS))} more. They show once these have been run or dismissed.`);
  byId("dismiss").hidden = !offers || !job.gaps.length;
  showButton(byId("dismiss"), job, "Dismiss the gaps", () => {
    const gaps = shown.map((gap) => `${gap.first}/${gap.last}`).join(",");
    if (confirm(`Dismiss the gaps of ${job.name}? ${slotsIn(shown)} will stay with no success, and will no longer be listed.`)) act(job, "dismiss", { gaps });
  });
  if (job.name !== shownJob?.name) form.reset();
  shownJob = job;
  form.hidden = !offers;
  form.elements.from.placeholder = form.elements.to.placeholder = asTyped(job.gaps[0]?.first ?? job.history?.[0]?.slot ?? job.now);
  showButton(form.elements.run, job, "Run these slots", () => true);
}

form.onsubmit = async (submit) => {
  submit.preventDefault();
  const { from, to } = form.elements;
  if (await runSlots(shownJob, { first: withOffset(from.value), last: withOffset(to.value.trim() || from.value) }, true)) form.reset();
};

/** Gaps are kept for longer than runs, so the strip begins with the oldest run that is known if the history may have been cut. */
function showStrip({ history, gaps, durable, backfill, oncePerCluster }) {
  const runs = (history ?? []).filter((run) => !run.onRequest);
  const successes = new Set(runs.filter((run) => run.outcome === "success").map((run) => run.slot));
  const begin = runs.length && history.length >= (durable ? 100 : 20) ? Math.min(...runs.map((run) => Date.parse(run.slot))) : -Infinity;
  const cells = [
    ...[...successes].map((slot) => ({ slot, tone: "running", title: `${dateTime(slot)}: success`, text: "✓" })),
    ...gaps.filter((gap) => Date.parse(gap.last) >= begin).map((gap) => ({ slot: gap.first, tone: toneOf(gap), title: `${slotsOf(gap)}: ${gap.reason}`, text: gap.slots > 1 ? `✕ ${whole(gap.slots)}` : "✕" })),
  ]
    .sort((first, second) => Date.parse(first.slot) - Date.parse(second.slot))
    .slice(-MOST_CELLS);
  fill(byId("strip"), ...cells.map(({ tone, title, text }) => make("li", { "data-tone": tone, title, "aria-label": title }, text)));
  const source = cells.length ? `From ${dateTime(cells[0].slot)}, the oldest first.` : "No slot has ended yet.";
  fill(byId("strip-note"), source, oncePerCluster && " These are only this node's; another may have run a slot that shows as a gap here.");
  byId("progress").hidden = !backfill;
  if (backfill) Object.assign(byId("progress"), { max: backfill.slots, value: backfill.ended });
}

function showGaps(job, gaps, offers) {
  const items = keyed(byId("gaps"), gaps.map((gap) => `${job.name} ${gap.first}`), () => make("li", { class: "bar" }, make("div"), make("button", { type: "button" })));
  gaps.forEach((gap, i) => {
    const [text, button] = items[i].children;
    fill(text, badge(gap.reason, toneOf(gap)), slotsOf(gap).replace(/^t/, "T"), note(REASONS[gap.reason]));
    button.hidden = !offers;
    showButton(button, job, gap.slots === 1 ? "Run this slot" : `Run these ${whole(gap.slots)} slots`, () => runSlots(job, gap));
    button.setAttribute("aria-label", `Run ${slotsOf(gap)}: ${job.name}`);
  });
}
