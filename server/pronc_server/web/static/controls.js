// The buttons. Each asks for confirmation, and then says whether the plant has taken its order.

import { byId, fill } from "./dom.js";
import { sentence } from "./format.js";
import * as orders from "./orders.js";
import { Refusal, send } from "./server.js";
import { isSilent } from "./status.js";

const BUTTONS = {
  "hand-back": orders.handBack,
  "switch-off": orders.switchOff,
  "change-mode": orders.changeMode,
  "set-manual": orders.setManual,
  trial: orders.trial,
};
/** How long a request for a mode other than off may be on its way. */
const VALID_SECONDS = 5;
const UNANSWERED =
  "The server did not answer, so it may or may not have stored this. " +
  "The mode and the trial on this page will tell, once it is live again.";

export class Controls {
  #session;
  #refresh;
  #reply;
  /** The server's clock less this browser's. */
  #skew = 0;
  /** The order that is being confirmed, and the last one that was stored, with its receipt. */
  #asked;
  #stored;

  constructor(session, refresh) {
    [this.#session, this.#refresh] = [session, refresh];
    for (const [id, order] of Object.entries(BUTTONS)) {
      byId(id).addEventListener("click", () => this.#ask(order(this.#reply)));
    }
    byId("cancel").addEventListener("click", () => byId("confirmation").close());
    byId("confirmation").addEventListener("submit", (event) => {
      event.preventDefault();
      if (!byId("confirm").ariaBusy) this.#send(new FormData(event.target));
    });
  }

  show(reply) {
    this.#reply = reply;
    this.#skew = reply.now - Date.now() / 1000;
    byId("controls").hidden = reply.viewer.role !== "control";
    fill(byId("trial"), reply.status.trial?.running ? "Stop the trial" : "Start a trial");
    if (this.#stored) say(...outcome(this.#stored, reply.status));
  }

  #ask(order) {
    this.#asked = { ...order, known: this.#reply.status.mode_revision };
    fill(byId("question"), order.question);
    fill(byId("effect"), order.effect);
    fill(byId("refusal"));
    byId("fields").replaceChildren(...(order.fields ?? []));
    byId("confirmation").showModal();
    byId("fields").querySelector("input:checked")?.focus();
  }

  async #send(form) {
    const { control, read, known } = this.#asked;
    const order = read(form);
    // So that it cannot undo what someone else did while the question stood, nor arrive late.
    const timely = { known, expires: Date.now() / 1000 + this.#skew + VALID_SECONDS };
    const sent = control === "mode" ? { ...order, ...timely } : order;
    byId("confirm").ariaBusy = "true";
    try {
      this.#stored = { control, ...order, ...(await send(control, this.#session, sent)) };
      byId("confirmation").close();
      say(...outcome(this.#stored, this.#reply.status));
    } catch (error) {
      const cause = error instanceof Refusal ? `Refused: ${error.message}.` : UNANSWERED;
      if (byId("confirmation").open) fill(byId("refusal"), cause);
      else say("loss", cause);
      this.#stored = null;
    } finally {
      byId("confirm").ariaBusy = null;
      this.#refresh();
    }
  }
}

function say(state, text) {
  byId("outcome").className = state;
  fill(byId("outcome"), text);
}

/** Returns how an order that was stored stands with the plant, as a class and in words. */
function outcome({ control, mode, revision, steps, notes = [] }, status) {
  const subject = mode
    ? `mode ${mode}`
    : `the trial's ${control === "start-trial" ? "start" : "stop"}`;
  if (mode && status.mode_revision > revision) {
    return ["waiting", `A later request has set the mode to ${status.mode}.`];
  }
  const taken = mode
    ? status.mode_revision === revision && status.mode_taken
    : status.steps > steps;
  if (taken) {
    const ignored = status.driver === "plant" && mode !== "shadow";
    const caveat = ignored ? ["But the plant's own controller still drives."] : [];
    const text = [`The plant has taken ${subject}.`, ...caveat, ...notes].join(" ");
    return [ignored ? "waiting" : "taken", text];
  }
  return [
    "waiting",
    `${sentence(subject)} is stored, but not yet taken by the plant. ${why(status)}`,
  ];
}

function why(status) {
  if (!status.attached) return "It has left, and will take it when it comes back.";
  return isSilent(status) ? "It is silent, and may go on as it was." : "It will at its next step.";
}
