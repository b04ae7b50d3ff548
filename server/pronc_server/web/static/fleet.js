// The fleet view: every session, in the server's order, which is trouble first.

import { byId, element, fill, link } from "./dom.js";
import { count, latency, MISSING, number, percent, plural, withUnit } from "./format.js";
import { poll } from "./poll.js";
import { load } from "./server.js";
import * as words from "./status.js";

const REST_MS = 2000;
const ROWS = 100;
const SHOWN_TROUBLES = 3;

export function showFleet() {
  const filter = byId("filter");
  filter.value = new URLSearchParams(location.search).get("filter") ?? "";
  let rows = ROWS;
  const refresh = poll(
    REST_MS,
    () => load("sessions", { filter: filter.value.trim(), rows }),
    show,
  );
  filter.addEventListener("input", () => {
    history.replaceState(null, "", `?${new URLSearchParams({ filter: filter.value })}`);
    refresh();
  });
  byId("more").addEventListener("click", () => {
    rows += ROWS;
    refresh();
  });
}

function show(fleet) {
  document.title = fleet.troubled ? `${fleet.troubled} in trouble · pronc` : "pronc";
  byId("no-sessions").hidden = fleet.total > 0;
  byId("filter").hidden = fleet.total === 0;
  byId("fleet").hidden = fleet.matches === 0;
  byId("more").hidden = !fleet.more;
  fill(byId("remainder"), remainder(fleet));
  fill(byId("tally"), ...tally(fleet));
  // A link that has the focus keeps it when its session moves to another row.
  const focused = document.activeElement.closest("#fleet a")?.href;
  fill(byId("fleet").tBodies[0], ...fleet.sessions.map((status) => row(status, fleet.now)));
  const links = [...byId("fleet").querySelectorAll("a")];
  links.find(({ href }) => href === focused)?.focus({ preventScroll: true });
}

function tally({ total, troubled, starting, left }) {
  const well = total - troubled - starting - left;
  return [
    troubled > 0 && element("strong.loss", `${count(troubled)} in trouble`),
    well > 0 && element("span", `${count(well)} well`),
    starting > 0 && element("span", `${count(starting)} with no step yet`),
    left > 0 && element("span", `${count(left)} left`),
  ];
}

function remainder({ total, matches, sessions }) {
  if (total > 0 && matches === 0) return "No session has that in its name.";
  if (matches === sessions.length) return "";
  return `The first ${count(sessions.length)} of ${plural(matches, "session")}.`;
}

function row(status, now) {
  if (status.damage) return element("tr.troubled", Object.assign(name(status), { colSpan: 9 }));
  const { out_of_range: outside, recent_cost: cost, regrets } = status;
  const standing = status.troubles.length ? "troubled" : status.attached ? "well" : "left";
  const [driver, detail] = words.driver(status);
  const unusual = status.driver !== status.source || !words.isRunning(status);
  const regret = "baseline" in regrets && words.regret(regrets.baseline, status);
  const seen = status.attached ? status.latency !== null && latency(status.latency) : "and left";
  return element(
    `tr.${standing}`,
    name(status),
    cell("td", "Mode", status.mode, words.modeDetail(status)),
    cell("td", "Driven by", driver, unusual && detail),
    cell("td", "Learner", status.phase, words.share(status)),
    cell("td.number", "Out of range", outside !== null && percent(outside)),
    cell("td.number", "Recent cost", cost !== null && withUnit(number(cost), status.cost_unit)),
    cell("td.wide", "Saving", ...words.saving(status)),
    cell("td.number", "Regret vs baseline", regret),
    cell("td.number", "Last seen", words.lastSeen(status, now), seen),
  );
}

function name({ name, troubles, controller, steps }) {
  const lines = troubles
    .slice(0, SHOWN_TROUBLES)
    .map((trouble) => element("small", words.troubleBadge(trouble), " ", trouble.text));
  const rest = troubles.length - lines.length;
  return element(
    "th",
    link(name, `./?${new URLSearchParams({ session: name })}`),
    ...lines,
    rest > 0 && element("small", `and ${rest} more`),
    lines.length === 0 && element("small", `${controller}, ${plural(steps, "step")}`),
  );
}

/** On a phone there is no header row, so each cell carries its own label. */
function cell(selector, label, value, ...details) {
  const lines = details.map((detail) => detail && element("small", detail));
  const node = element(value ? selector : `${selector}.absent`, value || MISSING, ...lines);
  node.dataset.label = label;
  return node;
}
