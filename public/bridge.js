// Carries messages between a paired ComfyUI editor and the server. Chainlit would pass the server any page's
// message, and post the server's to any parent. Both are stopped here, in an ordinary tab too.
import { behaveAsGuest, keepPlace, worksInFrame } from "./editor-frame.js";
import { adopt, follow } from "./editor-look.js";

const PROTOCOL = 1;
const BEAT_MS = 2000;
/** An editor that is only reloading answers again before this many beats. */
const MOST_UNANSWERED = 30;
const NAME = "nodewright ";

const isFramed = window.parent !== window;
/** @type {Window | null} */
const editor = isFramed ? window.parent : window.opener;
const origin = editor && claimedOrigin();
// Set when the pairing page sent the user to the login.
const toPair = isFramed ? null : new URLSearchParams(location.search).get("pair");

let isPaired = false;
/** The id of the chat, once the server has said `connected`. @type {string | undefined} */
let chat;
let unanswered = 0;
/** An editor that has not seen this number answers `linked`. */
let link = Math.random();

/**
 * The editor names our window after its origin and look, since a name outlasts the login's redirects.
 * Any page can do so: the origin counts only once the server knows it, and only for messages that bear it.
 */
function claimedOrigin() {
  try {
    const claim = JSON.parse(window.name.slice(NAME.length));
    const { origin } = new URL(claim.origin);
    adopt(claim.look);
    return origin;
  } catch {
    return null;
  }
}

/** That of the editor which claims to have opened this page, or null. */
export { origin as editorOrigin };

/** @param {object} message */
export function toEditor(message) {
  if (origin && isPaired) editor?.postMessage({ ...message, nodewright: PROTOCOL }, origin);
}

/** Chainlit's listener sends it on. @param {object} message */
function toServer(message) {
  dispatchEvent(new MessageEvent("message", { data: { ...message, nodewright: PROTOCOL, origin } }));
}

/** @param {MessageEvent} event */
function fromWindow(event) {
  const message = event.data;
  // Made by toServer, or the page's talk with itself and the browser's extensions.
  if (!event.isTrusted || (event.source === window && !message?.nodewright)) return;
  event.stopImmediatePropagation();
  if (!isPaired || event.source !== editor || event.origin !== origin || message?.nodewright !== PROTOCOL) return;
  unanswered = 0;
  if (message.type === "look") {
    window.name = NAME + JSON.stringify({ origin, look: message });
    follow(message);
  } else if (message.type === "linked") {
    document.documentElement.dataset.editor = "";
    document.documentElement.inert = false;
    if (chat) toEditor({ type: "connected" });
  } else toServer(message);
}

/** @param {{type?: string, chat?: string}} message */
function fromServer(message) {
  if (message.type === "connected") {
    chat = message.chat;
    if (toPair !== null) location.replace(pairingPage(toPair));
  }
  toEditor(message);
}

/** @param {string} origin */
function pairingPage(origin) {
  return `/sidebar/pair?${new URLSearchParams({ origin, language: navigator.language })}`;
}

/**
 * Asks again and again: the user can sign in or unpair, the server can stop, and the editor can reload.
 * @param {string} origin
 */
async function beat(origin) {
  const status = await fetch(`/sidebar/status?${new URLSearchParams({ origin })}`)
    .then((reply) => (reply.status === 204 ? "unpaired" : reply.json()))
    .catch(() => null);
  if (editor?.closed) return goOnAlone();
  if (status === "unpaired") return onUnpaired(origin);
  if (status) {
    if (status.protocol !== PROTOCOL) return location.reload();
    const isFirst = !isPaired;
    isPaired = true;
    if (isFirst && isFramed && !worksInFrame(status.login)) return toEditor({ type: "needs-window" });
    if (++unanswered === MOST_UNANSWERED && !isFramed) goOnAlone();
    toEditor({ type: "ready", link });
  } else toEditor({ type: "lost" });
  setTimeout(beat, BEAT_MS, origin);
}

/** A window whose editor is gone is an ordinary chat. */
function goOnAlone() {
  toServer({ type: "goodbye" });
  delete document.documentElement.dataset.editor;
  link = Math.random();
}

/** @param {string} origin */
function onUnpaired(origin) {
  // The policy lets in the editors of every account, so a frame may be in one that is not this user's.
  if (isFramed || isPaired) editor?.postMessage({ nodewright: PROTOCOL, type: "unpaired" }, origin);
  if (isFramed) location.replace("about:blank");
  else if (isPaired) goOnAlone();
  else if (toPair === null) location.replace(pairingPage(origin));
  isPaired = false;
}

addEventListener("message", fromWindow, true);
Object.defineProperty(window, "parent", { value: { postMessage: fromServer } });
if (isFramed) {
  // No click counts until the parent has proved to be the editor that it claims to be.
  document.documentElement.inert = true;
  behaveAsGuest();
}
if (origin) {
  if (worksInFrame(false)) keepPlace(origin, () => chat);
  beat(origin);
}
