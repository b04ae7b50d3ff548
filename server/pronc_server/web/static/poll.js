// Keeps a view up to date, and says so plainly when it is not.

import { byId } from "./dom.js";
import { sentence, timeOfDay } from "./format.js";

const TIMEOUT_MS = 15_000;
const LATE_MS = 4000;
const LONGEST_REST_MS = 4000;
/** A poll rests this many times as long as it worked, so a heavy view slows only itself. */
const REST_RATIO = 2;

class Refusal extends Error {}

/** Fetches one of the server's views. Packed arrays come back as arrays of numbers. */
export async function load(view, query) {
  const url = `api/${view}?${new URLSearchParams(query)}`;
  const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (response.status === 401) location.reload(); // which shows the sign-in form
  const text = await response.text();
  if (!response.ok) throw new Refusal(text.trim() || response.statusText);
  return JSON.parse(text, (_key, value) => (isPacked(value) ? unpack(value.doubles) : value));
}

const isPacked = (value) => typeof value?.doubles === "string";

function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return Array.from(new Float64Array(bytes.buffer));
}

/** Calls `show(await fetchReply())` for ever. Returns a function that starts a new round now. */
export function poll(restMs, fetchReply, show) {
  let timer;
  let latestRound = 0;
  let freshAt = null;

  async function round() {
    clearTimeout(timer);
    const thisRound = ++latestRound;
    const started = performance.now();
    timer = setTimeout(() => report("stale", "the server is slow to answer", freshAt), LATE_MS);
    const outcome = await fetchReply().catch((error) => error);
    if (thisRound !== latestRound) return;
    clearTimeout(timer);
    try {
      await take(outcome);
    } finally {
      const earned = outcome instanceof Error ? 0 : REST_RATIO * (performance.now() - started);
      if (thisRound === latestRound) {
        timer = setTimeout(whenVisible, Math.min(Math.max(restMs, earned), LONGEST_REST_MS));
      }
    }
  }

  async function take(outcome) {
    if (outcome instanceof Refusal) {
      report("unavailable", outcome.message, freshAt);
    } else if (outcome instanceof Error) {
      report("disconnected", "the server does not answer", freshAt);
    } else {
      freshAt = Date.now() / 1000;
      byId("sign-out").hidden = !outcome.signed_in;
      report("live");
      await show(outcome);
    }
  }

  const whenVisible = () => document.hidden || round();
  document.addEventListener("visibilitychange", whenVisible);
  round();
  return round;
}

function report(state, cause, freshAt) {
  document.body.dataset.connection = state;
  byId("connection").textContent = sentence(state);
  byId("problem").hidden = !cause;
  if (cause) {
    const age = freshAt ? ` What you see is from ${timeOfDay(freshAt)}.` : "";
    byId("problem").textContent = `${sentence(cause)}.${age} Still trying.`;
  }
}
