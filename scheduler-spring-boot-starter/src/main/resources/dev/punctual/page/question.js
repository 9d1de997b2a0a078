// The question that comes before each action.

import { byId, fill, make } from "./dom.js";
import { inBothZones, upcoming } from "./format.js";

const dialog = byId("question");
const [no, yes] = dialog.querySelectorAll("button");

// The second half of a double click on the button that opened the question is no answer to it.
no.onclick = (click) => click.detail < 2 && dialog.close();
yes.onclick = (click) => click.detail < 2 && dialog.close("yes");
addEventListener("navigated", () => dialog.close());

/** Returns whether the person agrees. The lines say what will happen, to some past slots or at some times to come. */
export function ask({ title, lines, slots = [], times = [], answer }) {
  fill(dialog.querySelector("h2"), title);
  fill(dialog.querySelector("div"), ...lines.map((line) => line && make("p", {}, line)));
  const list = dialog.querySelector("ol");
  fill(list, ...[...slots.map(inBothZones), ...times.map(upcoming)].map((text) => make("li", {}, text)));
  list.hidden = !list.children.length;
  fill(yes, answer);
  dialog.returnValue = "";
  dialog.showModal();
  no.focus();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}
