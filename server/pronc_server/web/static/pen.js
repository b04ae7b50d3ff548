// Makes plotly's traces over one set of points.

/** plotly reads a few HTML tags in its labels, links among them. */
export const plainText = (text) =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

export class Pen {
  /** `labels` say, in a hover box, where each point of `x` is. */
  constructor(x, labels) {
    this.x = x;
    this.labels = labels;
  }

  line(name, y, line) {
    return {
      x: this.x,
      y,
      name: plainText(name),
      text: this.labels,
      // The name stays out of the template, where plotly would read a "%{" in it.
      hovertemplate: "%{y:.5~g}<br>%{text}",
      mode: y.filter(Number.isFinite).length > 1 ? "lines" : "markers",
      marker: { color: line.color },
      line,
    };
  }

  /** A line within a shaded band. */
  band(name, { low, mean, high }, color, dash = "solid") {
    const line = { color, dash, width: 1.5 };
    const shade = { mode: "none", fill: "toself", fillcolor: `${color}33`, hoverinfo: "skip" };
    const outline = this.outline(low, high);
    return { line, traces: [{ ...shade, ...outline }, this.line(name, mean, line)] };
  }

  /** Goes out along `high` and back along `low`, once for each unbroken run of points. */
  outline(low, high) {
    const runs = [[]];
    low.forEach((value, point) => (Number.isFinite(value) ? runs.at(-1).push(point) : runs.push([])));
    const trace = (out, back) =>
      runs.flatMap((run) => [...run.map((i) => out[i]), ...run.map((i) => back[i]).reverse(), null]);
    return { x: trace(this.x, this.x), y: trace(high, low) };
  }
}
