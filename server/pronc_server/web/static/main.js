// Picks the view that the address asks for.

import { byId } from "./dom.js";
import { showFleet } from "./fleet.js";
import { keepKey } from "./server.js";
import { showSession } from "./session.js";

keepKey();
const session = new URLSearchParams(location.search).get("session");
document.querySelector("main").append(byId(session ? "session-view" : "fleet-view").content);
if (session) {
  showSession(session);
} else {
  showFleet();
}
