// One page of the jobs, with those in trouble first and each family as one row.

import { showControls } from "./controls.js";
import { badge, byId, fill, make, note, wrappable } from "./dom.js";
import { count, dateTime, duration, relative, whole } from "./format.js";
import { refuse } from "./notices.js";
import { addressOf, route } from "./route.js";
import { failureOf, noNextRunOf, scheduleOf, stateOf, troublesIn } from "./state.js";
import { isPointerMoving, pointedAt } from "./steady.js";

export const PAGE_SIZE = 50;

// Where a row has moved, a click so soon after was meant for the row that was there.
const REACTION_MILLIS = 700;

const body = byId("jobs").querySelector("tbody");
const rows = new Map();
const movedAt = new WeakMap();

body.addEventListener(
  "click",
  (click) => {
    const row = click.target.closest("button")?.closest("tr");
    if (click.detail > 0 && row && performance.now() - movedAt.get(row) < REACTION_MILLIS) {
      click.stopPropagation();
      refuse(row.dataset.job, `Nothing was done to ${row.dataset.job}, because the list had just moved. Check the name, and press again.`);
    }
  },
  { capture: true },
);

const linkTo = (view, name) => make("a", { href: addressOf(view) }, ...wrappable(name));

/** Lets a family have the controls of a job. */
const asJob = ({ name, paused, durable }) => ({ name, durable, pausedItself: paused, isFamily: true });

function rowOf(key) {
  if (!rows.has(key)) {
    const cell = (name, label) => make("td", { role: "cell", class: name, "data-label": label });
    const head = make("th", { role: "rowheader", scope: "row" }, make("div"), make("div"));
    const cells = [cell("state", ""), cell("next", "Next run"), cell("last", "Last run"), cell("controls", "")];
    rows.set(key, make("tr", { role: "row", "data-job": key }, head, ...cells));
  }
  return rows.get(key);
}

function showRow(job, families, mayChange) {
  const family = job.members;
  const row = rowOf(family ? job.family : job.name);
  const [head, state, next, last, controls] = row.children;
  row.classList.toggle("troubled", job.troubles.length > 0);
  fill(head.firstChild, family ? linkTo({ ...route(), family: job.family, offset: 0 }, job.family) : linkTo({ job: job.name }, job.name));
  if (family) {
    const troubles = troublesIn(family);
    fill(head.lastChild, note(`Family of ${count(family.jobs, "job")}${job.matching < family.jobs ? `, of which ${whole(job.matching)} match` : ""}`));
    fill(state, ...troubles.map((text) => badge(text, "bad")), !troubles.length && badge("no trouble"), family.paused && badge(`${whole(family.paused)} paused`, "paused"));
    fill(next);
    fill(last, job.troubles.length && note(`Worst: ${job.name}`));
    const known = families.find((each) => each.name === job.family);
    showControls(controls, asJob(known ?? {}), mayChange && known);
    return row;
  }
  const run = job.lastRun;
  fill(head.lastChild, note(scheduleOf(job)));
  fill(state, ...stateOf(job));
  fill(next, job.nextRun ? dateTime(job.nextRun) : noNextRunOf(job), note(job.nextRun && relative(job.nextRun)));
  fill(last, run ? `${run.outcome} ${relative(run.start)}, took ${duration(run.durationMillis)}` : "–", note(failureOf(job), "cut"));
  showControls(controls, job, mayChange);
  return row;
}

export function showList({ jobs, families, total, offset }, family, mayChange) {
  const wanted = jobs.map((job) => showRow(job, families, mayChange));
  const current = [...body.children];
  const sameRows = wanted.length === current.length && wanted.every((row) => row.parentNode === body);
  // A row must not move from under a pointer that rests on a button, or is on its way to one.
  const isAimedAt = body.contains(pointedAt() ?? null) || (body.matches(":hover") && isPointerMoving());
  if (!sameRows || (!isAimedAt && wanted.some((row, i) => row !== current[i]))) {
    const focused = document.activeElement;
    wanted.forEach((row, i) => current[i] && row !== current[i] && movedAt.set(row, performance.now()));
    body.replaceChildren(...wanted);
    if (body.contains(focused)) focused.focus({ preventScroll: true });
    for (const [key, row] of rows) if (!row.parentNode) rows.delete(key);
  }
  byId("jobs").classList.toggle("read-only", !mayChange);
  const opened = families.find((each) => each.name === family);
  showControls(byId("family-controls"), asJob(opened ?? {}), mayChange && opened);
  fill(byId("list-title"), family ? `Family ${family}` : "All jobs");
  const range = total ? `${whole(offset + 1)} to ${whole(offset + jobs.length)} of ${whole(total)}.` : "No job matches.";
  fill(byId("range"), range);
  byId("pager").hidden = total <= PAGE_SIZE;
  byId("previous").disabled = offset === 0;
  byId("next").disabled = offset + jobs.length >= total;
}
