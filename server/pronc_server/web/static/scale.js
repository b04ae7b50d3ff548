// The vertical scale of a chart.

import { resolved } from "./format.js";

/** Beyond this, a difference of two values could overflow. */
const LARGEST = 1e300;

/** Returns about `most` multiples of a round `spacing`, from `low` to `high`. */
export function roundValues(low, high, most) {
  const least = (high - low) / Math.max(most, 1);
  const decade = 10 ** Math.floor(Math.log10(least));
  const spacing = decade * ([1, 2, 5].find((factor) => factor * decade >= least) ?? 10);
  const first = Math.ceil(low / spacing);
  const length = Math.floor(high / spacing) - first + 1;
  return { spacing, values: Array.from({ length }, (_, index) => (first + index) * spacing) };
}

/** Returns a `range` that holds every mark but those that are `loose`, with its `ticks`. */
export function valueScale(marks, mostTicks) {
  let [low, high] = [Infinity, -Infinity];
  for (const mark of marks.filter(({ loose }) => !loose)) {
    for (const values of [mark.y, mark.low, mark.high, mark.levels]) {
      for (const value of values ?? []) {
        if (Math.abs(value) < LARGEST) [low, high] = [Math.min(low, value), Math.max(high, value)];
      }
    }
  }
  if (low > high) [low, high] = [0, 0];
  const size = Math.max(-low, high);
  const flat = high - low <= Math.max(1e-12 * size, 1 / LARGEST);
  const margin = flat ? (size > 1 / LARGEST ? 0.1 * size : 1) : 0.06 * (high - low);
  const range = [low - margin, high + margin];
  const { spacing, values } = roundValues(...range, mostTicks);
  // Just over the spacing, whose logarithm may fall short of a whole number by a rounding error.
  const ticks = values.map((value) => ({ value, text: resolved(value, 1.01 * spacing) }));
  return { range, ticks };
}
