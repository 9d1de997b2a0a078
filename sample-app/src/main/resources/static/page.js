import { liveChart } from "./chart.js";

const ENDPOINT = "actuator/punctual";
const POLL_MILLIS = 500;

const element = (id) => document.getElementById(id);
const whole = (value) => Math.round(value).toLocaleString("en");
const depth = liveChart(element("depth"), "#2563eb", whole);
const lateness = liveChart(element("lateness"), "#c2410c", duration);
const cancellations = liveChart(element("cancellations"), "#0f766e", (rate) => `${whole(rate)}/s`);
const rows = new Map();
let previous;

function duration(millis) {
  if (millis < 1000) return `${millis.toFixed(millis < 10 ? 2 : 0)} ms`;
  if (millis < 120_000) return `${(millis / 1000).toFixed(1)} s`;
  return millis < 7_200_000 ? `${whole(millis / 60_000)} min` : `${whole(millis / 3_600_000)} h`;
}

function report(problem) {
  element("problem").hidden = !problem;
  element("problem").textContent = problem;
}

async function post(url, body) {
  const response = await fetch(url, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
  report(response.ok ? "" : `Refused: ${(await response.json()).error}`);
}

function rowOf(name) {
  if (!rows.has(name)) {
    const row = element("job").content.firstElementChild.cloneNode(true);
    const act = (action) => post(`${ENDPOINT}/${encodeURIComponent(name)}`, { action });
    row.dataset.job = name;
    row.querySelector(".pause").onclick = (click) => act(click.target.value);
    row.querySelector(".run").onclick = () => act("run");
    document.querySelector("tbody").append(row);
    rows.set(name, row);
  }
  return rows.get(name);
}

function showJob(job) {
  const row = rowOf(job.name);
  const last = job.lastRun;
  const texts = {
    name: job.name,
    schedule: job.schedule,
    state: job.state,
    next: job.nextRun ? `in ${duration(Math.max(0, Date.parse(job.nextRun) - Date.now()))}` : "–",
    last: last ? `${last.outcome}, ${duration(last.durationMillis)}` : "–",
    late: last ? duration(last.latenessMillis) : "–",
    succeeded: whole(job.counts.success),
    failed: whole(job.counts.failure + job.counts.timeout),
    skipped: whole(job.counts.skipped),
    pause: job.paused ? "Resume" : "Pause",
  };
  for (const [part, text] of Object.entries(texts)) row.querySelector(`.${part}`).textContent = text;
  row.querySelector(".state").dataset.state = job.state;
  row.querySelector(".pause").value = job.paused ? "resume" : "pause";
  for (const button of row.querySelectorAll("button")) button.disabled = ["disabled", "finished"].includes(job.state);
}

function show({ schedulers: [pool], jobs }) {
  const now = performance.now() / 1000;
  element("pool").textContent = `Threads: ${pool.busyThreads} busy, ${pool.idleThreads} idle, at most ${pool.maxThreads}`;
  jobs.forEach(showJob);
  depth(now, pool.depth);
  if (previous) {
    const fresh = jobs.filter((job) => job.lastRun && job.lastRun.start !== previous.starts.get(job.name));
    lateness(now, Math.max(pool.overdueMillis, ...fresh.map((job) => job.lastRun.latenessMillis)));
    cancellations(now, Math.max(0, pool.cancellations - previous.cancellations) / (now - previous.now));
  }
  previous = { now, cancellations: pool.cancellations, starts: new Map(jobs.map((job) => [job.name, job.lastRun?.start])) };
}

async function poll() {
  try {
    show(await (await fetch(ENDPOINT)).json());
  } catch {
    element("pool").textContent = "The shop does not answer. Trying again…";
  }
  setTimeout(poll, POLL_MILLIS);
}

element("hang").onclick = () => post("hang", {});
poll();
