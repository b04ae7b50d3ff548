// The events of the stretch that is shown, and the audit trail of the whole session.

import { byId, element, fill } from "./dom.js";
import { count, moment } from "./format.js";

export function showEvents({ events, events_omitted, changes }) {
  byId("records").hidden = false;
  const scope = events_omitted ? "The latest of this stretch. Zoom in to see earlier ones." : "";
  showLog("events", events, events.length ? scope : "None in this stretch.");
  const trail = "The latest changes of mode, config, trial and rollback, in the whole session.";
  showLog("changes", changes, changes.length ? trail : "Nobody has changed anything.");
}

function showLog(id, events, note) {
  fill(byId(`${id}-note`), note);
  byId(id).parentElement.hidden = events.length === 0;
  fill(byId(id).tBodies[0], ...events.toReversed().map(row));
}

function row({ plant_time, time, step, kind, text, by }) {
  // Someone who asks acts on the server's clock, which a plant's need not agree with.
  const asker = by && element("small", `by ${by}, at ${moment(time)} on the server's clock`);
  return element(
    "tr",
    element("td", moment(plant_time), element("small", `step ${count(step)}`)),
    element("td", element(`span.badge.${kind}`, kind)),
    element("td", text, asker),
  );
}
