// A session's view: which stretch of its history is shown, and keeping that up to date.

import { stepAxis } from "./axis.js";
import { historyCharts, responseCharts, timelineChart } from "./charts.js";
import { byId, element, fill } from "./dom.js";
import { showFacts } from "./facts.js";
import { count, moment, plural } from "./format.js";
import { drawCharts, loadPlotly } from "./plot.js";
import { load, poll } from "./poll.js";

const REST_MS = 1000;
/** The model changes slowly, and costs the server more to describe. */
const RESPONSE_REST_SECONDS = 5;
const SPANS = { "Last 200": "200", "2,000": "2000", "20,000": "20000", All: "all" };
const DEFAULT_SPAN = "2000";

export function showSession(session) {
  document.title = `${session} · pronc`;
  byId("name").textContent = session;
  loadPlotly(); // beside the first request, not after it
  let response = null;

  async function fetchReply() {
    const reply = await load("session", { session, ...stretchInAddress() });
    if (!response || Math.abs(reply.now - response.now) > RESPONSE_REST_SECONDS) {
      response = await load("response", { session });
    }
    return { ...reply, response };
  }

  /** The stretch is kept in the address, so that a link shows a colleague the same steps. */
  function goTo(stretch) {
    history.replaceState(null, "", `?${new URLSearchParams({ session, ...stretch })}`);
    markSpan();
    refresh();
  }

  const refresh = poll(REST_MS, fetchReply, (reply) => show(reply, goTo));
  for (const [label, span] of Object.entries(SPANS)) {
    const button = Object.assign(element("button", label), { value: span });
    button.addEventListener("click", () => goTo({ span }));
    byId("spans").append(button);
  }
  byId("fit-limits").addEventListener("change", refresh);
  markSpan();
}

function stretchInAddress() {
  const { first, last, span = DEFAULT_SPAN } = Object.fromEntries(
    new URLSearchParams(location.search),
  );
  if (first && last) return { first, last };
  return span === "all" ? {} : { span };
}

function markSpan() {
  const { first, span = "all" } = stretchInAddress();
  for (const button of byId("spans").children) {
    button.ariaPressed = String(!first && button.value === span);
  }
}

async function show(reply, goTo) {
  showFacts(reply);
  byId("no-steps").hidden = reply.status.steps > 0;
  byId("history").hidden = reply.status.steps === 0;
  if (reply.status.steps === 0) return;

  byId("window").textContent = describeStretch(reply.history.step);
  byId("response-note").textContent = describeResponse(reply.response);
  showEvents(reply);
  const axis = { ...stepAxis(reply), onZoom: goTo };
  await drawCharts(byId("timeline"), [timelineChart(reply)], axis);
  await drawCharts(byId("plots"), historyCharts(reply, byId("fit-limits").checked), axis);
  await drawCharts(byId("responses"), responseCharts(reply));
}

function describeStretch({ low, high }) {
  if (low.length === 0) return "No step of this stretch is stored.";
  const merged = low.some((first, point) => high[point] > first);
  const how = merged ? " Lines are means, and bands the extremes." : "";
  return `Steps ${count(low[0])} to ${count(high.at(-1))}.${how}`;
}

function describeResponse({ curves, step }) {
  if (!curves) return "The learner has no model of the plant yet.";
  return (
    `The model's estimate after ${plural(step, "step")}, not a measurement: ` +
    "how far each output moves when an input rises by one unit and stays there."
  );
}

function showEvents({ events, events_omitted }) {
  const scope = events_omitted ? "The latest of this stretch. Zoom in to see earlier ones." : "";
  byId("events-note").textContent = events.length ? scope : "None in this stretch.";
  byId("events").parentElement.hidden = events.length === 0;
  const rows = events.toReversed().map(({ time, step, kind, text }) =>
    element(
      "tr",
      element("td", moment(time), element("small", `step ${count(step)}`)),
      element("td", element(`span.badge.${kind}`, kind)),
      element("td", text),
    ),
  );
  fill(byId("events").tBodies[0], ...rows);
}
