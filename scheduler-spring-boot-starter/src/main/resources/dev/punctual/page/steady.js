// Keeps what a person is looking at, pointing at or has focused in its place, whatever changes around it.

const RELEASE_MILLIS = 2000;

let pointer;
let movedAt = 0;

/** How far the page is shifted, where it could not be scrolled far enough. */
let shift = 0;

/** The elements that have been kept from shrinking. */
const grown = new Set();

addEventListener("pointermove", (move) => {
  pointer = move.pointerType === "mouse" ? move : undefined;
  movedAt = performance.now();
});
document.documentElement.addEventListener("pointerleave", () => (pointer = undefined));
addEventListener("navigated", () => {
  shiftTo(0);
  letShrink();
});

// A phone's height changes whenever its address bar comes or goes.
let width = innerWidth;
addEventListener("resize", () => {
  if (width !== innerWidth) letShrink();
  width = innerWidth;
});

function shiftTo(pixels) {
  shift = pixels;
  document.querySelector("main").style.top = `${pixels}px`;
}

/** Keeps elements as high as they have been, so that a line which comes and goes moves nothing twice. */
export function neverShrink(elements) {
  const heights = elements.map((element) => element.getBoundingClientRect().height);
  elements.forEach((element, i) => {
    // The row of a table takes its height as a least height, and has no other.
    element.style[getComputedStyle(element).display === "table-row" ? "height" : "minHeight"] = `${heights[i]}px`;
    grown.add(element);
  });
  for (const element of grown) if (!element.isConnected) grown.delete(element);
}

function letShrink() {
  for (const element of grown) element.style.height = element.style.minHeight = "";
  grown.clear();
}

export const pointedAt = () => pointer && document.elementFromPoint(pointer.clientX, pointer.clientY)?.closest("main button, main a");
export const isPointerMoving = () => performance.now() - movedAt < RELEASE_MILLIS;

/** On a page that is scrolled, this is the first row or section that begins in the window. */
const lookedAt = () =>
  scrollY > 0 ? [...document.querySelectorAll("#jobs tbody tr:not(.troubled), main section")].find((each) => each.checkVisibility() && each.getBoundingClientRect().top >= 0) : undefined;

/** A button that has gone hands the focus to its section, from where the next Tab goes on. */
function keepFocus(focused, section) {
  if (!section || (document.activeElement === focused && focused.checkVisibility())) return;
  const heir = [focused, section, ...document.querySelectorAll("main > div")].find((each) => each.isConnected && each.checkVisibility() && !each.disabled);
  if (heir !== focused) heir?.setAttribute("tabindex", -1);
  heir?.focus({ preventScroll: true });
}

export function steadily(change) {
  const focused = document.activeElement;
  const section = focused.closest("main section");
  const pointed = pointedAt();
  const anchor = pointed ?? lookedAt();
  const top = anchor?.getBoundingClientRect().top;
  change();
  keepFocus(focused, section);
  if (anchor?.checkVisibility()) scrollBy(0, anchor.getBoundingClientRect().top - top);
  if (pointed?.checkVisibility()) shiftTo(shift + top - pointed.getBoundingClientRect().top);
  else if (!isPointerMoving()) shiftTo(0);
}
