// Who has changed a job or a family, and when.

import { fill, make, note } from "./dom.js";
import { dateTime } from "./format.js";

const ACTIONS = {
  pause: "paused it",
  resume: "resumed it",
  run: "asked for a run",
  backfill: "asked for a backfill",
  repair: "asked for a repair",
  stop: "stopped its run",
  withdraw: "withdrew its requests",
  dismiss: "dismissed gaps",
  reschedule: "changed its schedule",
  reset: "reset its schedule",
};

/** The server writes the slots of a change in UTC. */
const inZoneShown = (detail) => detail.replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, dateTime);

export function showChanges(list, changes, isDurable) {
  if (!changes?.length) {
    const none = isDurable ? "No change is stored." : "No change has been made on this node since it started.";
    return fill(list, make("li", {}, note(changes ? none : "Unknown while the store is down.")));
  }
  const itemOf = ({ at, user, action, detail }) =>
    make("li", {}, `${dateTime(at)}: `, make("strong", {}, user ?? "The application, or somebody not signed in,"), ` ${ACTIONS[action] ?? action}`, note(inZoneShown(detail)));
  fill(list, ...changes.map(itemOf));
}
