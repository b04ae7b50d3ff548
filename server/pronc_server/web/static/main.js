// Picks the view that the address asks for.

import { byId } from "./dom.js";
import { showFleet } from "./fleet.js";
import { showSession } from "./session.js";

const session = new URLSearchParams(location.search).get("session");
document.querySelector("main").append(byId(session ? "session-view" : "fleet-view").content);
if (session) {
  showSession(session);
} else {
  showFleet();
}
