// A moving chart of what this page has seen. Its labels are plain text, so they are never cut off.

import { drawing, fill, make } from "./dom.js";

const WINDOW_MILLIS = 120_000;

// The line breaks where the server was not heard for longer than this.
const GAP_MILLIS = 8000;

/** Draws a chart in a section, and returns the function that adds a value to it. */
export function liveChart(section, format) {
  const value = make("strong", {}, "–");
  const top = make("small");
  const picture = drawing("svg", { viewBox: "0 0 1000 100", preserveAspectRatio: "none", "aria-hidden": true });
  const line = picture.appendChild(drawing("path"));
  section.append(make("div", { class: "bar" }, value, top), picture, make("div", { class: "bar" }, make("small", {}, "2 min ago"), make("small", {}, "now")));
  let points = [];

  return (now, latest) => {
    points = [...points.filter((point) => now - point.at <= WINDOW_MILLIS), { at: now, value: latest }];
    const most = Math.max(...points.map((point) => point.value));
    const steps = points.map((point, i) => {
      const joined = i > 0 && point.at - points[i - 1].at < GAP_MILLIS;
      return `${joined ? "L" : "M"}${1000 - (1000 * (now - point.at)) / WINDOW_MILLIS} ${98 - (94 * point.value) / Math.max(1, most)}`;
    });
    line.setAttribute("d", steps.join(""));
    fill(value, format(latest));
    fill(top, `Highest: ${format(most)}`);
  };
}
