// Asks the server again and again, says how old its last answer is, and shows the chosen view.

import { accessOf } from "./access.js";
import { liveChart } from "./chart.js";
import { showCluster, troublesOfNodes } from "./cluster.js";
import { showDetail } from "./detail.js";
import { byId, fill } from "./dom.js";
import { count, dateTime, duration, inBothZones, setServerTime, whole } from "./format.js";
import { PAGE_SIZE, showList } from "./list.js";
import { refuse } from "./notices.js";
import { refine, restoreScroll, route, viewKey } from "./route.js";
import { readJob, readOverview } from "./server.js";
import { troublesIn } from "./state.js";
import { neverShrink, steadily } from "./steady.js";
import { showZones } from "./zones.js";

const POLL_MILLIS = 1000;
const TYPING_MILLIS = 200;

// Older data is called old even if no call has failed, as after the computer has slept.
const OLD_MILLIS = 10_000;

const depth = liveChart(byId("depth"), whole);
const lateness = liveChart(byId("lateness"), duration);
const cancellations = liveChart(byId("cancellations"), (rate) => `${whole(rate)}/s`);

/** The last answers. The overview has the time at which it came. */
let overview;
let detail = {};
let outage = "";

const sum = (schedulers, field) => schedulers.reduce((all, scheduler) => all + scheduler[field], 0);

/** Calls again and again. The returned function starts over, and drops an answer that is on its way. */
function poller(ask, use) {
  let round = 0;
  let timer;
  async function poll() {
    const mine = ++round;
    const start = performance.now();
    const answer = await ask().then((body) => ({ body }), (failure) => ({ failure }));
    if (mine !== round) return;
    // A server that is slow to answer is asked less often.
    timer = setTimeout(poll, answer.failure ? POLL_MILLIS : Math.min(5 * POLL_MILLIS, Math.max(POLL_MILLIS, 4 * (performance.now() - start))));
    use(answer);
    draw();
  }
  return (delay = 0) => {
    round++;
    clearTimeout(timer);
    timer = setTimeout(poll, delay);
  };
}

const reloadOverview = poller(
  () => {
    const { job, ...query } = route();
    return readOverview(job ? { limit: 1 } : { ...query, limit: PAGE_SIZE });
  },
  ({ body, failure }) => {
    // A link may have a filter that does not exist, which must not keep the page from loading.
    if (failure?.status === 400 && (route().state || route().offset)) {
      refuse("filter", `${failure.message} All jobs are shown.`);
      narrow({ state: "" });
      return showQuery();
    }
    outage = failure?.message ?? "";
    if (failure) return;
    const fresh = { ...body, at: performance.now(), view: viewKey(), shownFor: route() };
    setServerTime(fresh.now, fresh.zone);
    chart(overview, fresh);
    overview = fresh;
  },
);

const reloadDetail = poller(
  async () => route().job && readJob(route().job),
  ({ body, failure }) => {
    detail = failure && failure.status !== 404 ? { ...detail } : { job: body, at: performance.now() };
    detail.problem = failure?.message;
  },
);

function chart(before, { at, node, schedulers, summary }) {
  depth(at, sum(schedulers, "depth"));
  lateness(at, Math.max(summary.latenessMillis, ...schedulers.map((scheduler) => scheduler.overdueMillis)));
  if (before?.node === node) {
    const more = sum(schedulers, "cancellations") - sum(before.schedulers, "cancellations");
    cancellations(at, (1000 * Math.max(0, more)) / (at - before.at));
  }
}

function drawAge() {
  const ageMillis = overview ? performance.now() - overview.at : 0;
  const warning = outage || (ageMillis > OLD_MILLIS ? "The server has not been heard from." : "");
  byId("outage").hidden = !warning;
  document.body.classList.toggle("stale", Boolean(warning));
  fill(byId("outage").firstElementChild, warning && `${warning} ${overview ? `This page shows the state of ${dateTime(overview.now)}.` : ""}`);
  fill(byId("age"), overview && `The data is ${duration(Math.floor(ageMillis / 1000) * 1000)} old.`);
  if (overview) drawSummary(warning);
}

function drawSummary(warning) {
  const { summary, schedulers, application, node, nodes, now, user, straySettings } = overview;
  const troubles = [
    ...troublesOfNodes(nodes),
    ...troublesIn(summary),
    ...(overview.databaseWentBack ? [`the database went back in time at ${dateTime(overview.databaseWentBack)}`] : []),
    ...straySettings.map((property) => `${property} matches no job`),
    ...schedulers.filter((each) => !each.running).map((each) => `${each.name} is stopped`),
    ...schedulers.filter((each) => each.running && each.overdueMillis > 1000).map((each) => `tasks wait for a thread of ${each.name}`),
  ];
  const seen = summary.jobs - summary.unseen;
  const calm = !summary.jobs ? "Punctual runs no job here" : `No ${summary.acknowledged ? "other " : ""}job is late, stuck or failing${summary.unseen ? ", as far as this node can see" : ""}`;
  const acknowledged = summary.acknowledged ? `${count(summary.acknowledged, "failing job")} ${summary.acknowledged === 1 ? "is" : "are"} paused, and so acknowledged. ` : "";
  const verdict = troubles.length ? `Needs attention: ${troubles.join(", ")}` : acknowledged + calm;
  byId("summary").hidden = false;
  byId("summary").dataset.tone = troubles.length ? "bad" : warning || !seen ? "" : acknowledged ? "paused" : "running";
  fill(byId("verdict"), warning ? `Last known. ${verdict}` : verdict);
  const threads = `${whole(sum(schedulers, "busyThreads"))} busy, ${whole(sum(schedulers, "idleThreads"))} idle`;
  const gaps = summary.withGaps ? `, ${whole(summary.withGaps)} with gaps` : "";
  const unseen = summary.unseen ? ` Other nodes' runs of ${count(summary.unseen, "job")} are not seen here.` : "";
  fill(byId("counts"), `${count(summary.jobs, "job")}: ${whole(summary.running)} in progress, ${whole(summary.paused)} paused${gaps}.${unseen} Threads: ${threads}.`);
  const { why } = accessOf(overview);
  fill(byId("access"), why && `Read-only. ${why}`);
  fill(byId("application"), application);
  fill(byId("where"), `${user ? `Signed in as ${user} · ` : ""}Node ${node} · ${inBothZones(now)}`);
  showZones();
  neverShrink([byId("summary")]);
  document.title = `${warning ? "No answer · " : troubles.length ? "Needs attention · " : ""}Jobs ${application}`;
}

function draw() {
  steadily(() => {
    drawAge();
    if (overview) drawView();
  });
  if (!(route().job ? overview && detail.job : overview?.view === viewKey())) return;
  // The controls change the page's height, so its place is restored once it is known whether there are any.
  const { mayChange, why } = accessOf(overview);
  if (mayChange || why) restoreScroll();
}

function drawView() {
  const { job, family } = route();
  const { mayChange } = accessOf(overview);
  byId("overview").hidden = Boolean(job);
  byId("detail").hidden = !job;
  // The list of another view is not shown in place of one that has not come.
  byId("jobs").hidden = Boolean(overview.shownFor.job) || overview.shownFor.family !== family;
  if (job) return showDetail(detail.job, remarkOnDetail(), mayChange);
  if (byId("jobs").hidden) byId("family").hidden = true;
  else showList(overview, family, mayChange);
  showCluster(overview, mayChange);
}

function remarkOnDetail() {
  if (!detail.job) return detail.problem ?? "Loading…";
  const old = detail.problem || performance.now() - detail.at > OLD_MILLIS;
  return old && !outage && `${detail.problem ?? "The job is slow to be read."} This is its state of ${dateTime(detail.job.now)}.`;
}

function narrow(changes, delay) {
  refine({ offset: 0, ...changes });
  reloadOverview(delay);
}

function showQuery() {
  byId("search").value = route().search ?? "";
  byId("state").value = route().state ?? "";
}

function reload() {
  reloadOverview();
  reloadDetail();
}

byId("search").oninput = () => narrow({ search: byId("search").value }, TYPING_MILLIS);
byId("state").onchange = () => narrow({ state: byId("state").value });
byId("previous").onclick = () => narrow({ offset: Math.max(0, overview.offset - PAGE_SIZE) });
byId("next").onclick = () => narrow({ offset: overview.offset + PAGE_SIZE });
addEventListener("redraw", draw);
addEventListener("reload", reload);
document.addEventListener("visibilitychange", () => document.hidden || reload());
addEventListener("navigated", () => {
  detail = {};
  showQuery();
  if (overview) drawView();
  byId(route().job ? "detail" : "overview").focus({ preventScroll: true });
  reload();
});
setInterval(() => steadily(drawAge), 500);
showQuery();
reload();
