// One page of the jobs, with those in trouble first and each family as one row.

import { asJob, showControls } from "./controls.js";
import { badge, byId, fill, make, note, wrappable } from "./dom.js";
import { countsOf, showFamily } from "./family.js";
import { count, dateTime, inOtherZone, relative, whole } from "./format.js";
import { addressOf, route } from "./route.js";
import { failureOf, guaranteeOf, lastRunOf, needsAttention, noNextRunOf, scheduleOf, stateOf, troublesIn } from "./state.js";
import { isPointerMoving, neverShrink, pointedAt } from "./steady.js";

export const PAGE_SIZE = 50;

// A job keeps its place for so long after its trouble, so that one which fails and is retried does not go up and down.
const SETTLING_MILLIS = 60_000;

const body = byId("jobs").querySelector("tbody");
const rows = new Map();
const troubledAt = new WeakMap();

const linkTo = (view, name) => make("a", { href: addressOf(view) }, ...wrappable(name));

function rowOf(key) {
  if (!rows.has(key)) {
    const cell = (name, label) => make("td", { role: "cell", class: name, "data-label": label });
    const head = make("th", { role: "rowheader", scope: "row" }, make("div"), make("div"));
    const cells = [cell("state", ""), cell("next", "Next run"), cell("last", "Last run"), cell("controls", "")];
    rows.set(key, make("tr", { role: "row", "data-job": key }, head, ...cells));
  }
  return rows.get(key);
}

function markTrouble(row, isTroubled) {
  row.classList.toggle("troubled", isTroubled);
  if (isTroubled) troubledAt.set(row, performance.now());
}

function showFamilyRow({ members, matching, ...worst }, families, mayChange) {
  const row = rowOf(worst.family);
  const [head, state, next, last, controls] = row.children;
  const troubles = troublesIn(members);
  markTrouble(row, troubles.length > 0);
  fill(head.firstChild, linkTo({ ...route(), family: worst.family, offset: 0 }, worst.family));
  fill(head.lastChild, note(`Family of ${count(members.jobs, "job")}${matching < members.jobs ? `, of which ${whole(matching)} match` : ""}`), note(`Guarantee: ${guaranteeOf(worst)}`));
  fill(
    state,
    ...troubles.map((text) => badge(text, "bad")),
    !troubles.length && !members.acknowledged && badge(worst.oncePerCluster ? "no trouble on this node" : "no trouble"),
    members.acknowledged > 0 && badge(`${whole(members.acknowledged)} failing, acknowledged`, "paused"),
    members.paused > 0 && badge(`${whole(members.paused)} paused`, "paused"),
    note(countsOf(members)),
  );
  fill(next);
  fill(last, needsAttention(worst) && note(`Worst: ${worst.name}`));
  const known = families.find((each) => each.name === worst.family);
  showControls(controls, asJob(known ?? {}, members), mayChange && known);
  return row;
}

function showJobRow(job, mayChange) {
  const row = rowOf(job.name);
  const [head, state, next, last, controls] = row.children;
  markTrouble(row, needsAttention(job));
  fill(head.firstChild, linkTo({ job: job.name }, job.name));
  fill(head.lastChild, note(scheduleOf(job)), note(`Guarantee: ${guaranteeOf(job)}`));
  fill(state, ...stateOf(job));
  fill(next, ...(noNextRunOf(job) ? [noNextRunOf(job)] : [dateTime(job.nextRun), note(relative(job.nextRun)), note(inOtherZone(job.nextRun))]));
  fill(last, lastRunOf(job), note(failureOf(job), "cut"));
  showControls(controls, job, mayChange);
  return row;
}

function inSteadyOrder(wanted, current) {
  const wasTroubled = (row) => performance.now() - troubledAt.get(row) < SETTLING_MILLIS;
  if (wanted.every((row) => row.classList.contains("troubled") || !wasTroubled(row))) return wanted;
  return [...wanted.filter(wasTroubled).sort((first, second) => current.indexOf(first) - current.indexOf(second)), ...wanted.filter((row) => !wasTroubled(row))];
}

export function showList(overview, familyName, mayChange) {
  const { jobs, families, total, offset } = overview;
  const current = [...body.children];
  const wanted = inSteadyOrder(jobs.map((job) => (job.members ? showFamilyRow(job, families, mayChange) : showJobRow(job, mayChange))), current);
  const sameRows = wanted.length === current.length && wanted.every((row) => row.parentNode === body);
  // A row must not move from under a pointer that rests on a button, or is on its way to one.
  const isAimedAt = body.contains(pointedAt() ?? null) || (body.matches(":hover") && isPointerMoving());
  if (!sameRows || (!isAimedAt && wanted.some((row, i) => row !== current[i]))) {
    body.replaceChildren(...wanted);
    for (const [key, row] of rows) if (!row.parentNode) rows.delete(key);
  }
  byId("jobs").classList.toggle("read-only", !mayChange);
  showFamily(overview, mayChange);
  neverShrink(wanted);
  fill(byId("list-title"), familyName ? `Members of ${familyName}` : "All jobs");
  fill(byId("range"), total ? `${whole(offset + 1)} to ${whole(offset + jobs.length)} of ${whole(total)}.` : "No job matches.");
  byId("pager").hidden = total <= PAGE_SIZE;
  byId("previous").disabled = offset === 0;
  byId("next").disabled = offset + jobs.length >= total;
}
