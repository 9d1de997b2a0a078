// The choice between the server's time zone and the viewer's, which the browser remembers.

import { byId, fill, make } from "./dom.js";
import { showOwnZone, zones } from "./format.js";

const KEY = "punctual-zone";

const choice = byId("zones");
let wantsOwn = false;

function choose(own) {
  wantsOwn = own;
  showOwnZone(own);
}

try {
  choose(localStorage.getItem(KEY) === "own");
} catch {
  // The browser keeps nothing for this page, so it starts with the server's zone.
}

choice.onchange = () => {
  choose(choice.value === "own");
  dispatchEvent(new Event("redraw"));
  localStorage.setItem(KEY, choice.value);
};

export function showZones() {
  const { server, own } = zones();
  choice.hidden = false;
  choice.disabled = !own;
  fill(choice, make("option", { value: "server" }, `Times in ${server}, the server's${own ? "" : " and yours"}`), own && make("option", { value: "own" }, `Times in ${own}, yours`));
  choice.value = wantsOwn && own ? "own" : "server";
}
