// What each button asks before it acts.
//
// An order has a `question`, its `effect` in words, perhaps `fields`, the `control` to send it to,
// and `read(form)`, which returns what to send.

import { element } from "./dom.js";
import { exact, withUnit } from "./format.js";

const MODES = {
  learning: "The learner drives the plant, and goes on learning.",
  frozen: "The learner drives the plant with what it knows, and learns nothing more.",
  shadow: "The baseline drives the plant. The learner only watches.",
  manual: "The actuators stay where they stand. Nothing reacts to an alarm.",
  off: "The actuators go to their safe values, and stay there.",
};
const SECONDS = { days: 86_400, hours: 3600, minutes: 60, seconds: 1 };

const fixedMode = (mode, question, effect) => ({
  question,
  effect,
  control: "mode",
  read: () => ({ mode }),
});

export function handBack({ status }) {
  const start = status.mode === "off" ? " The plant is off now, and this starts it." : "";
  const effect = `${MODES.shadow} This is the mode shadow.${start}`;
  return fixedMode("shadow", `Hand ${status.name} back to its baseline?`, effect);
}

export function switchOff({ status, config }) {
  const values = config.inputs.map(({ name, unit, safe }) =>
    safe === "hold" ? `${name} where it stands` : `${name} at ${withUnit(exact(safe), unit)}`,
  );
  const effect = `${MODES.off} That is ${values.join(", ")}.`;
  return fixedMode("off", `Switch ${status.name} off?`, effect);
}

export const changeMode = ({ status }) => ({
  question: `Change the mode of ${status.name}?`,
  effect: status.damage ? "Its mode is not known." : `It is in mode ${status.mode}.`,
  fields: Object.entries(MODES).map(([mode, effect]) => {
    const choice = input({
      type: "radio",
      name: "mode",
      value: mode,
      checked: mode === status.mode,
    });
    return element("label", choice, element("span", mode, element("small", effect)));
  }),
  control: "mode",
  read: (form) => ({ mode: form.get("mode") }),
});

export const setManual = ({ status, config, action }) => ({
  question: `Set the actuators of ${status.name} by hand?`,
  effect: "They move to these values within their rate limits. Nothing then reacts to an alarm.",
  fields: config.inputs.map((signal, i) => manualField(signal, (status.manual ?? action)?.[i])),
  control: "mode",
  read: (form) => ({ mode: "manual", u: form.getAll("u").map(Number) }),
});

function manualField({ name, unit, low, high, levels }, now) {
  if (levels.length > 0) return field(name, unit, choices("u", levels, now));
  const rounded = Number((now ?? NaN).toFixed(decimals(high - low)));
  const value = Number.isNaN(rounded) ? "" : Math.min(Math.max(rounded, low), high);
  const limits = { min: low, max: high, step: "any", required: true };
  const hint = withUnit(`${exact(low)} to ${exact(high)}`, unit);
  return field(name, hint, input({ type: "number", name: "u", value, ...limits }));
}

/** As many as tell a thousandth of a span. */
const decimals = (span) => Math.min(Math.max(3 - Math.floor(Math.log10(span)), 0), 20);

export const trial = (reply) => (reply.status.trial?.running ? stopTrial : startTrial)(reply);

function startTrial({ status }) {
  const optional = (name, limits) =>
    input({ type: "number", name, step: "any", placeholder: "default", ...limits });
  return {
    question: `Start a trial on ${status.name}?`,
    effect:
      "The learner and the baseline take turns in random order, which measures the saving. " +
      "A trial never overrides a mode or an alarm. The defaults suit the plant's memory.",
    fields: [
      field("Length of a turn", "", optional("block", { min: 0 })),
      field(
        "Washout",
        "the start of a turn, which is not measured",
        optional("washout", { min: 0 }),
      ),
      field("Unit of both", "", choices("unit", Object.keys(SECONDS))),
      field(
        "The baseline's share of turns",
        "in %",
        optional("baseline_share", { min: 1, max: 50 }),
      ),
    ],
    control: "start-trial",
    read(form) {
      const given = (name, factor) => (form.get(name) === "" ? null : factor * form.get(name));
      const unit = SECONDS[form.get("unit")];
      const [block, washout] = [given("block", unit), given("washout", unit)];
      return { block, washout, baseline_share: given("baseline_share", 0.01) };
    },
  };
}

const stopTrial = ({ status }) => ({
  question: `Stop the trial on ${status.name}?`,
  effect: `It has ${status.trial.turns}. What it has measured is kept.`,
  control: "stop-trial",
  read: () => ({}),
});

const input = (properties) => Object.assign(element("input"), properties);

const field = (name, hint, control) =>
  element("label", element("span", name, hint && element("small", hint)), control);

function choices(name, values, chosen) {
  const options = values.map((value) => new Option(value, value, false, value === chosen));
  return Object.assign(element("select", ...options), { name });
}
