// The calls to the endpoint. A failure is an Error whose message a person can act on.

const READ_MILLIS = 3000;

// A job's history may wait for its database, and a pause for the other nodes.
const SLOW_MILLIS = 15_000;

// A family may have 100,000 members to ask for.
const REPAIR_MILLIS = 120_000;

let csrf;

/** The nodes that have answered, and whether the answers have gone back and forth between them. */
const nodesSeen = [];
let isBalanced = false;

async function call(path, init, limitMillis) {
  let response;
  let text;
  try {
    response = await fetch(location.pathname.replace(/\/$/, "") + path, {
      ...init,
      cache: "no-store",
      redirect: "manual",
      signal: AbortSignal.timeout(limitMillis),
      headers: { Accept: "application/json", "X-Requested-With": "XMLHttpRequest", "Punctual-Page": "1", ...init.headers },
    });
    text = await response.text();
  } catch (failure) {
    throw problem(failure.name === "TimeoutError" ? `The server did not answer in ${limitMillis / 1000} s.` : "The server cannot be reached.");
  }
  csrf = response.headers.get("Punctual-Csrf")?.split(" ") ?? csrf;
  const body = read(response, text, init.method === "POST");
  isBalanced ||= nodesSeen.includes(body.node) && nodesSeen.at(-1) !== body.node;
  if (nodesSeen.at(-1) !== body.node && !isBalanced) nodesSeen.push(body.node);
  return body;
}

function refusalOf(status, isChange) {
  // A token that is kept in a cookie is good on every node.
  if (isBalanced && csrf && !csrf[0].includes("XSRF")) {
    return `The server refused (${status}). Several nodes answer here in turn, and one does not accept another's session or CSRF token. Open one node, or see "Behind a load balancer" in Punctual's docs.`;
  }
  if (status === 403) return `You are not allowed to ${isChange ? "change jobs" : "see this"} (403).`;
  if (isChange) return "You are signed out, or are not allowed to change jobs (401).";
  return "You are signed out. Reload the page to sign in.";
}

function read({ ok, status, type }, text, isChange) {
  if (status === 401 || type === "opaqueredirect") throw problem(refusalOf(401, isChange), 401);
  if (status === 403) throw problem(refusalOf(403, isChange), status);
  let body;
  try {
    body = JSON.parse(text);
  } catch {
    throw problem(`The answer was not Punctual's (${status}); it may be a proxy's error page.`);
  }
  if (ok && body?.now) return body;
  // Spring's own error pages have a status, and nothing of use in "error".
  if (body?.error && !body.status) throw problem(`${body.error}`.replace(/\.?$/, "."), status);
  throw problem(`The server answered with the status ${status}.`);
}

/** Only an error that has a status is an answer of the application's. */
const problem = (message, status) => Object.assign(new Error(message), { status });
const pathOf = (job) => `/${encodeURIComponent(job)}`;

export const readOverview = (query) => call(`?${new URLSearchParams(query)}`, {}, READ_MILLIS);
export const readJob = (job, query = {}) => call(`${pathOf(job)}?${new URLSearchParams(query)}`, {}, SLOW_MILLIS);

export async function readFamily(name) {
  const { family, node } = await call(`?${new URLSearchParams({ family: name, limit: 1 })}`, {}, SLOW_MILLIS);
  if (!family) throw problem("This node has no such family.");
  return { ...family, node };
}

export async function change(job, body) {
  const post = (token) =>
    call(
      pathOf(job),
      { method: "POST", body: JSON.stringify(body), headers: { "Content-Type": "application/json", ...(csrf && { [csrf[0]]: token }) } },
      body.action === "repair" ? REPAIR_MILLIS : SLOW_MILLIS,
    );
  try {
    return await post(csrf?.[1]);
  } catch (failure) {
    // Spring Security's set-up for single-page applications wants the token as it is in the cookie.
    const cookie = document.cookie.match(/(?:^|; )XSRF-TOKEN=([^;]+)/)?.[1];
    if (csrf && cookie && [401, 403].includes(failure.status)) return post(cookie);
    throw failure;
  }
}
