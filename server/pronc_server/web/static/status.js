// A session's standing in words: the pieces that both views show.

import { element } from "./dom.js";
import { ago, MISSING, signed } from "./format.js";

const TROUBLE_NAMES = {
  outside_limits: "Outside limits",
  silent: "Silent",
  fallback: "On fallback",
  worse_than_baseline: "Worse than baseline",
};

export const troubleBadge = ({ kind }) => element(`span.badge.${kind}`, TROUBLE_NAMES[kind]);

export const source = (status) =>
  status.source ? element(`span.source.${status.source}`, status.source) : MISSING;

export const learnerActs = (status) => ["learning", "frozen"].includes(status.mode);

/** The learner's share of the action. In other modes it has none, whatever it has earned. */
export const share = (status) =>
  learnerActs(status) ? `${Math.round(100 * status.authority)}% authority` : "not acting";

export const lastSeen = (status, now) =>
  status.last_seen === null ? "never" : ago(now - status.last_seen);

/** Returns every regret figure: the measured ones first, then the estimate. */
export function regrets(status) {
  const measured = Object.entries(status.regrets).map(([comparator, value]) => ({
    comparator,
    figure: element(`span.${value > 0 ? "loss" : "saving"}`, signed(value)),
    basis: "measured",
  }));
  if (!status.estimate) return measured;
  const { value, low, high } = status.estimate;
  const estimated = {
    comparator: "baseline",
    figure: element("span.estimate", `≈ ${signed(value)}`),
    basis: `estimated, ${signed(low)} to ${signed(high)}`,
  };
  return [...measured, estimated];
}
