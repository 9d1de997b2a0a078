// The nodes that have durable jobs, and what is stored of jobs that this node does not have.

import { act, showButton } from "./controls.js";
import { badge, byId, cell, fill, keyed, make, note } from "./dom.js";
import { duration, relative } from "./format.js";

const TOLERATED_CLOCK_MILLIS = 1000;

export function showCluster({ nodes, node: own, orphans }, mayChange) {
  byId("nodes").hidden = !nodes.length;
  fill(byId("nodes").querySelector("tbody"), ...nodes.map((node) => rowOf(node, own)));
  byId("orphans").hidden = !orphans.length;
  const items = keyed(byId("orphans").querySelector("ol"), orphans, (name) => make("li", { class: "bar" }, make("span", {}, name), make("button", { type: "button" })));
  orphans.forEach((name, i) => {
    const job = { name, durable: true };
    items[i].lastChild.hidden = !mayChange;
    showButton(items[i].lastChild, job, "Forget", () => confirm(`Delete all that is stored of ${name}? This takes some seconds, and is refused if another worker still has it.`) && act(job, "forget"));
  });
}

function rowOf(node, own) {
  const error = node.clockErrorMillis;
  return make(
    "tr",
    { role: "row" },
    make("th", { role: "rowheader", scope: "row" }, node.name, note(node.name === own && "This node")),
    cell("", badge(node.alive ? "alive" : "silent", node.alive ? "running" : "bad"), note(!node.alive && `Last seen ${relative(node.lastSeen)}`), note(!node.worker && "No worker")),
    cell("Version", node.version),
    cell("Clock", Math.abs(error) > TOLERATED_CLOCK_MILLIS ? note(`${duration(Math.abs(error))} ${error > 0 ? "ahead" : "behind"}`, "bad") : "Agrees"),
    cell("Schedules", ...node.disagreesOn.map((schedule) => note(`Would have ${schedule}`, "bad")), !node.disagreesOn.length && "As stored"),
  );
}
