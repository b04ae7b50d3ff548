// The horizontal axes. History runs in steps, which only ever grow, and is labelled with the
// plant's clock, which may jump or stand still.
//
// An axis has `ticks(domain, width)`, each with a `value` and lines of `text`, and `label(step)`.

import * as format from "./format.js";
import { roundValues } from "./scale.js";

const TICK_PIXELS = 84;
const [MINUTE, HOUR, DAY] = [60, 3600, 86_400];
const ROUND_SECONDS = [
  ...[0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30],
  ...[1, 2, 5, 10, 15, 30].map((minutes) => minutes * MINUTE),
  ...[1, 2, 3, 6, 12].map((hours) => hours * HOUR),
  ...[1, 2, 4, 7, 14, 28, 56, 91, 182, 364, 728, 1820, 3640].map((days) => days * DAY),
];
/** A stretch whose pace is within this factor of the usual one is labelled like the rest. */
const JITTER = 3;

export const stepsLater = {
  ticks: (domain, width) => stepTicks(domain, width, (step) => [format.count(step)]),
  label: (step) => `${format.plural(step, "step")} later`,
};

/** `ahead` is the number of steps that the plan reaches past the last. */
export function timeAxis({ history, status }, ahead) {
  const known = knownTimes(history);
  const paces = known.slice(1).map((end, index) => pace(known[index], end));
  const usual = paces.filter((value) => value > 0).sort((a, b) => a - b);
  const usualPace = usual[usual.length >> 1];
  const [now, period] = [known.at(-1), status.period ?? usualPace];
  if (ahead && now && period)
    known.push({ step: now.step + ahead, time: now.time + ahead * period });

  return {
    ticks(domain, width) {
      const ticks = clockTicks(known, usualPace, domain, width);
      return ticks.length ? ticks : stepTicks(domain, width, (n) => [`step ${format.count(n)}`]);
    },
    label(step) {
      const point = history.step.high.findIndex((last) => last >= step);
      if (point < 0 && now && step > now.step) {
        const later = `${format.plural(step - now.step, "step")} ahead`;
        return period ? `${format.moment(now.time + (step - now.step) * period)}, ${later}` : later;
      }
      const [first, last] = [history.step.low[point], history.step.high[point]];
      if (!(first <= step)) return `Step ${format.count(step)} is not stored`;
      if (first === last)
        return `${format.moment(history.time.low[point])}, step ${format.count(step)}`;
      const times = [history.time.low[point], history.time.high[point]].map(format.moment);
      return `${times.join(" to ")}, steps ${format.count(first)} to ${format.count(last)}`;
    },
  };
}

/** A point's mean time may lie in a pause, when no step was taken. Its two ends are real. */
const knownTimes = ({ step, time }) =>
  step.low
    .flatMap((first, point) => [
      { step: first, time: time.low[point] },
      ...(step.high[point] > first ? [{ step: step.high[point], time: time.high[point] }] : []),
    ])
    .filter(({ time }) => format.isDate(time));

const pace = (start, end) => (end.time - start.time) / (end.step - start.step);

/** Marks round times where the clock passed them, each stretch at the spacing of its own pace. */
function clockTicks(known, usualPace, [from, to], width) {
  const leastSteps = (TICK_PIXELS * (to - from)) / width;
  const ticks = [];
  known.slice(1).forEach((end, index) => {
    const start = known[index];
    const own = pace(start, end);
    if (!(own > 0 && own < Infinity) || end.step < from || start.step > to) return;
    const steady = own < JITTER * usualPace && own > usualPace / JITTER;
    const unit = ROUND_SECONDS.find(
      (seconds) => seconds >= leastSteps * (steady ? usualPace : own),
    );
    const offset = -MINUTE * new Date(1000 * start.time).getTimezoneOffset();
    for (let n = Math.ceil((start.time + offset) / unit); n * unit - offset <= end.time; n++) {
      const time = n * unit - offset;
      const value = start.step + (time - start.time) / own;
      const free = value >= (ticks.at(-1)?.value ?? -Infinity) + 0.8 * leastSteps;
      if (free && value >= from && value <= to) ticks.push({ value, time, unit });
    }
  });
  return ticks.map((tick, index) => ({
    value: tick.value,
    text: tickText(tick, ticks[index - 1]),
  }));
}

/** The first tick has the date and the zone, and a later one whichever of them has changed. */
function tickText({ time, unit }, before) {
  const { date, day, toMillisecond, toMinute, toSecond, zone } = format;
  const changed = (part) => (before && part(before.time) === part(time) ? "" : part(time));
  if (unit >= DAY) return [day(time), `${changed(year)} ${changed(zone)}`.trim()];
  const clock = unit >= MINUTE ? toMinute : unit >= 1 ? toSecond : toMillisecond;
  return [clock(time), `${changed(date) && day(time)} ${changed(zone)}`.trim()];
}

const year = (time) => String(new Date(1000 * time).getFullYear());

const stepTicks = ([from, to], width, text) =>
  roundValues(from, to, Math.min(width / TICK_PIXELS, to - from)).values.map((value) => ({
    value,
    text: text(value),
  }));
