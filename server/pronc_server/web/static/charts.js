// What each chart shows. plot.js says what a chart is, and draws it.

import { eventColour, isLandmark, pointLabels } from "./axis.js";
import { themeColour } from "./dom.js";
import { number } from "./format.js";
import { Pen, plainText } from "./pen.js";

const SERIES_COLOURS = 8;

const seriesColour = (index) => themeColour(`series-${index % SERIES_COLOURS}`);
const hasValues = (values) => values.some(Number.isFinite);

/** Outputs, actions, context, cost and regret, over the steps of the reply. */
export function historyCharts({ config, history }, fitLimits) {
  const pen = new Pen(history.step.mean, pointLabels(history));
  const signalChart = (role, signal, band, colour, extras = []) => ({
    role,
    title: signal.name,
    unit: signal.unit,
    series: [pen.band(signal.name, band, themeColour(colour)), ...extras].filter(Boolean),
  });
  const outputs = config.outputs.map((signal, index) =>
    signalChart("Output", signal, history.outputs[index], "series-0", [
      setpoint(pen, history.setpoints[index]),
      limits("alarm limits", signal, fitLimits),
    ]),
  );
  const actions = config.inputs.map((signal, index) =>
    signalChart("Action", signal, history.inputs[index], "series-1", [
      limits("limits", signal, fitLimits),
    ]),
  );
  const context = config.context.map((signal, index) =>
    signalChart("Context", signal, history.context[index], "series-4"),
  );
  const cost = {
    title: "Cost of a step",
    series: hasValues(history.cost.mean)
      ? [pen.band("cost", history.cost, themeColour("series-2"))]
      : [],
    absence: "The plant reported no cost in this stretch.",
  };
  return [...outputs, ...actions, ...context, cost, regretChart(pen, history)];
}

function setpoint(pen, values) {
  const line = { color: themeColour("text"), dash: "dash", width: 1, shape: "hv" };
  const legend = "setpoint";
  return hasValues(values) && { legend, line, traces: [pen.line(legend, values, line)] };
}

function limits(name, { low, high }, fit) {
  const values = [low, high].filter((value) => value !== null);
  const line = { color: themeColour("loss"), dash: "dash", width: 1 };
  const legend = `${name} ${values.map((value) => number(value)).join(" and ")}`;
  return values.length > 0 && { legend, line, levels: values, fit };
}

function regretChart(pen, { regrets, estimate }) {
  const measured = regrets.map(([comparator, values], index) => {
    const legend = `vs ${comparator}, measured`;
    const line = { color: seriesColour(index), width: 2 };
    return hasValues(values) && { legend, line, traces: [pen.line(legend, values, line)] };
  });
  const legend = "vs baseline, estimated";
  const estimated = hasValues(estimate.mean) && {
    ...pen.band(legend, estimate, themeColour("muted"), "dot"),
    legend: `${legend}, with its interval`,
  };
  return {
    title: "Regret",
    unit: "cumulative; below zero is a saving",
    series: [...measured, estimated].filter(Boolean),
    absence: "The plant reports no comparator's cost, and no model supports an estimate.",
    layout: { yaxis: { zeroline: true } },
  };
}

/** One chart for each output, with a curve for each input. */
export function responseCharts({ config, response }) {
  return (response.curves ?? []).map((curves, output) => ({
    role: "Estimated response of",
    title: config.outputs[output].name,
    unit: config.outputs[output].unit,
    series: curves.map((values, input) => {
      const { name, unit } = config.inputs[input];
      const steps = [...values.keys()];
      const pen = new Pen(steps, steps.map((step) => `${step} steps later`));
      const line = { color: seriesColour(input + 1), width: 2 };
      return { legend: `${name} +1 ${unit}`, line, traces: [pen.line(name, values, line)] };
    }),
    layout: { xaxis: { title: { text: "steps later", standoff: 4 } }, yaxis: { zeroline: true } },
  }));
}

/** Who chose the action at each step, under a mark for each event. */
export function timelineChart({ history, events, sources }) {
  const { step, source } = history;
  const names = source.low.map((code, point) =>
    source.high[point] > code ? "several" : sources[code],
  );
  const series = [...new Set(names)].filter(Boolean).map((name) => {
    const points = [...names.keys()].filter((point) => names[point] === name);
    const x = points.flatMap((point) => [
      ...(names[point - 1] === name ? [] : [step.low[point]]),
      ...(names[point + 1] === name ? [] : [step.high[point] + 1, null]),
    ]);
    const line = { color: themeColour(name), width: 12 };
    const trace = { x, y: x.map(() => 0), mode: "lines", line, hoverinfo: "skip" };
    return { legend: name, line, traces: [trace] };
  });
  return {
    title: "Source of the action, and events",
    series: [...series, { traces: [eventMarks(events)] }],
    layout: { yaxis: { range: [-0.7, 1.6], visible: false } },
  };
}

function eventMarks(events) {
  const marked = events.toSorted((a, b) => isLandmark(a) - isLandmark(b)); // the last is on top
  const color = marked.map(({ kind }) => eventColour(kind));
  return {
    x: marked.map(({ step }) => step),
    y: marked.map(() => 1),
    text: marked.map(({ kind, text }) => plainText(`${kind}: ${text}`)),
    hoverinfo: "text",
    mode: "markers",
    marker: { symbol: "triangle-down", size: 10, color },
    cliponaxis: false,
  };
}
