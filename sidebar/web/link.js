// Keeps the chat open, in the tab's frame or else in a window, and has the tab say what is in the way.
import { address, probe, typedAddress, USUAL_PORT, whichIsOld } from "./address.js";
import { channel, chatWindow, holdRequests, listenTo } from "./channel.js";
import { look, onThemeChange } from "./look.js";
import { closeFrame, openFrame } from "./overlay.js";
import { panel, showNotice } from "./panel.js";

// The browser logs each request to a stopped server, so the waits double, and are longest while nobody is looking.
const FIRST_WAIT_MS = 2000;
const LONGEST_WAIT_MS = { open: 30_000, closed: 300_000 };
/** A frame that the browser refused loads like any other, but never speaks. */
const SILENCE_MS = 20_000;

/** Nodewright's. @type {string | null} */
let origin = null;
/** @type {HTMLIFrameElement | null} */
let frame = null;
/** Names the chat's page that we are linked with. It is new whenever that page is. @type {number | null} */
let link = null;
let framesFail = false;
let isStarted = false;
let wait = FIRST_WAIT_MS;
let timer = 0;
/** The probe under way. Its answer is dropped if other news comes first. @type {Promise<string> | null} */
let probing = null;

export function start() {
  isStarted = true;
  channel.on("ready", onReady);
  channel.on("lost", () => frame && check());
  channel.on("needs-window", () => {
    framesFail = true;
    giveUp("needsWindow");
  });
  channel.on("unpaired", () => giveUp("unpaired"));
  channel.on("other-protocol", ({ protocol }) => giveUp(whichIsOld(protocol)));
  onThemeChange(sendLook);
  // Whoever has started or paired Nodewright comes back from another window.
  addEventListener("focus", lookAgain);
  begin();
}

/** The editor also calls this as it registers the setting. */
export function onAddressChange() {
  if (isStarted && address() !== origin) begin();
  else if (isStarted) lookAgain();
}

export function lookAgain() {
  if (frame || link) return;
  wait = FIRST_WAIT_MS;
  check();
}

function begin() {
  origin = address();
  framesFail = false;
  giveUp("connecting");
  lookAgain();
}

async function check() {
  if (probing) return;
  if (!origin) return giveUp("badAddress");
  clearTimeout(timer);
  const asked = probe(origin);
  probing = asked;
  const state = await asked;
  if (probing !== asked) return;
  probing = null;
  if (state === "ready" && !framesFail) return frame ?? openInFrame(origin);
  giveUp(state === "ready" ? "needsWindow" : state);
  if (state === "ready" || state === "needsWindow") return;
  timer = setTimeout(check, wait);
  wait = Math.min(2 * wait, LONGEST_WAIT_MS[panel.isOpen() ? "open" : "closed"]);
}

/** Ends the link, and says why. @param {string} state */
function giveUp(state) {
  clearTimeout(timer);
  probing = null;
  frame = link = null;
  closeFrame();
  panel.setCount(null);
  listenTo(origin ? { origin, accepts } : null);
  const values = { address: origin ?? typedAddress(), editor: location.origin };
  showNotice({ state, values, command: commandFor(state), buttons: buttonsFor(state) });
}

/** @param {string} state */
function commandFor(state) {
  if (state === "oldSidebar") return "nodewright sidebar install";
  if (state !== "stopped" || !origin) return undefined;
  const { port } = new URL(origin);
  return `nodewright --no-browser${port && port !== USUAL_PORT ? ` --port ${port}` : ""}`;
}

/** @param {string} state @returns {Record<string, () => void>} */
function buttonsFor(state) {
  if (state === "connecting" || state === "badAddress") return {};
  if (state === "unpaired") return { pair, retry: begin };
  // A browser may hide a server on the user's own network from a page that came from elsewhere.
  const mayBeHidden = state === "stopped" && !origin?.startsWith(`${location.protocol}//${location.hostname}:`);
  return state.endsWith("Window") || mayBeHidden ? { openWindow, retry: begin } : { retry: begin };
}

/** A window of ours still has us as its opener after we are reloaded. The first that speaks is kept. @param {Window} source */
function accepts(source) {
  const current = chatWindow();
  if (current?.opener && !current.closed) return source === current;
  return source === frame?.contentWindow || source.opener === window;
}

/** public/bridge.js reads it. */
function windowName() {
  return `nodewright ${JSON.stringify({ origin: location.origin, look: look() })}`;
}

/** @param {string} url */
function openInFrame(url) {
  giveUp("connecting");
  frame = openFrame(url, windowName());
  frame.onload = () => {
    clearTimeout(timer);
    timer = setTimeout(onSilence, SILENCE_MS);
  };
}

function onSilence() {
  framesFail = !link;
  giveUp("connecting");
  check();
}

function openWindow() {
  // A pop-up blocker gives no window, and nor does ComfyUI Desktop, which hands the address to the system's browser.
  if (origin && !open(origin, windowName(), "popup,width=480,height=860")) giveUp("noWindow");
}

function pair() {
  const query = new URLSearchParams({ origin: location.origin, language: look().language });
  open(`${origin}/sidebar/pair?${query}`, "_blank", "noopener");
  lookAgain();
}

/** The chat's page says this every few seconds. @param {{link: number}} message */
function onReady(message) {
  const chat = chatWindow();
  clearTimeout(timer);
  probing = null;
  sendLook();
  if (chat?.opener) {
    frame = null;
    closeFrame();
    showNotice({ state: "inWindow", buttons: { showWindow: () => chat.focus() } });
    watchWindow(chat);
  } else showNotice(null);
  if (message.link === link) return;
  link = message.link;
  holdRequests();
  panel.setCount(null);
  channel.send("linked");
}

/** @param {Window} chat */
function watchWindow(chat) {
  if (!chat.closed) timer = setTimeout(watchWindow, 1000, chat);
  else {
    giveUp("connecting");
    lookAgain();
  }
}

function sendLook() {
  channel.send("look", look());
}
