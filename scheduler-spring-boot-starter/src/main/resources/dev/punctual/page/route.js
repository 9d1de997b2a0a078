// What is shown, kept in the address. It is in the query, since a sign-in drops what follows a #.

const KEYS = ["job", "family", "search", "state", "offset"];

const queryOf = (view) => new URLSearchParams(KEYS.filter((key) => view[key]).map((key) => [key, view[key]])).toString();

export const route = () => Object.fromEntries([...new URLSearchParams(location.search)].filter(([key]) => KEYS.includes(key)));
export const viewKey = () => queryOf(route());
export const addressOf = (view) => `?${queryOf(view)}`;

/** Changes the search, the filter or the page of the view that is shown. */
export function refine(changes) {
  history.replaceState(history.state, "", addressOf({ ...route(), ...changes }));
}

/** Where the view was scrolled to, until it has been drawn again. */
let scrollToRestore = history.state?.scrollY;

export function restoreScroll() {
  if (scrollToRestore !== undefined) scrollTo(0, scrollToRestore);
  scrollToRestore = undefined;
}

function saveScroll() {
  if (scrollToRestore === undefined) history.replaceState({ scrollY }, "");
}

/** A link may also give the view after a #. */
function adoptFragment() {
  if (location.hash) history.replaceState(null, "", `?${location.hash.slice(1)}`);
}

function arrive() {
  adoptFragment();
  scrollToRestore = history.state?.scrollY ?? 0;
  dispatchEvent(new Event("navigated"));
}

history.scrollRestoration = "manual";
adoptFragment();
let scrolling;
addEventListener("scroll", () => {
  clearTimeout(scrolling);
  scrolling = setTimeout(saveScroll, 100);
});
addEventListener("popstate", arrive);
addEventListener("click", (click) => {
  const link = click.target.closest("a[href^='?']");
  if (!link || click.ctrlKey || click.metaKey || click.shiftKey) return;
  click.preventDefault();
  saveScroll();
  history.pushState(null, "", link.href);
  arrive();
});
