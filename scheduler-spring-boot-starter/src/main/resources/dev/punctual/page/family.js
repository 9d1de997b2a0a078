// One family: how its members stand, and who has changed it.

import { showChanges } from "./changes.js";
import { asJob, showControls } from "./controls.js";
import { badge, byId, fill, make, note } from "./dom.js";
import { count, whole } from "./format.js";
import { guaranteeOf, pauseBy } from "./state.js";

const part = (selector) => byId("family").querySelector(selector);

export const countsOf = ({ waiting, due, running, failedForGood }) =>
  `${whole(waiting)} waiting, ${whole(due)} due, ${whole(running)} running, ${whole(failedForGood)} failed`;

export function showFamily({ family }, mayChange) {
  byId("family").hidden = !family;
  byId("search").placeholder = !family ? "Search by name" : family.searchesWholeKeys ? "Search for a whole key" : "Search by key";
  if (!family) return;
  const { members } = family;
  fill(part("h2"), `Family ${family.name}`);
  showControls(part(".controls"), asJob(family, members), mayChange);
  fill(
    part(".state"),
    family.paused && badge(family.durable ? "paused" : "paused on this node", "paused"),
    note(pauseBy(family.pausedBy)),
    note(`${count(members.jobs, "member")}${family.durable ? "" : " on this node"}: ${countsOf(members)}`),
    note(members.troubles["store-down"] > 0 && "Its store is down, so these counts are as this node last read them", "bad"),
    note(family.searchesWholeKeys && "With so many members, a search finds only a whole key"),
  );
  fill(part(".guarantee"), make("strong", {}, `Guarantee: ${guaranteeOf(family)}.`), ` ${family.guaranteeReason}`);
  showChanges(part(".changes"), family.changes, family.durable);
}
