// The marks that a chart is made of, each as an SVG path.
//
// A mark has a `kind` and a `colour`, and may have a `style`, a `legend`, and a `name` by which it
// is read out. With `until`, each value is held from its `x` until then. With `first` and `last`,
// it stands for those steps. NaN is a gap. A `loose` mark need not fit in its chart's scale.
//
//   line        x, y
//   area, bar   x, low, high; an infinite end reaches the chart's edge
//   rule        levels
//   pin         x, y, texts
//   landmark    x

import { shape } from "./dom.js";

/** `toX` and `toY` turn values into pixels. */
export function drawMark(mark, toX, toY) {
  const { kind, style, colour } = mark;
  const d = OUTLINES[kind](mark, toX, toY);
  return shape(`path.${kind}${style ? `.${style}` : ""}`, { d, style: `color: var(--${colour})` });
}

const OUTLINES = {
  // The tiny first stroke keeps a lone reading visible.
  line: (mark, toX, toY) =>
    runs(mark.y)
      .map((run) => corners(mark, mark.y, run, toX, toY))
      .map((points) => `M${points[0]}h.01L${points.join(" ")}`)
      .join(""),
  area,
  bar: area,
  rule: ({ levels }, toX, toY) => levels.map((y) => `M0,${toY(y)}H${toX(Infinity)}`).join(""),
  pin: ({ x, y }, toX, toY) => x.map((at, i) => `M${toX(at)},${toY(y[i]) + 4}l-4,-8h8z`).join(""),
  landmark: ({ x }, toX, toY) => x.map((at) => `M${toX(at)},0V${toY(-Infinity)}`).join(""),
};

/** Goes out along `high` and back along `low`. */
function area(mark, toX, toY) {
  const side = (values, run) => corners(mark, values, run, toX, toY);
  return runs(mark.low, mark.high)
    .map((run) => `M${[...side(mark.high, run), ...side(mark.low, run).reverse()].join(" ")}z`)
    .join("");
}

/** Returns the indices of each unbroken run of known values. */
function runs(values, others = values) {
  const found = [[]];
  values.forEach((value, index) => {
    if (!Number.isNaN(value) && !Number.isNaN(others[index])) found.at(-1).push(index);
    else if (found.at(-1).length) found.push([]);
  });
  return found.filter((run) => run.length);
}

function corners({ x, until }, values, run, toX, toY) {
  const points = [];
  for (const index of run) {
    const y = toY(values[index]);
    // A value that is held on needs no corners between its ends.
    const level = (other) => until && values[other] === values[index];
    if (index === run[0] || !level(index - 1)) points.push(`${toX(x[index])},${y}`);
    if (until && (index === run.at(-1) || !level(index + 1))) {
      points.push(`${toX(until[index])},${y}`);
    }
  }
  return points;
}

/** Returns what a mark says at a step, or "". `reach` is how many steps a pointer may be off. */
export function readMark(mark, step, reach, write) {
  const { kind, name, x, y, low, high, until } = mark;
  if (kind === "pin") return mark.texts.filter((_, i) => Math.abs(x[i] - step) <= reach).join("; ");
  if (!name) return "";
  const [starts, ends] = [mark.first ?? x, mark.last ?? until?.map((end) => end - 1) ?? x];
  const index = ends.findIndex((end, i) => starts[i] <= step && step <= end);
  if (index < 0) return "";
  if (kind === "line") return Number.isNaN(y[index]) ? "" : `${name}: ${write(y[index])}`;
  if (!(low[index] < high[index])) return "";
  if (kind === "bar") return name;
  if (low[index] === -Infinity) return `${name}: up to ${write(high[index])}`;
  if (high[index] === Infinity) return `${name}: from ${write(low[index])}`;
  return `${name}: ${write(low[index])} to ${write(high[index])}`;
}
