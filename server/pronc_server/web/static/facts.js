// The top of a session's view: how it stands now.

import { byId, element, fill } from "./dom.js";
import { latency, MISSING, number, plural, sentence } from "./format.js";
import { lastSeen, learnerActs, regrets, share, source, troubleBadge } from "./status.js";

export function showFacts({ status, baseline, now }) {
  fill(byId("troubles"), ...status.troubles.map(banner));
  fill(
    byId("facts"),
    fact(
      "Action from",
      source(status),
      `Mode: ${status.mode}`,
      status.reason !== status.phase_reason && sentence(status.reason),
    ),
    fact(
      `Learner: ${status.controller}`,
      status.phase,
      meter(status),
      learnerActs(status) && sentence(status.phase_reason),
      status.failures > 0 && plural(status.failures, "numerical failure"),
    ),
    fact(
      "Recent cost",
      number(status.recent_cost),
      `Mean of all steps: ${number(status.mean_cost)}`,
      `Baseline: ${baseline.replace("_", " ")}`,
    ),
    regretFact(status),
    fact(
      "Last seen",
      lastSeen(status, now),
      plural(status.steps, "step"),
      status.attached ? `Latency: ${latency(status.latency)}` : "The plant left on purpose",
    ),
  );
}

const banner = (trouble) =>
  element("p.card.trouble", troubleBadge(trouble), " ", sentence(trouble.text));

function fact(label, value, ...details) {
  const lines = details.filter(Boolean).map((detail) => element("small", detail));
  return element("section.card", element("h3", label), element("p", value), ...lines);
}

function meter(status) {
  const bar = element("progress");
  bar.value = learnerActs(status) ? status.authority : 0;
  return element("label.authority", bar, share(status));
}

function regretFact(status) {
  const all = regrets(status);
  const main = all.find(({ comparator }) => comparator === "baseline") ?? all[0];
  if (!main) {
    return fact("Regret vs baseline", MISSING, "Not measured, and no model supports an estimate");
  }
  const others = all
    .filter((regret) => regret !== main)
    .map(({ comparator, figure, basis }) => element("span", figure, ` vs ${comparator}, ${basis}`));
  return fact(`Regret vs ${main.comparator}`, main.figure, sentence(main.basis), ...others);
}
