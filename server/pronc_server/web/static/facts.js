// The top of a session's view: how it stands now.

import { byId, element, fill, link } from "./dom.js";
import { exact, latency, moment, number, percent, plural, sentence, withUnit } from "./format.js";
import * as words from "./status.js";

export function showFacts({ status, config, baseline, now }) {
  fill(byId("troubles"), ...status.troubles.map(banner));
  if (status.damage) return fill(byId("facts"));
  fill(byId("seen"), seen(status, now));
  const cost = (value) => withUnit(number(value), status.cost_unit);
  // An action's reason says nothing of a plant that did not take the action.
  const explained = status.driver === status.source && words.isRunning(status);
  fill(
    byId("facts"),
    fact(
      "Driven by",
      ...words.driver(status),
      explained && status.reason !== status.phase_reason && sentence(status.reason),
    ),
    fact(
      "Mode",
      status.mode,
      words.modeDetail(status),
      status.manual?.map((value, i) => manualValue(config.inputs[i], value)).join(", "),
      `Baseline: ${baseline.replace("_", " ")}`,
    ),
    wide(
      fact(
        `Learner: ${status.controller}`,
        status.phase,
        meter(status),
        words.learnerActs(status) && sentence(status.phase_reason),
        status.failures > 0 && plural(status.failures, "numerical failure"),
        status.solve_failures > 0 && `${plural(status.solve_failures, "plan")} not solved`,
      ),
    ),
    wide(savingFact(status)),
    fact(
      "Recent cost",
      cost(status.recent_cost),
      `Mean step: ${cost(status.mean_cost)}`,
      status.out_of_range !== null && `Out of range ${percent(status.out_of_range)} of the time`,
    ),
    regretFact(status),
  );
}

function seen(status, now) {
  if (status.steps === 0) return "";
  const speed = status.latency === null ? "" : `, answered in ${latency(status.latency)}`;
  const ending = status.attached ? speed : ", and left";
  return `${plural(status.steps, "step")}; seen ${words.lastSeen(status, now)}${ending}`;
}

const manualValue = ({ name, unit }, value) => `${name} ${withUnit(exact(value), unit)}`;

const banner = (trouble) =>
  element(
    "p.card.trouble",
    words.troubleBadge(trouble),
    ` ${trouble.text} `,
    trouble.since !== null && element("small", `since ${moment(trouble.since)}`),
  );

function fact(label, value, ...details) {
  const lines = details.filter(Boolean).map((detail) => element("small", detail));
  return element("section.card", element("h3", label), element("p", value), ...lines);
}

function wide(node) {
  node.classList.add("wide");
  return node;
}

function meter(status) {
  const bar = element("progress");
  bar.value = words.learnerActs(status) ? status.authority : 0;
  return element("label.authority", bar, words.share(status));
}

function savingFact(status) {
  const { trial, name } = status;
  if (!trial) return fact("Saving", "Not measured", "A trial against the baseline measures it");
  const report = link("Report", `report?${new URLSearchParams({ session: name })}`);
  return fact("Saving", ...words.saving(status), trialState(status), report);
}

function trialState(status) {
  const { running, turn, turn_ends } = status.trial;
  if (!running) return "The trial has ended";
  if (!words.learnerActs(status)) return `The trial counts no turns in mode ${status.mode}`;
  return turn
    ? `The ${turn}'s turn, until ${moment(turn_ends)}`
    : "A trial starts at the next step";
}

/** Only a plant that can run a comparator beside itself, such as a simulator, has a regret. */
function regretFact(status) {
  const all = Object.entries(status.regrets);
  const main = all.find(([comparator]) => comparator === "baseline") ?? all[0];
  if (!main) return null;
  const others = all
    .filter((entry) => entry !== main)
    .map(([comparator, value]) =>
      element("span", words.regret(value, status), ` vs ${comparator}`),
    );
  const figure = words.regret(main[1], status);
  return fact(`Regret vs ${main[0]}`, figure, "Measured by the plant", ...others);
}
