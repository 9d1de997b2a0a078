// Everything from the server reaches the page through these, and only ever as text.

export const byId = (id) => document.getElementById(id);

export function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.filter(Boolean));
  return element;
}

/** Makes an element of a picture. */
export function drawing(tag, attributes = {}) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

/** Changes nothing that is the same, so that a selection, the focus and a screen reader stay put. */
export function fill(parent, ...children) {
  const fresh = make("div", {}, ...children).childNodes;
  const same = fresh.length === parent.childNodes.length && [...fresh].every((node, i) => node.isEqualNode(parent.childNodes[i]));
  if (!same) parent.replaceChildren(...fresh);
}

export function fillList(list, pairs) {
  fill(list, ...pairs.flatMap(([term, value]) => [make("dt", {}, term), make("dd", {}, String(value))]));
}

/** Gives a list one child for each key. A child whose key stays is kept, and so is its focus. */
export function keyed(list, keys, makeChild) {
  const known = new Map([...list.children].map((child) => [child.dataset.key, child]));
  const wanted = keys.map((key) => known.get(key) ?? makeChild(key));
  wanted.forEach((child, i) => (child.dataset.key = keys[i]));
  if (wanted.length !== known.size || wanted.some((child, i) => child !== list.children[i])) list.replaceChildren(...wanted);
  return wanted;
}

/** Lets a name or a place in the code wrap after its dots, and a very long word before its capitals. */
export const wrappable = (text) =>
  text
    .split(/(?<=[.:_])(?=\p{L})|(?<=\S)(?=\()/u)
    .flatMap((piece) => (/\S{24}/.test(piece) ? piece.split(/(?<=\p{Ll})(?=\p{Lu})/u) : piece))
    .flatMap((piece, i) => [i > 0 && make("wbr"), piece]);

export const cell = (label, ...content) => make("td", { role: "cell", "data-label": label }, ...content);
export const badge = (word, tone = word) => make("span", { class: "badge", "data-tone": tone }, word);
export const note = (text, tone = "") => text && make("small", { class: tone }, ...wrappable(text));
