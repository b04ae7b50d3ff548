// Keeps a view up to date, and says so plainly when it is not.

import { byId, fill } from "./dom.js";
import { moment, sentence } from "./format.js";
import { Refusal } from "./server.js";

const LATE_MS = 4000;
const LONGEST_REST_MS = 4000;
/** A poll rests this many times as long as it worked, so a heavy view slows only itself. */
const REST_RATIO = 2;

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
      showViewer(outcome.viewer);
      report("live");
      await show(outcome);
    }
  }

  const whenVisible = () => document.hidden || round();
  document.addEventListener("visibilitychange", whenVisible);
  round();
  return round;
}

function showViewer({ name, role, signed_in }) {
  byId("sign-out").hidden = !signed_in;
  byId("viewer").textContent = role === "control" ? name : `${name}, read-only`;
}

function report(state, cause, freshAt) {
  document.body.dataset.connection = state;
  fill(byId("connection"), sentence(state));
  byId("problem").hidden = !cause;
  if (cause) {
    const age = freshAt ? ` What you see is from ${moment(freshAt)}.` : "";
    fill(byId("problem"), `${sentence(cause)}.${age} Still trying.`);
  }
}
