// Picks the view that the address asks for, and loads only that.

import { byId } from "./dom.js";
import { keepKey, load } from "./server.js";
import { Stretch } from "./stretch.js";

keepKey();
const session = new URLSearchParams(location.search).get("session");
document.querySelector("main").append(byId(session ? "session-view" : "fleet-view").content);
if (session) {
  const fetchReply = () => load("session", { session, ...Stretch.query() });
  // The server works on its first reply while the scripts that draw it are on their way.
  const early = [fetchReply().catch((error) => error)];
  const { showSession } = await import("./session.js");
  showSession(session, () => early.pop() ?? fetchReply());
} else {
  const { showFleet } = await import("./fleet.js");
  showFleet();
}
