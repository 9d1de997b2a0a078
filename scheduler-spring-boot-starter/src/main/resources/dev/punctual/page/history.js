// A job's past runs and changes: the latest ones as they come, or those of a range of dates.

import { showChanges } from "./changes.js";
import { badge, byId, cell, fill, make, note } from "./dom.js";
import { count, dateTime, duration, END_OF_DAY, exception, instantOf, START_OF_DAY, whole, zoneShown } from "./format.js";
import { showPlot } from "./plot.js";
import { readJob } from "./server.js";
import { isUnseen } from "./state.js";

const ROWS = 100;
const ALWAYS = { historyFrom: "1970-01-01T00:00Z", historyTo: "9999-01-01T00:00Z" };

const form = byId("dates");
const part = (selector) => byId("history").querySelector(selector);
const toneOf = (run) => ({ success: "running", stopped: "paused" })[run.outcome] ?? "bad";

export const slotOf = (run) => `${run.onRequest ? "Request of " : ""}${dateTime(run.slot)}`;

let job;

/** The range that was asked for, with its answer or its failure once that has come. Undefined for the latest runs. */
let range;
let rowsShown = ROWS;

/** What the plot and the table were last drawn from. A range may have 100,000 runs, and does not change. */
let drawn;

function choose(chosen) {
  range = chosen;
  rowsShown = ROWS;
  dispatchEvent(new Event("redraw"));
}

async function readRange(query, words) {
  const asked = { query, words };
  choose(asked);
  Object.assign(asked, await readJob(job.name, query).then((answer) => ({ answer }), (failure) => ({ failure })));
  dispatchEvent(new Event("redraw"));
}

form.onsubmit = (submit) => {
  submit.preventDefault();
  const { first, last } = form.elements;
  const query = { historyFrom: instantOf(first.value, START_OF_DAY), historyTo: instantOf(last.value || first.value, END_OF_DAY) };
  readRange(query, `for the slots from ${dateTime(query.historyFrom)} to ${dateTime(query.historyTo)}`);
};
form.elements.all.onclick = () => readRange(ALWAYS, "in all");
form.elements.latest.onclick = () => choose(undefined);
byId("more").onclick = () => {
  rowsShown += ROWS;
  dispatchEvent(new Event("redraw"));
};
addEventListener("navigated", () => {
  range = undefined;
  rowsShown = ROWS;
  form.reset();
});

function describe(runs) {
  const where = job.durable ? "of the cluster" : "on this node";
  if (isUnseen(job)) return "Unknown on this node, which is no worker.";
  if (range?.failure) return range.failure.message;
  if (!runs) return range ? "Loading…" : "Unknown while the store is down.";
  const kept = `the latest ${job.durable ? 100 : 20} runs${job.settings["keep-runs"] ? `, and those of the last ${job.settings["keep-runs"]}` : ""}`;
  if (range) return `${count(runs.length, "run")} ${where} ${runs.length === 1 ? "is" : "are"} kept ${range.words}. The job keeps ${kept}.`;
  return runs.length ? `The latest ${count(runs.length, "run")} ${where}.` : `No run ${where} has ended yet.`;
}

/** The runs before the oldest that is shown may only have been left out, so gaps from before that are left out too. */
function gapsBeside(runs, { gaps, dismissedGaps }) {
  const mayBeCut = runs.length >= (job.durable ? 100 : 20);
  const oldest = mayBeCut ? runs.reduce((least, run) => Math.min(least, Date.parse(run.slot)), Infinity) : -Infinity;
  const from = range && range.query !== ALWAYS ? Date.parse(range.query.historyFrom) : oldest;
  const to = range ? Date.parse(range.query.historyTo) : Infinity;
  const within = (time) => new Date(Math.min(to, Math.max(from, Date.parse(time)))).toISOString();
  return [...gaps, ...dismissedGaps].filter((gap) => Date.parse(gap.last) >= from && Date.parse(gap.first) <= to).map((gap) => ({ first: within(gap.first), last: within(gap.last) }));
}

const rowOf = (run) =>
  make(
    "tr",
    { role: "row" },
    make("th", { role: "rowheader", scope: "row" }, dateTime(run.start), note(run.latenessMillis >= 1000 && `${duration(run.latenessMillis)} late`)),
    cell("", badge(run.outcome, toneOf(run)), note(run.error && exception(run.error), "cut")),
    cell("Took", duration(run.durationMillis)),
    cell("For", slotOf(run), note(run.attempt > 1 && `Attempt ${run.attempt}`), note(run.requestedBy && `Asked for by ${run.requestedBy}`)),
    cell("Node", run.node, note(run.traceId && `Trace ${run.traceId}`)),
  );

export function showHistory(shown) {
  job = shown;
  const source = range ? range.answer : job;
  const runs = source?.history ?? [];
  fill(part("p"), describe(source?.history));
  form.elements.latest.hidden = !range;
  const wanted = [source, rowsShown, zoneShown()];
  if (wanted.every((each, i) => each === drawn?.[i])) return;
  drawn = wanted;
  showPlot(runs, source?.history ? gapsBeside(runs, source) : []);
  part("table").hidden = !runs.length;
  fill(part("tbody"), ...runs.slice(0, rowsShown).map(rowOf));
  byId("more").hidden = runs.length <= rowsShown;
  fill(byId("more"), `Show more, of ${whole(runs.length - rowsShown)} older runs`);
  fill(byId("changes-title"), range?.answer ? "Changes in the range of the history" : "Changes");
  showChanges(byId("changes"), (range?.answer ?? job).changes?.slice(0, 1000), job.durable);
}
