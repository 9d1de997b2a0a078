// Whether this user may change jobs. The server cannot always know, as behind a proxy, so the page sends a change that does nothing.

import { change } from "./server.js";

const AGAIN_MILLIS = 10_000;

let asked = { at: -Infinity };
let answer;

/** Returns whether there are to be controls and, if it is known that there are not, why. */
export function accessOf({ writable, user }) {
  if (writable === false) return { mayChange: false, why: user ? `${user} is not allowed to change jobs here.` : "No changes are allowed here. See management.endpoint.punctual.access." };
  if (user !== asked.user || (!answer?.mayChange && performance.now() - asked.at > AGAIN_MILLIS)) ask(user);
  return answer ?? { mayChange: false };
}

async function ask(user) {
  asked = { user, at: performance.now() };
  const failure = await change("page", { action: "check" }).then(() => undefined, (refusal) => refusal);
  // Any other failure says nothing about the user, and a button that meets it will say what it is.
  answer = [401, 403].includes(failure?.status) ? { mayChange: false, why: failure.message } : { mayChange: true };
  dispatchEvent(new Event("redraw"));
}
