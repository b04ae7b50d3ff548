// A session's standing in words: the pieces that both views show.

import { element } from "./dom.js";
import { ago, moment, sentence, signed, withUnit } from "./format.js";

export const DRIVERS = {
  learner: "the learner",
  baseline: "the baseline",
  manual: "manual values",
  safe: "the safe values",
  fallback: "the client's fallback",
  plant: "the plant's own controller",
};
const TROUBLE_NAMES = {
  fallback: "On fallback",
  frozen: "Frozen reading",
  missing: "Missing reading",
  flapping: "Flapping reading",
  wild: "Wild reading",
  stuck: "Stuck actuator",
  irregular: "Irregular steps",
};
const GRAVE = ["damaged", "outside_limits", "silent", "unresponsive", "stuck", "fallback"];

export function troubleBadge({ kind }) {
  const name = TROUBLE_NAMES[kind] ?? sentence(kind.replaceAll("_", " "));
  return element(`span.badge.${GRAVE.includes(kind) ? "grave" : "lesser"}`, name);
}

export const isSilent = (status) => status.troubles.some(({ kind }) => kind === "silent");

/** Whether the plant is sending steps, so that what the last one said is still so. */
export const isRunning = (status) => status.attached && status.steps > 0 && !isSilent(status);

/** Returns who really drives the plant, and a detail. */
export function driver(status) {
  if (!status.driver) return ["Not known", "No step yet"];
  const name = DRIVERS[status.driver];
  if (!isRunning(status)) return ["Not known", `At the last step: ${name}`];
  const label = element("span.driver", sentence(name));
  label.style.setProperty("--dot", `var(--${status.driver})`);
  return [label, `Since ${moment(status.driver_since)}`];
}

export const modeDetail = (status) =>
  !status.mode_taken && element("span.loss", "Not yet taken by the plant");

export const learnerActs = (status) => ["learning", "frozen"].includes(status.mode);

/** The learner's share of the action. In other modes it has none, whatever it has earned. */
export const share = (status) =>
  learnerActs(status) ? `${Math.round(100 * status.authority)}% authority` : "not acting";

export const lastSeen = (status, now) =>
  status.last_seen === null ? "never" : ago(now - status.last_seen);

/** Returns a trial's verdict, and its details. Only a trial measures a saving. */
export function saving({ trial }) {
  if (!trial) return [];
  const [verdict, interval] = trial.verdict.split(/ \((.*)\)$/);
  return [
    element(`span.${trial.outcome || "unclear"}`, verdict),
    interval && `${interval}, measured by trial`,
    trial.amount,
    trial.wait && !trial.measured && `The trial needs ${trial.wait} more`,
  ];
}

export const regret = (value, { regret_unit }) =>
  element(`span.${value > 0 ? "loss" : "saving"}`, withUnit(signed(value), regret_unit));
