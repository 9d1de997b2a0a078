// A job's recent slots as one strip, its gaps with a button each, and the form that runs any past slots.

import { confirmAndAct, runSlots } from "./actions.js";
import { canChange, showButton } from "./controls.js";
import { badge, byId, fill, keyed, make, note } from "./dom.js";
import { toDismiss } from "./effects.js";
import { count, dateOf, dateTime, END_OF_DAY, instantOf, sentence, slotsOf, START_OF_DAY, whole, zoneShown } from "./format.js";
import { isUnseen } from "./state.js";

const MOST_CELLS = 60;
const MOST_GAPS = 100;

// The clock that a durable job goes by may be a little behind the server's.
const CLOCK_SLACK_MILLIS = 2000;

const REASONS = {
  failed: "The last attempt failed.",
  stopped: "The run was stopped.",
  missed: "No run could start in time.",
  paused: "The job was paused or switched off.",
  declined: "An aspect or a decorator did not call the method.",
  "lock-error": "The lock store was down.",
  blocked: "The slot that it comes after has no success. It runs by itself once that one is repaired.",
};

const form = byId("rerun");
const toneOf = (gap) => (["paused", "stopped"].includes(gap.reason) ? "paused" : "bad");
const slotsIn = (gaps) => gaps.reduce((all, gap) => all + gap.slots, 0);

/** Only a slot that this node has begun is known not to have been another's. */
const mayBeAnothers = (job, gap) => job.oncePerCluster && !["failed", "stopped"].includes(gap.reason);

let shownJob;

export function showSlots(job, mayChange) {
  const offers = mayChange && canChange(job);
  byId("slots").hidden = isUnseen(job);
  showStrip(job);
  const shown = job.gaps.slice(0, MOST_GAPS);
  showGaps(job, shown, offers);
  fill(byId("older-gaps"), job.gaps.length > MOST_GAPS && `Older gaps have ${count(slotsIn(job.gaps.slice(MOST_GAPS)), "slot")} more. They show once these have been run or dismissed.`);
  byId("dismiss").hidden = !offers || !job.gaps.length;
  const gaps = shown.map((gap) => `${gap.first}/${gap.last}`).join(",");
  showButton(byId("dismiss"), job, "Dismiss the gaps", () => confirmAndAct(job.name, "dismiss", toDismiss(job, slotsIn(shown)), { gaps }));
  if (job.name !== shownJob?.name) form.reset();
  shownJob = job;
  form.hidden = !offers || job.oncePerCluster;
  form.elements.from.max = form.elements.to.max = dateOf(job.now);
  fill(form.querySelector("small"), `Both days are included, in ${zoneShown()}. The slots are listed before they run.`);
  showButton(form.elements.run, job, "List the slots", () => true);
}

form.onsubmit = async (submit) => {
  submit.preventDefault();
  const { from, fromTime, to, toTime } = form.elements;
  const first = instantOf(from.value, fromTime.value || START_OF_DAY);
  const isOneTime = fromTime.value && !to.value && !toTime.value;
  const end = isOneTime ? first : instantOf(to.value || from.value, toTime.value || END_OF_DAY);
  const now = Date.parse(shownJob.now) - CLOCK_SLACK_MILLIS;
  const last = !isOneTime && Date.parse(end) > now && Date.parse(first) < now ? new Date(now).toISOString() : end;
  if (await runSlots(shownJob.name, { first, last }, true)) form.reset();
};

const gapCell = (gap, why) => ({ slot: gap.last, tone: toneOf(gap), title: `${slotsOf(gap)}: ${why}`, text: gap.slots > 1 ? `✕ ${whole(gap.slots)}` : "✕" });

/** Each gap is in the strip, also a dismissed one. Those that are too old for a cell of their own share the first. */
function showStrip({ history, gaps, dismissedGaps, durable, backfill, oncePerCluster }) {
  const successes = new Set((history ?? []).filter((run) => run.outcome === "success" && !run.onRequest).map((run) => run.slot));
  const all = [
    ...[...successes].map((slot) => ({ slot, tone: "running", title: `${dateTime(slot)}: success`, text: "✓" })),
    ...gaps.map((gap) => ({ ...gapCell(gap, gap.reason), gap })),
    ...dismissedGaps.map((gap) => ({ ...gapCell(gap, `${gap.reason}, dismissed`), tone: "", gap })),
  ].sort((first, second) => Date.parse(first.slot) - Date.parse(second.slot));
  // The successes between the gaps from before the oldest kept run are not known one by one.
  const isCut = history?.length >= (durable ? 100 : 20);
  const begin = Math.max(all.length - MOST_CELLS, isCut ? all.findIndex((cell) => !cell.gap) : 0, 0);
  const older = all.slice(0, begin).filter((cell) => cell.gap);
  const lost = slotsIn(older.map((cell) => cell.gap));
  const cells = all.slice(begin);
  if (lost) cells.unshift({ tone: older.some((cell) => cell.tone) ? "bad" : "", title: `${count(lost, "earlier slot")} with no success`, text: `✕ ${whole(lost)} earlier` });
  fill(byId("strip"), ...cells.map(({ tone, title, text }) => make("li", { "data-tone": tone, title, "aria-label": title }, text)));
  fill(
    byId("strip-note"),
    !history ? "The successes are unknown while the store is down." : all.length ? `From ${dateTime(all[begin].gap?.first ?? all[begin].slot)}, the oldest first.` : "No slot has ended yet.",
    oncePerCluster ? " These are only this node's; another may have run a slot that shows as a gap here." : !durable && " Slots from before this node started are unknown.",
  );
  byId("progress").hidden = !backfill;
  if (backfill) Object.assign(byId("progress"), { max: backfill.slots, value: backfill.ended });
}

function showGaps(job, gaps, offers) {
  const items = keyed(byId("gaps"), gaps.map((gap) => `${job.name} ${gap.first}`), () => make("li", { class: "bar" }, make("div"), make("button", { type: "button" })));
  gaps.forEach((gap, i) => {
    const [text, button] = items[i].children;
    fill(text, badge(gap.reason, toneOf(gap)), sentence(slotsOf(gap)), note(REASONS[gap.reason]), note(mayBeAnothers(job, gap) && "That is so on this node only. Another node may have run it."));
    button.hidden = !offers || gap.reason === "blocked" || mayBeAnothers(job, gap);
    showButton(button, job, gap.slots === 1 ? "Run this slot" : `Run these ${whole(gap.slots)} slots`, () => runSlots(job.name, gap));
    button.setAttribute("aria-label", `Run ${slotsOf(gap)}: ${job.name}`);
  });
}
