// Draws charts with plotly. Titles and legends are the page's own elements, which wrap on a phone.
//
// A chart has a `title` and `series`, and may have a `role`, a `unit`, a plotly `layout`, and an
// `absence` to show when there are no series. A series has `traces`, or else `levels` to rule
// across the chart and whether to `fit` the scale to them; and a `legend` for its `line`.

import { element, fill, themeColour } from "./dom.js";

const CONFIG = { displayModeBar: false, responsive: true, doubleClick: false, showTips: false };

let plotlyLoaded;
let dragging = false;
for (const type of ["pointerdown", "pointermove", "pointerup", "pointercancel"]) {
  addEventListener(type, (event) => (dragging = event.buttons === 1));
}

/** plotly is large, so the fleet view goes without it. */
export function loadPlotly() {
  plotlyLoaded ??= new Promise((resolve, reject) => {
    const script = Object.assign(element("script"), { src: "static/plotly.min.js" });
    script.addEventListener("load", resolve);
    script.addEventListener("error", (error) => {
      plotlyLoaded = undefined;
      reject(error);
    });
    document.head.append(script);
  });
  return plotlyLoaded;
}

/** Makes a container hold these charts. With an `axis` they share it, and can be zoomed. */
export async function drawCharts(container, charts, axis) {
  await loadPlotly();
  while (container.children.length > charts.length) {
    Plotly.purge(container.lastChild.lastChild);
    container.lastChild.remove();
  }
  while (container.children.length < charts.length) {
    container.append(element("figure.card", element("figcaption"), element("div.plot")));
  }
  for (const [index, chart] of charts.entries()) {
    if (dragging) return; // a redraw would drop the zoom box
    const [caption, plot] = container.children[index].children;
    fill(caption, ...heading(chart));
    await draw(plot, chart, axis);
    await new Promise((resolve) => setTimeout(resolve)); // let the page answer between charts
  }
}

function heading({ role, title, unit, series }) {
  const keys = series
    .filter(({ legend }) => legend)
    .map(({ legend, line }) => {
      const swatch = element(`i.${line.dash ?? "solid"}`);
      swatch.style.color = line.color;
      return element("small", swatch, legend);
    });
  const detail = (text) => text && element("span", text);
  return [element("h3", detail(role), " ", title, " ", detail(unit && `(${unit})`)), ...keys];
}

async function draw(plot, chart, axis) {
  plot.dataset.absence = chart.series.length ? "" : chart.absence;
  if (!chart.series.length) return Plotly.purge(plot);
  const isNew = !plot.data;
  const traces = chart.series.flatMap((series) => series.traces ?? []);
  await Plotly.react(plot, traces, layout(chart, axis?.layout(plot.clientWidth)), CONFIG);
  if (isNew && axis) {
    plot.on("plotly_relayout", ({ "xaxis.range[0]": from, "xaxis.range[1]": to }) => {
      if (to > 0) axis.onZoom({ first: Math.max(Math.floor(from), 0), last: Math.ceil(to) });
    });
  }
}

function layout({ series, layout: own = {} }, shared) {
  const grid = { gridcolor: themeColour("grid"), zerolinecolor: themeColour("muted") };
  const rules = series.flatMap(({ levels = [], line }) =>
    levels.map((y) => ({ type: "line", xref: "paper", x0: 0, x1: 1, y0: y, y1: y, line })),
  );
  // On a touch screen a drag must scroll the page.
  const zoomable = Boolean(shared) && matchMedia("(hover: hover)").matches;
  return {
    margin: { l: 52, r: 16, t: 6, b: 40, pad: 4 },
    font: { family: "system-ui, sans-serif", size: 11, color: themeColour("muted") },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    showlegend: false,
    dragmode: zoomable && "zoom",
    hoverlabel: { namelength: -1 },
    hovermode: "closest",
    hoverdistance: 100,
    xaxis: { ...grid, zeroline: false, fixedrange: !zoomable, ...shared?.xaxis, ...own.xaxis },
    yaxis: { ...grid, zeroline: false, fixedrange: true, range: scale(series), ...own.yaxis },
    shapes: [...rules, ...(shared?.shapes ?? [])],
  };
}

/** Returns a range that holds every value, and the levels that ask to be in view. */
function scale(series) {
  const values = series
    .flatMap(({ traces = [], levels, fit }) => (fit ? levels : traces.flatMap(({ y }) => y)))
    .filter(Number.isFinite);
  const [low, high] = values.length ? [Math.min(...values), Math.max(...values)] : [0, 0];
  const margin = 0.06 * (high - low) || 0.1 * Math.abs(high) || 1;
  return [low - margin, high + margin];
}
