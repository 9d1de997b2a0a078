// The nodes that have durable jobs, and what is stored of jobs that this node does not have.

import { confirmAndAct } from "./actions.js";
import { showButton } from "./controls.js";
import { badge, byId, cell, fill, keyed, make, note } from "./dom.js";
import { toForget } from "./effects.js";
import { dateTime, duration } from "./format.js";

const TOLERATED_CLOCK_MILLIS = 1000;

/** Lists what is wrong with the nodes. Whether one lives is unknown while the database is down. */
export function troublesOfNodes(nodes) {
  if (nodes.some((node) => node.alive === null)) return ["the database is down"];
  const silent = nodes.filter((node) => !node.alive);
  return [
    ...(nodes.length && !nodes.some((node) => node.alive && node.worker) ? ["no worker is alive"] : []),
    ...(silent.length > 3 ? [`${silent.length} nodes are silent`] : silent.map((node) => `node ${node.name} is silent`)),
  ];
}

export function showCluster({ nodes, node: own, orphans }, mayChange) {
  byId("nodes").hidden = !nodes.length;
  fill(byId("nodes").querySelector("tbody"), ...nodes.map((node) => rowOf(node, own)));
  byId("orphans").hidden = !orphans.length;
  const items = keyed(byId("orphans").querySelector("ol"), orphans, (name) => make("li", { class: "bar" }, make("span", {}, name), make("button", { type: "button" })));
  orphans.forEach((name, i) => {
    items[i].lastChild.hidden = !mayChange;
    showButton(items[i].lastChild, { name }, "Forget", () => confirmAndAct(name, "forget", toForget(name)));
  });
}

function rowOf(node, own) {
  const error = node.clockErrorMillis;
  return make(
    "tr",
    { role: "row" },
    make("th", { role: "rowheader", scope: "row" }, node.name, note(node.name === own && "This node")),
    cell("Host", node.host, note(node.address ?? "Its address is unknown")),
    cell("", node.alive === null ? badge("unknown") : badge(node.alive ? "alive" : "silent", node.alive ? "running" : "bad"), note(!node.alive && `Last seen ${dateTime(node.lastSeen)}`), note(!node.worker && "No worker")),
    cell("Version", node.version),
    cell("Clock", Math.abs(error) > TOLERATED_CLOCK_MILLIS ? note(`${duration(Math.abs(error))} ${error > 0 ? "ahead" : "behind"}`, "bad") : "Agrees"),
    cell("Schedules", ...node.disagreesOn.map((schedule) => note(`Would have ${schedule}`, "bad")), !node.disagreesOn.length && "As stored"),
  );
}
