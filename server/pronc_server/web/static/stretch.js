// Which steps a session's view shows. That is kept in the address, so that a link shows a colleague
// the same steps, and Back the stretch before.

import { byId, element } from "./dom.js";

const SPANS = { "Last 200": "200", "2,000": "2000", "20,000": "20000", All: "all" };
const DEFAULT_SPAN = "200";
const LEAST_STEPS = 8;

export class Stretch {
  #session;
  #plots;
  #refresh;
  /** The count of steps, and the step at which the plan ends, as last heard. */
  #steps = 0;
  #end = 0;

  constructor(session, plots, refresh) {
    [this.#session, this.#plots, this.#refresh] = [session, plots, refresh];
    for (const [label, span] of Object.entries(SPANS)) {
      byId("spans").append(button(label, { value: span }, () => this.#goTo({ span })));
    }
    byId("moves").append(
      button("←", { ariaLabel: "Earlier" }, () => this.pan(-1)),
      button("−", { ariaLabel: "Zoom out" }, () => this.zoom(2)),
      button("+", { ariaLabel: "Zoom in" }, () => this.zoom(1 / 2)),
      button("→", { ariaLabel: "Later" }, () => this.pan(1)),
    );
    addEventListener("popstate", refresh);
  }

  /** The address's `first` and `last`, or else the `span` of latest steps, or nothing for all. */
  static query() {
    const address = Object.fromEntries(new URLSearchParams(location.search));
    const { first, last, span = DEFAULT_SPAN } = address;
    if (first && last) return { first, last };
    return span === "all" ? {} : { span };
  }

  /** Takes in a reply whose plan reaches `ahead` steps. Returns the domain to show. */
  take({ status, history, first: served }, ahead) {
    this.#steps = status.steps;
    this.#end = status.steps + Math.max(ahead - 1, 0);
    const { first, last, span = "all" } = Stretch.query();
    for (const choice of byId("spans").children) {
      choice.ariaPressed = String(!first && choice.value === span);
    }
    if (first) return [Number(first), Math.max(Number(last), Number(first) + 1)];
    return [Math.max(served, history.step.low[0] ?? 0), this.#end];
  }

  pan(direction) {
    const [from, to] = this.#plots.view.domain;
    const shift = (direction * (to - from)) / 2;
    this.goToDomain([from + shift, to + shift]);
  }

  /** A view that follows the plant goes on following it. */
  zoom(factor) {
    const [from, to] = this.#plots.view.domain;
    const pivot = Stretch.query().first ? (from + to) / 2 : this.#steps;
    this.goToDomain([from, to].map((end) => pivot + factor * (end - pivot)));
  }

  /** A stretch that takes in the latest step follows the plant. */
  goToDomain([from, to]) {
    const width = Math.min(Math.max(Math.round(to - from), LEAST_STEPS), this.#end);
    const first = Math.min(Math.max(Math.round((from + to - width) / 2), 0), this.#end - width);
    this.#plots.moveTo([first, first + width]);
    const reachesNow = first + width >= this.#steps && first < this.#steps - 1;
    if (!reachesNow) this.#goTo({ first, last: first + width });
    else this.#goTo({ span: first === 0 ? "all" : this.#steps - first });
  }

  #goTo(stretch) {
    const address = `?${new URLSearchParams({ session: this.#session, ...stretch })}`;
    if (address !== location.search) history.pushState(null, "", address);
    this.#refresh();
  }
}

function button(label, properties, act) {
  const node = Object.assign(element("button", label), properties);
  node.title = properties.ariaLabel ?? "";
  node.addEventListener("click", act);
  return node;
}
