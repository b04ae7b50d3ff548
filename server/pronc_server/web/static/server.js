// Requests to the server.

const TIMEOUT_MS = 15_000;

/** The server answered, and said no. */
export class Refusal extends Error {}

/** Signing in leaves a key in the address. It belongs where only this origin can read it. */
export function keepKey() {
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  if (!key) return;
  // Or a link from anywhere could replace the key, and so take the buttons away.
  if (document.referrer.startsWith(`${location.origin}/`)) localStorage.setItem("key", key);
  history.replaceState(null, "", location.pathname + location.search);
}

/** Fetches one of the server's views. Packed arrays come back as arrays of numbers. */
export const load = (view, query) => request(view, query, {});

export const send = (control, session, order) =>
  request(control, { session }, { method: "POST", body: JSON.stringify(order) });

async function request(path, query, options) {
  const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, {
    ...options,
    headers: { "Content-Type": "application/json", "Pronc-Key": localStorage.getItem("key") ?? "" },
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (response.status === 401) location.reload(); // which shows the sign-in form
  const text = await response.text();
  if (!response.ok) throw new Refusal(text.trim() || response.statusText);
  return JSON.parse(text, (_key, value) => (isPacked(value) ? unpack(value.doubles) : value));
}

const isPacked = (value) => typeof value?.doubles === "string";

function unpack(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return Array.from(new Float64Array(bytes.buffer));
}
