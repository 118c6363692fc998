// Carries messages between a paired ComfyUI editor and the server. Chainlit would pass the server any page's
// message, and post the server's to any parent. Both are stopped here, in an ordinary tab too.
import { adopt, follow } from "./editor-look.js";

const PROTOCOL = 1;
const BEAT_MS = 2000;
const NAME = "nodewright ";

const isFramed = window.parent !== window;
/** @type {Window | null} */
const editor = isFramed ? window.parent : window.opener;
const claim = editor && claimed();
let isPaired = false;
let isConnected = false;

/**
 * The editor names our window after its origin and look, since a name outlasts the login's redirects.
 * Any page can do so: the origin counts only once the server knows it, and only for messages that bear it.
 * @returns {{origin: string, look: import("./editor-look.js").Look} | null}
 */
function claimed() {
  try {
    const { origin, look } = JSON.parse(window.name.slice(NAME.length));
    return {
      origin: new URL(origin).origin,
      look: { dark: Boolean(look.dark), language: Intl.getCanonicalLocales(look.language)[0] ?? "en" },
    };
  } catch {
    return null;
  }
}

/** @param {object} message */
function toEditor(message) {
  if (claim && isPaired) editor?.postMessage({ ...message, nodewright: PROTOCOL }, claim.origin);
}

/** Chainlit's listener sends it on. @param {object} message */
function toServer(message) {
  dispatchEvent(new MessageEvent("message", { data: { ...message, nodewright: PROTOCOL, origin: claim?.origin } }));
}

/** @param {MessageEvent} event */
function fromWindow(event) {
  if (!event.isTrusted) return; // Made by toServer.
  event.stopImmediatePropagation();
  if (!claim || !isPaired || event.source !== editor || event.origin !== claim.origin) return;
  const message = event.data;
  if (message?.nodewright !== PROTOCOL) return;
  if (message.type === "look") {
    window.name = NAME + JSON.stringify({ origin: claim.origin, look: message });
    follow(message);
  } else if (message.type === "linked") {
    if (isConnected) toEditor({ type: "connected" });
  } else toServer(message);
}

/** @param {{type?: string}} message */
function fromServer(message) {
  if (message.type === "connected") {
    isConnected = true;
    if (toPair !== null) location.replace(pairingPage(toPair));
  }
  toEditor(message);
}

/** @param {string} origin */
function pairingPage(origin) {
  return `/sidebar/pair?${new URLSearchParams({ origin, language: navigator.language })}`;
}

/** A frame on another site may be denied storage, which Chainlit needs, or the login's cookie. @param {boolean} login */
function worksInFrame(login) {
  try {
    localStorage.getItem("");
    if (!login) return true;
    // biome-ignore lint/suspicious/noDocumentCookie: the Cookie Store API is only for https.
    document.cookie = "nodewright_probe=1; SameSite=Lax; Max-Age=2";
    return document.cookie.includes("nodewright_probe");
  } catch {
    return false;
  }
}

/** Asks again and again: the user can sign in or unpair, the server can stop, and the editor can reload. @param {string} origin */
async function beat(origin) {
  const reply = await fetch(`/sidebar/status?${new URLSearchParams({ origin })}`).catch(() => null);
  if (editor?.closed) return toServer({ type: "goodbye" });
  if (reply?.status === 204) return onUnpaired(origin);
  if (reply?.ok) {
    const { login } = await reply.json();
    const isFirst = !isPaired;
    isPaired = true;
    if (isFirst && isFramed && !worksInFrame(login)) return toEditor({ type: "needs-window" });
    toEditor({ type: "ready", page, path: location.pathname });
  } else toEditor({ type: "lost" });
  setTimeout(beat, BEAT_MS, origin);
}

/** @param {string} origin */
function onUnpaired(origin) {
  if (isFramed) {
    // The policy lets in every account's editors, and this is not one of this user's.
    editor?.postMessage({ nodewright: PROTOCOL, type: "unpaired" }, origin);
    location.replace("about:blank");
  } else if (isPaired) {
    toEditor({ type: "unpaired" });
    toServer({ type: "goodbye" });
  } else location.replace(pairingPage(origin));
  isPaired = false;
}

// Set when the pairing page sent the user to the login.
const toPair = isFramed ? null : new URLSearchParams(location.search).get("pair");
const page = Math.random();

addEventListener("message", fromWindow, true);
Object.defineProperty(window, "parent", { value: { postMessage: fromServer } });
if (claim) {
  adopt(claim.look);
  beat(claim.origin);
} else if (isFramed) location.replace("about:blank");
