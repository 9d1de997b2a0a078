// Times go by the server's clock, and the browser's is never read. They are shown in the server's zone or in the viewer's.

const OPTIONS = { year: "numeric", month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
const HALF_YEAR_MILLIS = 183 * 86_400_000;

const calendarOf = (zone) => ({ zone, format: new Intl.DateTimeFormat("en-GB", { ...OPTIONS, timeZone: zone }) });
const own = calendarOf(new Intl.DateTimeFormat().resolvedOptions().timeZone);

let serverNow = 0;
let server;
let showsOwnZone = false;

export function setServerTime(now, zone) {
  serverNow = Date.parse(now);
  if (server?.named === zone) return;
  try {
    server = { ...calendarOf(zone), named: zone };
  } catch {
    server = { ...calendarOf("UTC"), named: zone };
  }
  server.isOwn = [serverNow, serverNow + HALF_YEAR_MILLIS].every((millis) => server.format.format(millis) === own.format.format(millis));
}

const shown = () => (showsOwnZone ? own : server);

export const showOwnZone = (wanted) => (showsOwnZone = wanted);
export const zones = () => ({ server: server.zone, own: server.isOwn ? undefined : own.zone });
export const zoneShown = () => shown().zone;
export const serverZone = () => server.named;
export const millisUntil = (time) => Date.parse(time) - serverNow;
export const dateTime = (time) => shown().format.format(new Date(time));
export const whole = (value) => Math.round(value).toLocaleString("en");
export const count = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;

/** Gives a time in the zone that is not shown, with no date if that is the same. It is empty where the two zones agree. */
export function inOtherZone(time) {
  if (server.isOwn) return "";
  const text = (showsOwnZone ? server : own).format.format(new Date(time));
  const [date, clock] = text.split(", ");
  return `${dateTime(time).startsWith(date) ? clock : text} ${showsOwnZone ? "server time" : "your time"}`;
}

export const inBothZones = (time) => (server.isOwn ? dateTime(time) : `${dateTime(time)} (${inOtherZone(time)})`);

export function duration(millis) {
  if (millis === null) return "unknown";
  if (millis === 0) return "0";
  if (millis < 999.5) return `${millis.toFixed(millis < 10 ? 1 : 0)} ms`;
  const seconds = Math.round(millis / 1000);
  if (seconds < 120) return `${seconds < 10 ? Number((millis / 1000).toFixed(1)) : seconds} s`;
  const minutes = Math.round(seconds / 60);
  if (minutes < 120) return `${minutes} min`;
  return minutes < 2880 ? `${Math.round(minutes / 60)} h` : `${whole(minutes / 1440)} days`;
}

export function relative(time) {
  const millis = millisUntil(time);
  if (Math.abs(millis) < 1000) return "now";
  const length = duration(Math.round(Math.abs(millis) / 1000) * 1000);
  return millis > 0 ? `in ${length}` : `${length} ago`;
}

export const slotsOf = ({ first, last, slots }) =>
  slots === 1 ? `the slot of ${dateTime(first)}` : `${count(slots, "slot")}, from ${dateTime(first)} to ${dateTime(last)}`;

const offsetAt = (millis) => new Intl.DateTimeFormat("en", { timeZone: zoneShown(), timeZoneName: "longOffset" }).format(millis).split("GMT")[1] || "+00:00";
const offsetMillis = (offset) => -Date.parse(`1970-01-01T00:00${offset.slice(0, 6)}`);

/** Gives the date of a time as a date picker has it. */
export const dateOf = (time) => new Date(Date.parse(time) + offsetMillis(offsetAt(Date.parse(time)))).toISOString().slice(0, 10);

/** Turns what the pickers of a date and a time hold into an instant. They are in the zone that is shown. */
export function instantOf(date, time) {
  const millis = Date.parse(`${date}T${time}Z`);
  return new Date(millis - offsetMillis(offsetAt(millis - offsetMillis(offsetAt(millis))))).toISOString();
}

export const START_OF_DAY = "00:00";
export const END_OF_DAY = "23:59:59.999";

export const upcoming = (time) => `${dateTime(time)} (${[relative(time), inOtherZone(time)].filter(Boolean).join(", ")})`;
export const exception = (error) => error.type.replace(/.*\./, "") + (error.message ? `: ${error.message}` : "");
export const sentence = (text) => text[0].toUpperCase() + text.slice(1);
