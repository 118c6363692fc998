// Carries messages between a paired ComfyUI editor and the server. Chainlit would pass the server any page's
// message, and post the server's to any parent. Both are stopped here, in an ordinary tab too.
import { behaveAsGuest, keepPlace, passUndoKeys, worksInFrame } from "./editor-frame.js";
import { adopt, follow } from "./editor-look.js";
import { watchSends } from "./editor-sends.js";

const PROTOCOL = 1;
const BEAT_MS = 2000;
/** An editor that is only reloading answers again before this many beats. */
const MOST_UNANSWERED = 30;
/** A window whose opener has not spoken by then was not opened by the editor that it claims. */
const MOST_UNPROVED = 5;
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
/** The editor has answered `linked`. */
let isLinked = false;
/** The editor's. */
let language = "";
/** From each `connected` until the server's `welcome`, or until the chat is alone, what the user sends waits for it. */
let greeting = /** @type {Promise<void> | undefined} */ (undefined);
let release = () => {};

function endGreeting() {
  release();
  greeting = undefined;
}

/** Said at each beat until it is welcomed: Chainlit drops what it is given as it changes sockets. */
function hello() {
  if (isLinked) toServer({ type: "hello", language });
}

function greet() {
  greeting ??= new Promise((resolve) => (release = resolve));
  hello();
}

/** The user is sending something. */
function announce() {
  if (!isLinked && !greeting) return undefined;
  const at = new Date().toISOString();
  toEditor({ type: "moment", at });
  // Ahead of the message on its socket, which may be too new to have said `connected`.
  hello();
  return at;
}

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
    language = message.language;
    follow(message);
  } else if (message.type === "linked") {
    isLinked = true;
    document.documentElement.inert = false;
    greet();
  } else toServer(message);
}

/** @param {{type?: string, chat?: string}} message */
function fromServer(message) {
  if (message.type === "connected") {
    chat = message.chat;
    if (toPair !== null) location.replace(pairingPage(toPair));
    if (isLinked) greet();
  } else if (message.type !== "welcome") toEditor(message);
  else if (greeting && isLinked && message.chat === chat) {
    document.documentElement.dataset.editor = "";
    toEditor({ type: "connected" });
    endGreeting();
  }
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
    if (++unanswered === (isLinked ? MOST_UNANSWERED : MOST_UNPROVED) && !isFramed) goOnAlone();
    if (greeting && chat) hello();
    toEditor({ type: "ready", link });
  } else toEditor({ type: "lost" });
  setTimeout(beat, BEAT_MS, origin);
}

/** A window whose editor is gone is an ordinary chat. */
function goOnAlone() {
  toServer({ type: "goodbye" });
  delete document.documentElement.dataset.editor;
  link = Math.random();
  isLinked = false;
  endGreeting();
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
  greet();
  watchSends({ announce, pending: () => greeting });
  passUndoKeys(toEditor);
  beat(origin);
}
