// Times are shown by the server's clock and in its zone. The browser's clock is never read.

let serverNow = 0;
let calendar;

export function setServerTime(now, zone) {
  serverNow = Date.parse(now);
  const options = { year: "numeric", month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
  if (calendar?.zone === zone) return;
  try {
    calendar = { zone, shown: zone, format: new Intl.DateTimeFormat("en-GB", { ...options, timeZone: zone }) };
  } catch {
    calendar = { zone, shown: "UTC", format: new Intl.DateTimeFormat("en-GB", { ...options, timeZone: "UTC" }) };
  }
}

export const zoneShown = () => calendar.shown;
export const millisUntil = (time) => Date.parse(time) - serverNow;
export const dateTime = (time) => calendar.format.format(new Date(time));
export const whole = (value) => Math.round(value).toLocaleString("en");
export const count = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;

export function duration(millis) {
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

const offsetAt = (millis) => new Intl.DateTimeFormat("en", { timeZone: calendar.shown, timeZoneName: "longOffset" }).format(millis).split("GMT")[1] || "+00:00";
const offsetMillis = (offset) => -Date.parse(`1970-01-01T00:00${offset}`);

/** Writes a time as the form takes it. */
export const asTyped = (time) => new Date(Date.parse(time) + offsetMillis(offsetAt(Date.parse(time)))).toISOString().slice(0, 19).replace("T", " ");

/** Gives a typed time the offset of the page's zone, unless it has one. The server judges anything else. */
export function withOffset(typed) {
  const local = typed.trim().replace(" ", "T");
  const millis = /T[\d:.]+$/.test(local) ? Date.parse(`${local}Z`) : NaN;
  return Number.isNaN(millis) ? typed : local + offsetAt(millis - offsetMillis(offsetAt(millis)));
}

export const both = (time) => `${dateTime(time)} (${relative(time)})`;
export const exception = (error) => error.type.replace(/.*\./, "") + (error.message ? `: ${error.message}` : "");
