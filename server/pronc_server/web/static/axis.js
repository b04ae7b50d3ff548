// The time axis. It runs in steps, which only ever grow, and is labelled with the plant's clock,
// which may jump or stand still.

import { themeColour } from "./dom.js";
import { count, dayAndHour, moment, timeOfDay } from "./format.js";

const PIXELS_PER_TICK = 120;
const DAY = 86_400;
const EVENT_COLOURS = { mode: "manual", fault: "warning", gap: "warning", alarm: "loss" };

export const isLandmark = ({ kind }) => kind in EVENT_COLOURS;

export const eventColour = (kind) => themeColour(EVENT_COLOURS[kind] ?? "muted");

/** Returns the layout that every plot of history shares, as a function of the plot's width. */
export function stepAxis({ history, events }) {
  const first = history.step.low[0] ?? 0;
  const last = Math.max(history.step.high.at(-1) ?? 0, first) + 1;
  const clock = history.time.at(-1) - history.time[0] > DAY ? dayAndHour : timeOfDay;
  const label = (step) => {
    const point = history.step.high.findIndex((end) => end >= step);
    return `${clock(history.time.at(point))}<br>${count(step)}`;
  };
  const shapes = events.filter(isLandmark).map(eventLine);
  return {
    layout(width) {
      const tickvals = roundSteps(first, last, width / PIXELS_PER_TICK);
      return { xaxis: { range: [first, last], tickvals, ticktext: tickvals.map(label) }, shapes };
    },
  };
}

/** Returns what each point's hover box says of when it was. */
export const pointLabels = ({ step, time }) =>
  step.low.map((first, point) => {
    const last = step.high[point];
    const steps = last > first ? `steps ${count(first)} to ${count(last)}` : `step ${count(first)}`;
    return `${moment(time[point])}, ${steps}`;
  });

function roundSteps(first, last, most) {
  const least = Math.max((last - first) / Math.max(most, 2), 1);
  const decade = 10 ** Math.floor(Math.log10(least));
  const spacing = decade * [1, 2, 5, 10].find((factor) => factor * decade >= least);
  const start = Math.ceil(first / spacing) * spacing;
  const length = Math.floor((last - start) / spacing) + 1;
  return Array.from({ length }, (_, index) => start + index * spacing);
}

const eventLine = ({ step, kind }) => ({
  type: "line",
  x0: step,
  x1: step,
  yref: "paper",
  y0: 0,
  y1: 1,
  layer: "below",
  line: { color: eventColour(kind), width: 1, dash: "dot" },
});
