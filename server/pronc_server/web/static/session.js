// A session's view: puts its parts together, and keeps them up to date.

import { stepsLater, timeAxis } from "./axis.js";
import { historyCharts, responseCharts } from "./charts.js";
import { Controls } from "./controls.js";
import { byId, element, fill } from "./dom.js";
import { showEvents } from "./events.js";
import { showFacts } from "./facts.js";
import { count, moment, plural } from "./format.js";
import { makeMovable, makeReadable } from "./gestures.js";
import { Plots } from "./plot.js";
import { poll } from "./poll.js";
import { load } from "./server.js";
import { isRunning } from "./status.js";
import { Stretch } from "./stretch.js";
import { backdrop, timelineChart } from "./timeline.js";

const REST_MS = 1000;
/** The model changes slowly, and costs the server more to describe. */
const RESPONSE_REST_SECONDS = 5;

export function showSession(session, fetchReply) {
  document.title = `${session} · pronc`;
  byId("name").textContent = session;
  const refresh = poll(REST_MS, fetchReply, show);
  const controls = new Controls(session, refresh);
  const responses = new Plots(byId("responses"), makeReadable);
  const plots = new Plots(byId("plots"), (plot) => {
    makeReadable(plot);
    makeMovable(plot, plots, stretch);
  });
  const stretch = new Stretch(session, plots, refresh);
  byId("fit-limits").addEventListener("change", refresh);
  let responseAsked = -Infinity;

  async function show(reply) {
    const { status, now, config } = reply;
    showFacts(reply);
    controls.show(reply);
    showEvents(reply);
    byId("no-steps").hidden = status.steps > 0 || Boolean(status.damage);
    byId("history").hidden = status.steps === 0;
    if (status.steps === 0) return;
    showHistory(reply, plots, stretch);
    if (Math.abs(now - responseAsked) > RESPONSE_REST_SECONDS) {
      responseAsked = now;
      const found = await load("response", { session }).catch(() => null); // the poll says why
      if (found) showResponse(found, config, responses);
    }
  }
}

function showHistory(reply, plots, stretch) {
  const { plan, status, history } = reply;
  const now = status.steps - 1;
  const ahead = plan ? Math.max(plan.step + plan.u[0].length - now, 0) : 0;
  fill(byId("window"), describeStretch(history));
  fill(byId("binding"), ...describePlan(reply));
  plots.show([timelineChart(reply), ...historyCharts(reply, byId("fit-limits").checked)], {
    axis: timeAxis(reply, ahead),
    domain: stretch.take(reply, ahead),
    now: plan ? now : undefined,
    behind: backdrop(reply),
  });
}

function describeStretch({ step, time }) {
  if (step.low.length === 0) return "No step of this stretch is stored.";
  const steps = `Steps ${count(step.low[0])} to ${count(step.high.at(-1))}`;
  return `${steps}: ${moment(time.low[0])} to ${moment(time.high.at(-1))}`;
}

function describePlan({ plan, status, history }) {
  if (plan) return [element("strong", `${planTitle(status)}:`), ` ${plan.binding}.`];
  const reachesNow = history.step.high.at(-1) >= status.steps - 1;
  if (!reachesNow) return ["The plan is at the end of the history."];
  if (["manual", "off"].includes(status.mode)) return [`There is no plan in mode ${status.mode}.`];
  return ["The learner has no plan to show."];
}

function planTitle(status) {
  if (!isRunning(status)) return "The plan at the last step";
  return status.driver === "learner" ? "The plan" : "What the learner would do, if it drove";
}

function showResponse({ curves, step }, config, responses) {
  const estimate =
    `The model's estimate after ${plural(step, "step")}, not a measurement: ` +
    "how far each output moves, step by step, when an input rises by one unit and stays there.";
  fill(byId("response-note"), curves ? estimate : "The learner has no model of the plant yet.");
  const domain = [0, Math.max((curves?.[0][0].length ?? 0) - 1, 1)];
  responses.show(responseCharts(config, curves ?? []), { axis: stepsLater, domain });
}
