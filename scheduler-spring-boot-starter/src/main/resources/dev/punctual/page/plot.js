// The durations and the lateness of a job's runs, each over their slots, with the gaps between them.

import { byId, drawing, fill } from "./dom.js";
import { count, dateTime, duration } from "./format.js";

const WIDTH = 1000;
const HEIGHT = 100;

// Of the runs that share a column, the greatest value is drawn.
const COLUMNS = 250;

const toneOf = (run) => (run.outcome === "success" ? "good" : "bad");

function median(runs) {
  const durations = runs.map((run) => run.durationMillis).sort((first, second) => first - second);
  return duration(durations[Math.floor(durations.length / 2)]);
}

function trendOf(newestFirst) {
  const successes = newestFirst.filter((run) => run.outcome === "success");
  const half = Math.floor(successes.length / 2);
  return half >= 2 && `A success took ${median(successes.slice(half))} in the older half of these runs, and ${median(successes.slice(0, half))} in the newer (medians).`;
}

function draw(figure, runs, field, gaps, xOf) {
  const most = runs.reduce((greatest, run) => Math.max(greatest, run[field] ?? 0), 0);
  const columns = { good: new Map(), bad: new Map() };
  for (const run of runs) {
    const x = Math.round((xOf(run.slot) * COLUMNS) / WIDTH) * (WIDTH / COLUMNS);
    columns[toneOf(run)].set(x, Math.max(columns[toneOf(run)].get(x) ?? 0, run[field] ?? 0));
  }
  const bars = (tone) => [...columns[tone]].map(([x, value]) => `M${x} ${HEIGHT}v${-Math.max(3, (HEIGHT * value) / (most || 1)).toFixed(1)}`).join("");
  const bands = gaps.map((gap) => `M${xOf(gap.first) - 3} 0H${xOf(gap.last) + 3}V${HEIGHT}H${xOf(gap.first) - 3}Z`).join("");
  fill(figure.querySelector("svg"), drawing("path", { class: "gap", d: bands }), drawing("path", { class: "good", d: bars("good") }), drawing("path", { class: "bad", d: bars("bad") }));
  fill(figure.querySelector("small"), `Highest: ${duration(most)}`);
}

/** Takes the runs, the newest first, and the gaps that lie in their time. */
export function showPlot(runs, gaps) {
  const times = [...runs.map((run) => run.slot), ...gaps.flatMap((gap) => [gap.first, gap.last])].map((time) => Date.parse(time));
  byId("plot").hidden = !times.length;
  if (!times.length) return;
  const first = times.reduce((least, time) => Math.min(least, time));
  const last = times.reduce((most, time) => Math.max(most, time));
  const xOf = (time) => Math.round(last === first ? WIDTH / 2 : 8 + ((WIDTH - 16) * (Date.parse(time) - first)) / (last - first));
  draw(byId("durations"), runs, "durationMillis", gaps, xOf);
  draw(byId("delays"), runs, "latenessMillis", gaps, xOf);
  const failed = runs.filter((run) => run.error).length;
  byId("durations").querySelector("svg").setAttribute("aria-label", `Durations of ${count(runs.length, "run")}, of which ${failed} did not succeed, with ${count(gaps.length, "gap")}`);
  fill(byId("span").firstChild, dateTime(first));
  fill(byId("span").lastChild, dateTime(last));
  fill(byId("trend"), trendOf(runs));
}
