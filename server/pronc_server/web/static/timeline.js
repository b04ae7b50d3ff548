// What happened when: who drove the plant, whose turn it was, the conditions and the events.

import { DRIVERS } from "./status.js";

const EVENT_COLOURS = {
  mode: "manual",
  trial: "manual",
  fault: "warning",
  gap: "warning",
  silent: "loss",
  alarm: "loss",
};
const TURNS = { learner: "learner's turn", baseline: "baseline's turn", several: "a change" };
const LANE_HEIGHT = 0.7;

export function timelineChart({ history, events }) {
  const troubles = history.troubled.map((troubled) => (troubled ? "warning" : ""));
  const lanes = [
    ["Trial", history.turns, TURNS],
    ["Trouble", troubles, { warning: "a condition was in force" }],
    ["Driver", history.drivers, { ...DRIVERS, several: "several" }],
  ].filter(([title, colours]) => title === "Driver" || colours.some(Boolean));
  const marks = lanes.flatMap(([title, colours, names], level) =>
    bars(history.step, colours, level).map((bar) => {
      const name = names[bar.colour];
      // The other lanes have titles to explain them, and the same colours.
      const listed = title === "Driver" || bar.colour === "baseline";
      return { ...bar, name, legend: listed && name };
    }),
  );
  const titles = [...lanes.map(([title]) => title), "Events"];
  return {
    title: "Who drove the plant",
    minor: true,
    marks: [...marks, ...pins(events, lanes.length)],
    scale: {
      range: [-0.5, lanes.length + 0.5],
      ticks: titles.map((text, value) => ({ value, text })),
    },
  };
}

/** Returns the marks that go behind every chart: the baseline's turns, and the main events. */
export function backdrop({ history, events }) {
  const { low, high } = history.step;
  const side = (edge) => history.turns.map((turn) => (turn === "baseline" ? edge : NaN));
  const turns = { x: low, until: high.map(next), low: side(-Infinity), high: side(Infinity) };
  const landmarks = byColour(events.filter(({ kind }) => kind in EVENT_COLOURS));
  return [
    { kind: "area", colour: "baseline", ...turns },
    ...landmarks.map(([colour, some]) => ({ kind: "landmark", colour, x: steps(some) })),
  ];
}

const next = (step) => step + 1;
const steps = (events) => events.map(({ step }) => step);

/** Returns a mark for each colour that any point has. */
const bars = ({ low, high }, colours, level) =>
  [...new Set(colours)].filter(Boolean).map((colour) => {
    const side = (offset) => colours.map((own) => (own === colour ? level + offset : NaN));
    const [bottom, top] = [side(-LANE_HEIGHT / 2), side(LANE_HEIGHT / 2)];
    return {
      kind: "bar",
      colour,
      x: low,
      until: high.map(next),
      last: high,
      low: bottom,
      high: top,
    };
  });

const pins = (events, level) =>
  byColour(events).map(([colour, some]) => ({
    kind: "pin",
    colour,
    x: steps(some),
    y: some.map(() => level),
    texts: some.map(({ text }) => text),
  }));

/** The gravest come last, and so are drawn on top. */
const byColour = (events) =>
  ["muted", ...new Set(Object.values(EVENT_COLOURS))].map((colour) => [
    colour,
    events.filter(({ kind }) => (EVENT_COLOURS[kind] ?? "muted") === colour),
  ]);
