// Reading, panning and zooming a plot by mouse, touch and keyboard.

const LEAST_DRAG_PIXELS = 6;
const READINGS = 100;
const DIRECTIONS = { ArrowLeft: -1, ArrowRight: 1 };

export function makeReadable(plot) {
  const { surface } = plot;
  const follow = (event) => plot.read(plot.stepAt(plot.shareAt(event)));
  surface.addEventListener("pointerdown", follow);
  surface.addEventListener("pointermove", (event) => event.buttons || follow(event));
  surface.addEventListener("pointerleave", (event) => {
    if (event.pointerType === "mouse") plot.read(null);
  });
  surface.addEventListener("pointercancel", () => plot.read(null));
  surface.addEventListener("blur", () => plot.read(null));
  surface.addEventListener("keydown", (event) => {
    if (event.key === "Escape") plot.read(null);
    const direction = DIRECTIONS[event.key];
    if (!direction || event.shiftKey || isShortcut(event)) return;
    event.preventDefault();
    const { domain, now } = plot.view;
    const stride = Math.ceil((domain[1] - domain[0]) / READINGS);
    const start = now ?? (direction > 0 ? domain[0] : domain[1] - 1);
    plot.read(plot.reading === null ? start : plot.reading + direction * stride);
  });
}

/** `stretch` is told where each gesture ends. */
export function makeMovable(plot, plots, stretch) {
  const { surface } = plot;
  /** By id: where each pointer was when the gesture last changed its kind, and where it is. */
  const pointers = new Map();
  let [before, anchor, selecting, moved] = [null, null, false, false];

  function regrip() {
    anchor = plot.view.domain;
    pointers.forEach((pointer) => (pointer.start = pointer.now));
  }

  surface.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    if (pointers.size === 0) [before, moved] = [plot.view, false];
    selecting = event.pointerType === "mouse" && !event.shiftKey;
    surface.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, { now: plot.shareAt(event) });
    plots.held = true;
    regrip();
  });

  surface.addEventListener("pointermove", (event) => {
    const pointer = pointers.get(event.pointerId);
    if (!pointer) return;
    pointer.now = plot.shareAt(event);
    moved ||= Math.abs(pointer.now - pointer.start) * plot.width > LEAST_DRAG_PIXELS;
    if (!moved) return;
    plot.read(null);
    if (selecting) plot.select(pointer.start, pointer.now);
    else plot.draw({ ...before, domain: dragged(anchor, ...pointers.values()) });
  });

  surface.addEventListener("pointerup", (event) => {
    const pointer = pointers.get(event.pointerId);
    if (!pointers.delete(event.pointerId) || pointers.size > 0) return regrip();
    plots.held = false;
    if (!moved) return;
    const ends = [pointer.start, pointer.now].map((share) => plot.stepAt(share));
    stretch.goToDomain(selecting ? ends.sort((a, b) => a - b) : plot.view.domain);
  });

  // The browser has taken the gesture, to scroll the page.
  surface.addEventListener("pointercancel", () => {
    if (pointers.size > 0) plot.draw(before);
    pointers.clear();
    plots.held = false;
  });

  surface.addEventListener("keydown", (event) => {
    if (isShortcut(event)) return;
    if (event.shiftKey && event.key in DIRECTIONS) stretch.pan(DIRECTIONS[event.key]);
    else if (event.key === "+" || event.key === "=") stretch.zoom(1 / 2);
    else if (event.key === "-") stretch.zoom(2);
  });
}

/** Such as Back, or the browser's own zoom. */
const isShortcut = ({ altKey, ctrlKey, metaKey }) => altKey || ctrlKey || metaKey;

/** Returns the domain that keeps the same step under each finger. */
function dragged([from, to], one, other = one) {
  const apart = (side) => Math.max(Math.abs(one[side] - other[side]), 0.05);
  const middle = (side) => (one[side] + other[side]) / 2;
  const width = ((to - from) * apart("start")) / apart("now");
  const start = from + middle("start") * (to - from) - middle("now") * width;
  return [start, start + width];
}
