// Draws charts as SVG. Titles and legends are the page's own elements, which wrap on a phone.
//
// A chart has a `title` and `marks`. It may be `minor`, and have a `role`, a `unit`, a `scale` of
// its own, and an `absence` to show in place of it all. The charts of one container share a `view`:
// an `axis`, its `domain`, perhaps the step that is `now`, and marks that go `behind` every chart.

import { element, fill, shape } from "./dom.js";
import { resolved } from "./format.js";
import { drawMark, readMark } from "./marks.js";
import { valueScale } from "./scale.js";

const [TOP, RIGHT, BOTTOM] = [4, 14, 34];
const CHARACTER_PIXELS = 6.6;
const POINTER_PIXELS = 6;
/** How many widths or heights a mark may reach beyond its chart. Far more would not be drawn. */
const OVERHANG = 100;

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export class Plots {
  #container;
  #equip;
  #plots = [];
  #drawnWidth;
  view = null;
  /** Whether a gesture is under way, which new data must not disturb. */
  held = false;

  /** `equip(plot, plots)` is called once for each plot that is made. */
  constructor(container, equip) {
    this.#container = container;
    this.#equip = equip;
    new ResizeObserver(() => {
      if (this.view && container.clientWidth !== this.#drawnWidth) this.#draw();
    }).observe(container);
  }

  show(charts, view) {
    if (this.held) return;
    this.#plots.splice(charts.length).forEach((plot) => plot.figure.remove());
    while (this.#plots.length < charts.length) {
      const plot = new Plot();
      this.#equip(plot, this);
      this.#plots.push(plot);
      this.#container.append(plot.figure);
    }
    charts.forEach((chart, index) => this.#plots[index].take(chart));
    this.view = view;
    this.#draw();
  }

  /** Shows another stretch at once, from the data at hand. */
  moveTo(domain) {
    this.view = { ...this.view, domain };
    this.#draw();
  }

  #draw() {
    const labels = this.#plots.flatMap(({ scale }) => scale.ticks.map(({ text }) => text.length));
    const left = 16 + CHARACTER_PIXELS * Math.max(...labels, 4);
    // Every size is read before anything is drawn, or each plot would cost a layout of the page.
    this.#plots.forEach((plot) => plot.measure(left));
    this.#drawnWidth = this.#container.clientWidth;
    this.#plots.forEach((plot) => plot.draw(this.view));
  }
}

class Plot {
  #caption = element("figcaption");
  #svg = shape("svg", { "aria-hidden": true });
  #cursor = Object.assign(element("div.cursor"), { hidden: true });
  #readout = Object.assign(element("div.readout.card"), { ariaLive: "polite" });
  surface = element("div.plot", this.#svg, this.#cursor, this.#readout);
  figure = element("figure.card", this.#caption, this.surface);
  /** The step that is being read, if any is. */
  reading = null;

  take(chart) {
    this.chart = chart;
    this.scale = chart.scale ?? valueScale(chart.marks, chart.minor ? 4 : 6);
    this.figure.classList.toggle("minor", Boolean(chart.minor));
    fill(this.#caption, ...heading(chart));
    const tabIndex = chart.absence ? -1 : 0;
    Object.assign(this.surface, {
      tabIndex,
      role: "application",
      ariaLabel: `Plot: ${chart.title}`,
    });
    if (chart.absence) this.surface.dataset.absence = chart.absence;
    else delete this.surface.dataset.absence;
  }

  measure(left) {
    this.left = left;
    this.width = Math.max(this.surface.clientWidth - left - RIGHT, 1);
    this.height = Math.max(this.surface.clientHeight - TOP - BOTTOM, 1);
  }

  draw(view) {
    this.view = view;
    const { left, width, height, scale } = this;
    const [low, high] = scale.range;
    const toX = (value) => pixels(this.#share(value), width);
    const toY = (value) => pixels((high - value) / (high - low), height);
    const ticks = view.axis.ticks(view.domain, width);
    const across = scale.ticks.map(({ value }) => `M0,${toY(value)}H${width}`);
    const down = ticks.map(({ value }) => `M${toX(value)},0V${height}`);
    const marks = [...(view.behind ?? []), ...this.chart.marks];
    // An inner svg clips what is in it.
    const area = shape(
      "svg",
      { x: left, y: TOP, width, height },
      shape("path.grid", { d: [...across, ...down].join("") }),
      ...marks.map((mark) => drawMark(mark, toX, toY)),
      ...(view.now === undefined ? [] : future(toX(view.now), width, height)),
    );
    const values = scale.ticks.map(({ value, text }) =>
      shape("text.value", { x: left - 6, y: TOP + toY(value) + 4, "text-anchor": "end" }, text),
    );
    const times = ticks.map((tick) => this.#tickLabel(tick, left + toX(tick.value)));
    this.#svg.replaceChildren(area, ...values, ...times);
    this.read(this.reading);
  }

  /** Returns how far along the axis a pointer is, from 0 to 1. */
  shareAt({ clientX }) {
    return (clientX - this.surface.getBoundingClientRect().left - this.left) / this.width;
  }

  stepAt(share) {
    const [from, to] = this.view.domain;
    return from + clamp(share, 0, 1) * (to - from);
  }

  /** Shows the values at a step, or with null stops showing any. */
  read(step) {
    const [from, to] = this.view.domain;
    this.reading = step === null ? null : clamp(Math.round(step), Math.ceil(from), Math.floor(to));
    this.#cursor.hidden = step === null;
    if (step === null) return fill(this.#readout);
    const share = this.#share(this.reading);
    this.select(share, share);
    const reach = (POINTER_PIXELS * (to - from)) / this.width;
    const [low, high] = this.scale.range;
    const write = (value) => resolved(value, Math.min((high - low) / 500, Math.abs(value) / 100));
    const lines = this.chart.marks.map((mark) => readMark(mark, this.reading, reach, write));
    const label = element("small", this.view.axis.label(this.reading));
    fill(this.#readout, label, ...lines.map((line) => line && element("div", line)));
    const [near, far] = share < 0.5 ? [`${RIGHT}px`, "auto"] : ["auto", `${this.left}px`];
    Object.assign(this.#readout.style, { right: near, left: far });
  }

  /** Shades the axis between two shares of it. */
  select(...shares) {
    const [start, end] = shares.map((share) => clamp(share, 0, 1)).sort((a, b) => a - b);
    this.#cursor.hidden = false;
    this.#cursor.style.left = `${this.left + start * this.width}px`;
    this.#cursor.style.width = `${(end - start) * this.width}px`;
  }

  #share(step) {
    const [from, to] = this.view.domain;
    return (step - from) / (to - from);
  }

  #tickLabel({ text }, x) {
    const half = (CHARACTER_PIXELS * Math.max(...text.map(({ length }) => length))) / 2;
    if (x < half || x + half > this.left + this.width + RIGHT + 4) return "";
    const lines = text.map((line) => shape("tspan", { x, dy: 13 }, line));
    return shape("text.time", { y: TOP + this.height + 1, "text-anchor": "middle" }, ...lines);
  }
}

const pixels = (share, size) => Math.round(10 * size * clamp(share, -OVERHANG, OVERHANG)) / 10;

const future = (x, width, height) => [
  shape("path.ahead", { d: `M${x},0H${Math.max(x, width)}V${height}H${x}z` }),
  shape("path.now", { d: `M${x},0V${height}` }),
  shape("text.now", { x: x + 8, y: 12 }, "Plan →"),
];

function heading({ role, title, unit, marks }) {
  const keys = marks
    .filter(({ legend }) => legend)
    .map(({ legend, kind, style, colour }) => {
      const swatch = element(`i.${style ? "dashed" : kind}`);
      swatch.style.color = `var(--${colour})`;
      return element("small", swatch, legend);
    });
  const detail = (text) => text && element("span", text);
  return [element("h3", detail(role), " ", title, " ", detail(unit && `(${unit})`)), ...keys];
}
