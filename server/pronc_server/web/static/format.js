// Numbers, times and words, as an operator reads them.

export const MISSING = "–";

const UNITS = [
  [86_400, "days"],
  [3600, "h"],
  [60, "min"],
];

export const count = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;

export const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const withUnit = (text, unit) => (unit && text !== MISSING ? `${text} ${unit}` : text);

const magnitude = (value) => Math.floor(Math.log10(Math.abs(value)));

/** Making a format costs far more than using one. */
const formats = new Map();

function toDigits(value, digits) {
  if (!Number.isFinite(value)) return MISSING;
  const size = Math.abs(value);
  const notation = size >= 1e12 || (size > 0 && size < 1e-4) ? "scientific" : "standard";
  const maximumSignificantDigits = Math.min(Math.max(digits, 1), 15);
  const key = notation + maximumSignificantDigits;
  if (!formats.has(key)) {
    formats.set(key, new Intl.NumberFormat("en", { notation, maximumSignificantDigits }));
  }
  return formats
    .get(key)
    .format(value + 0)
    .replace("-", "−"); // the sum turns -0 into 0
}

/** Four figures, or all of a larger number's whole part. */
export function number(value) {
  const whole = magnitude(value) + 1;
  return toDigits(value, whole > 12 ? 4 : Math.max(whole, 4));
}

/** A number that someone chose, such as a limit, as they wrote it. */
export const exact = (value) => toDigits(value, 15);

/** With the figures that tell it from a number `resolution` away. */
export const resolved = (value, resolution) =>
  toDigits(value, magnitude(value) - magnitude(resolution) + 1);

export const signed = (value) => (value > 0 ? "+" : "") + number(value);

export const percent = (share) => `${toDigits(100 * share, share < 0.1 ? 2 : 3)}%`;

export const latency = (seconds) => `${(1000 * seconds).toFixed(1)} ms`;

export function ago(seconds) {
  if (seconds < 2) return "just now";
  const [size, unit] = UNITS.find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${count(seconds / size)} ${unit} ago`;
}

/** A plant's clock may hold any number, and not every number is a date. */
export const isDate = (seconds) => seconds !== null && Math.abs(seconds) < 8e12;

const clockFormat = (options) => {
  const format = new Intl.DateTimeFormat(undefined, { hourCycle: "h23", ...options });
  return (seconds) => (isDate(seconds) ? format.format(Math.round(1000 * seconds)) : MISSING);
};

const DATE = { year: "numeric", month: "short", day: "numeric" };
const MINUTE = { hour: "2-digit", minute: "2-digit" };
const SECOND = { ...MINUTE, second: "2-digit" };

export const toMinute = clockFormat(MINUTE);
export const toSecond = clockFormat(SECOND);
export const toMillisecond = clockFormat({ ...SECOND, fractionalSecondDigits: 3 });
export const day = clockFormat({ month: "short", day: "numeric" });
export const date = clockFormat(DATE);
export const moment = clockFormat({ ...DATE, ...SECOND, timeZoneName: "short" });

const zoned = new Intl.DateTimeFormat(undefined, { timeZoneName: "short" });

export const zone = (seconds) =>
  zoned.formatToParts(1000 * seconds).find(({ type }) => type === "timeZoneName").value;
