// Where Nodewright is, and what answers there.
import { app } from "../../scripts/app.js";
import { PROTOCOL } from "./channel.js";

export const SETTING = "Nodewright.Address";
export const USUAL_PORT = "8765";
const THIS_COMPUTER = ["127.0.0.1", "localhost"];
const PATIENCE_MS = 15_000;

/** `nodewright sidebar install` writes this file. A copy from the Registry has none. @type {string} */
export const DEFAULT_ADDRESS = await fetch(new URL("address.json", import.meta.url), { cache: "no-cache" })
  .then(async (reply) => String((await reply.json()).address))
  .catch(() => `http://127.0.0.1:${USUAL_PORT}`);

export function typedAddress() {
  return String(app.extensionManager.setting.get(SETTING) ?? "").trim() || DEFAULT_ADDRESS;
}

/** Nodewright's origin, or null if the setting holds none. */
export function address() {
  const typed = typedAddress();
  const whole = typed.includes("://") ? typed : `http://${typed}`;
  if (!/^https?:/i.test(whole) || !URL.canParse(whole)) return null;
  const url = new URL(whole);
  // To a browser the two names are two sites, and a frame on another site gets no login cookie.
  if ([url, location].every(({ hostname }) => THIS_COMPUTER.includes(hostname))) url.hostname = location.hostname;
  return url.origin === location.origin ? null : url.origin;
}

// ComfyUI's --disable-api-nodes forbids its page to ask or frame any other origin.
const forbidden = new Set();
addEventListener("securitypolicyviolation", (event) => {
  if (event.disposition === "enforce" && URL.canParse(event.blockedURI))
    forbidden.add(new URL(event.blockedURI).origin);
});

/**
 * @param {string} origin
 * @returns {Promise<string>} "ready", or the key of the words that say what is in the way
 */
export async function probe(origin) {
  const signal = AbortSignal.timeout(PATIENCE_MS);
  try {
    // An answer that cannot be read tells a stopped Nodewright from one that knows no sidebar.
    await fetch(`${origin}/public/icon.svg`, { mode: "no-cors", cache: "no-store", credentials: "omit", signal });
  } catch {
    await new Promise((resolve) => setTimeout(resolve, 50)); // A violation is reported after the failure.
    const isMixed =
      location.protocol === "https:" && origin.startsWith("http:") && !THIS_COMPUTER.includes(new URL(origin).hostname);
    return isMixed || forbidden.has(origin) ? "needsWindow" : "stopped";
  }
  try {
    const reply = await fetch(`${origin}/sidebar/status`, { signal });
    if (reply.status === 204) return "unpaired";
    const { protocol, frame } = await reply.json();
    if (protocol === PROTOCOL) return frame ? "ready" : "needsWindow";
    return whichIsOld(protocol);
  } catch {
    return signal.aborted ? "stopped" : "oldNodewright";
  }
}

/** @param {number} protocol Nodewright's */
export function whichIsOld(protocol) {
  return protocol > PROTOCOL ? "oldSidebar" : "oldNodewright";
}
