// Keeps the button or link that the pointer rests on in its place, whatever grows or shrinks above it.

const RELEASE_MILLIS = 2000;

let pointer;
let movedAt = 0;

/** How far the page is shifted, where it could not be scrolled far enough. */
let shift = 0;

addEventListener("pointermove", (move) => {
  pointer = move.pointerType === "mouse" ? move : undefined;
  movedAt = performance.now();
});
document.documentElement.addEventListener("pointerleave", () => (pointer = undefined));
addEventListener("navigated", () => shiftTo(0));

function shiftTo(pixels) {
  shift = pixels;
  document.querySelector("main").style.top = `${pixels}px`;
}

export const pointedAt = () => pointer && document.elementFromPoint(pointer.clientX, pointer.clientY)?.closest("main button, main a");
export const isPointerMoving = () => performance.now() - movedAt < RELEASE_MILLIS;

export function steadily(change) {
  const anchor = pointedAt();
  const top = anchor?.getBoundingClientRect().top;
  change();
  if (anchor?.checkVisibility()) {
    scrollBy(0, anchor.getBoundingClientRect().top - top);
    shiftTo(shift + top - anchor.getBoundingClientRect().top);
  } else if (!isPointerMoving()) {
    shiftTo(0);
  }
}
