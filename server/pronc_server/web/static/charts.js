// What the charts of signals show. plot.js says what a chart is, and marks.js what a mark is.

import { exact, withUnit } from "./format.js";

const SERIES_COLOURS = 8;
/** Nine in ten of a normal error lie within this many deviations. */
const NINETY = 1.645;

const seriesColour = (index) => `series-${index % SERIES_COLOURS}`;
const hasValues = (values) => values.some(Number.isFinite);
const counting = (first, length) => Array.from({ length }, (_, index) => first + index);

/** Outputs, actions, context, cost and regret: their history, and then the plan. */
export function historyCharts({ config, history, plan, status }, fitLimits) {
  const past = new Past(history.step);
  const future = plan && new Future(plan, status.steps - 1);
  const chart = (role, { name, unit }, marks) => ({ role, title: name, unit, marks: tidy(marks) });

  const outputs = config.outputs.map((signal, j) => {
    const targets = ({ keep_low, keep_high, setpoint }, place) => [
      range(place, keep_low[j], keep_high[j], fitLimits),
      line("setpoint", place, setpoint[j], { colour: "text", style: "dashed" }),
    ];
    const marks = [...targets(history, past.held), ...(plan ? targets(plan, future.held(1)) : [])];
    const ranged = marks.some((mark) => mark?.kind === "area");
    return chart("Output", signal, [
      ...marks,
      limits("alarm at", signal, fitLimits && !ranged),
      ...past.band(signal.name, history.outputs[j], "series-0"),
      ...(future?.prediction(j, "series-0") ?? []),
    ]);
  });
  const actions = config.inputs.map((signal, i) =>
    chart("Action", signal, [
      limits("limits", signal, fitLimits),
      ...past.band(signal.name, history.inputs[i], "series-1", { held: true }),
      plan && line("planned", future.held(0), plan.u[i], { colour: "series-1", style: "planned" }),
    ]),
  );
  const context = config.context.map((signal, k) => {
    const look = { colour: "series-4", style: "planned" };
    const marks = [
      ...past.band(signal.name, history.context[k], look.colour),
      plan && line("expected", future.at(1), plan.context[k], look),
    ];
    return { ...chart("Context", signal, marks), minor: true };
  });
  const cost = {
    title: "Cost of a step",
    unit: status.cost_unit,
    marks: past.band("cost", history.cost, "series-2"),
    absence: hasValues(history.cost.mean) ? "" : "The plant reported no cost in this stretch.",
  };
  return [...outputs, ...actions, ...context, cost, ...regretCharts(past, history, status)];
}

/** Where the points of history lie. A point may hold several steps. */
class Past {
  constructor({ low, mean, high }) {
    this.middle = { x: mean, first: low, last: high };
    this.held = { x: low, until: high.map((last) => last + 1), last: high };
    this.merged = low.some((first, point) => high[point] > first);
  }

  /** The mean, within the extremes. */
  band(name, { low, mean, high }, colour, { held = false } = {}) {
    const place = held && !this.merged ? this.held : this.middle;
    const line = { kind: "line", ...place, y: mean, colour, name };
    if (!this.merged) return [line];
    return [{ kind: "area", ...place, low, high, colour, name: "extremes" }, line];
  }
}

/** Where the rows of a plan lie. One from another replica may have been made a few steps ago. */
class Future {
  constructor(plan, now) {
    this.plan = plan;
    this.now = now;
  }

  /** For a table whose first row is `delay` steps after the plan was made. */
  at(delay) {
    const steps = counting(this.plan.step + delay, this.plan.u[0].length);
    return { x: steps, stale: Math.max(this.now - this.plan.step, 0) };
  }

  held(delay) {
    const place = this.at(delay);
    return { ...place, until: place.x.map((step) => step + 1) };
  }

  prediction(output, colour) {
    const [y, deviation] = [this.plan.y[output], this.plan.deviation[output]];
    const end = (sign) => y.map((value, row) => value + sign * NINETY * deviation[row]);
    return [
      area("model's 90% band", this.at(1), end(-1), end(1), { colour, loose: true }),
      line("predicted", this.at(1), y, { colour, style: "planned" }),
    ];
  }
}

/** Blanks the rows of a plan that are already in the past. */
const current = (values, { stale = 0 }) => values.map((value, row) => (row < stale ? NaN : value));

const line = (name, place, y, look) =>
  hasValues(y) && { kind: "line", name, legend: name, ...place, y: current(y, place), ...look };

function area(name, place, low, high, look) {
  const known = hasValues(low) || hasValues(high);
  return (
    known && { kind: "area", name, legend: name, ...place, low: current(low, place), high, ...look }
  );
}

/** One end is enough for a range. */
function range(place, lows, highs, fit) {
  const bounded = lows.map((low, row) => Number.isFinite(low) || Number.isFinite(highs[row]));
  const side = (values, open) =>
    values.map((value, row) => (Number.isFinite(value) ? value : bounded[row] ? open : NaN));
  const [low, high] = [side(lows, -Infinity), side(highs, Infinity)];
  return area("operating range", place, low, high, { colour: "range", loose: !fit });
}

function limits(name, { low, high }, fit) {
  const levels = [low, high].filter((value) => value !== null);
  const legend = `${name} ${levels.map(exact).join(" and ")}`;
  const look = { colour: "loss", style: "dashed", loose: !fit };
  return levels.length > 0 && { kind: "rule", legend, levels, ...look };
}

/** Leaves out absent marks, and the legend of a mark that continues another. */
const tidy = (marks) =>
  marks.filter(Boolean).map((mark, index, all) => {
    const repeated = all.findIndex(({ legend }) => legend === mark.legend) < index;
    return repeated ? { ...mark, legend: "" } : mark;
  });

function regretCharts(past, { regrets }, { regret_unit }) {
  const lines = regrets.map(([comparator, values], index) =>
    line(`vs ${comparator}, measured`, past.middle, values, { colour: seriesColour(index) }),
  );
  if (!lines.some(Boolean)) return [];
  const zero = { kind: "rule", levels: [0], colour: "muted", style: "dashed" };
  const unit = `${withUnit("cumulative", regret_unit)}; below zero is a saving`;
  return [{ title: "Regret", unit, marks: tidy([zero, ...lines]) }];
}

/** One chart for each output, with a curve for each input. */
export const responseCharts = (config, curves) =>
  curves.slice(0, config.outputs.length).map((responses, j) => ({
    role: "Estimated response of",
    title: config.outputs[j].name,
    unit: config.outputs[j].unit,
    marks: tidy(
      config.inputs.map(({ name, unit }, i) => {
        const place = { x: counting(0, responses[i].length) };
        return line(withUnit(`${name} +1`, unit), place, responses[i], {
          colour: seriesColour(i + 1),
        });
      }),
    ),
  }));
