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

export function number(value, signDisplay = "auto") {
  if (!Number.isFinite(value)) return MISSING;
  const size = Math.abs(value);
  const notation = size >= 1e9 || (size > 0 && size < 1e-4) ? "scientific" : "standard";
  const options = { maximumSignificantDigits: 4, notation, signDisplay };
  return value.toLocaleString("en", options).replace("-", "−");
}

export const signed = (value) => number(value, "exceptZero");

export const latency = (seconds) =>
  seconds === null ? MISSING : `${(1000 * seconds).toFixed(1)} ms`;

export function ago(seconds) {
  if (seconds < 2) return "just now";
  const [size, unit] = UNITS.find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${count(seconds / size)} ${unit} ago`;
}

const clockFormat = (options) => {
  const format = new Intl.DateTimeFormat(undefined, { hourCycle: "h23", ...options });
  // A plant's clock may hold any number, and not every number is a date.
  return (seconds) => (Math.abs(seconds) < 8e12 ? format.format(1000 * seconds) : MISSING);
};

export const timeOfDay = clockFormat({ timeStyle: "medium" });
export const moment = clockFormat({ dateStyle: "medium", timeStyle: "medium" });
export const dayAndHour = clockFormat({
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
});
