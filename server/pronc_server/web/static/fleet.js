// The fleet view: every session, in the server's order, which is trouble first.

import { byId, element, fill } from "./dom.js";
import { count, latency, MISSING, number, plural } from "./format.js";
import { load, poll } from "./poll.js";
import { lastSeen, regrets, share, source, troubleBadge } from "./status.js";

const REST_MS = 2000;

export function showFleet() {
  const filter = byId("filter");
  const refresh = poll(REST_MS, () => load("sessions", { filter: filter.value.trim() }), show);
  filter.addEventListener("input", refresh);
}

function show(fleet) {
  document.title = fleet.troubled ? `${fleet.troubled} in trouble · pronc` : "pronc";
  byId("no-sessions").hidden = fleet.total > 0;
  byId("filter").hidden = fleet.total === 0;
  byId("fleet").hidden = fleet.matches === 0;
  byId("more").textContent = remainder(fleet);
  fill(byId("tally"), ...tally(fleet));
  fill(byId("fleet").tBodies[0], ...fleet.sessions.map((status) => row(status, fleet.now)));
}

function tally({ total, troubled, left }) {
  const well = total - troubled - left;
  return [
    troubled > 0 && element("strong.loss", `${count(troubled)} in trouble`),
    well > 0 && element("span", `${count(well)} well`),
    left > 0 && element("span", `${count(left)} left`),
  ];
}

function remainder({ total, matches, sessions }) {
  if (total > 0 && matches === 0) return "No session has that in its name.";
  if (matches === sessions.length) return "";
  return `The first ${sessions.length} of ${plural(matches, "session")}. Filter to find another.`;
}

function row(status, now) {
  const regret = regrets(status).find(({ comparator }) => comparator === "baseline");
  const standing = status.troubles.length ? "troubled" : status.attached ? "well" : "left";
  return element(
    `tr.${standing}`,
    name(status),
    cell("td", "Mode", status.mode),
    cell("td", "Action from", source(status)),
    cell("td", "Learner", status.phase, share(status)),
    cell("td.number", "Recent cost", number(status.recent_cost)),
    cell("td.number.wide", "Regret vs baseline", regret?.figure ?? MISSING, regret?.basis),
    cell("td.number", "Last seen", lastSeen(status, now), !status.attached && "and left"),
    cell("td.number", "Latency", latency(status.latency)),
  );
}

function name(status) {
  const link = element("a", status.name);
  link.href = `./?${new URLSearchParams({ session: status.name })}`;
  const troubles = status.troubles.map((trouble) =>
    element("small", troubleBadge(trouble), " ", trouble.text),
  );
  const about = element("small", `${status.controller}, ${plural(status.steps, "step")}`);
  return element("th", link, ...(troubles.length ? troubles : [about]));
}

/** On a phone there is no header row, so each cell carries its own label. */
function cell(selector, label, value, detail) {
  const node = element(selector, value, detail && element("small", detail));
  node.dataset.label = label;
  return node;
}
