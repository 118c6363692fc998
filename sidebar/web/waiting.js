// When the editor and its user are at rest.
import { app } from "../../scripts/app.js";
import { activeTab } from "./tabs.js";

const TYPING_PAUSE_MS = 1000;
// The classic canvas's value box and menus. They hold on to a node, and what they do to a replaced one is lost.
const POPUPS = ".graphdialog, .litecontextmenu";

let typedAt = -Infinity;

export function watchTyping() {
  addEventListener("input", () => (typedAt = performance.now()), { capture: true, passive: true });
}

/** @param {number} ms */
export const sleep = (ms) => new Promise((done) => setTimeout(done, ms));

/** Let the editor draw and measure its nodes. A hidden page has no frames, so none is waited for long. */
export async function drawn() {
  for (let frame = 0; frame < 3; frame++) {
    await Promise.race([new Promise(requestAnimationFrame), sleep(document.hidden ? 0 : 1000)]);
    if (document.hidden) return;
  }
}

export function isLoading() {
  const tracker = activeTab()?.changeTracker;
  return !tracker || tracker._restoringState || Boolean(tracker.isLoadingGraph ?? tracker.constructor.isLoadingGraph);
}

export function isDragging() {
  const { pointer, linkConnector } = app.canvas;
  return pointer.isDown || linkConnector.isConnecting || document.body.matches(":active");
}

/** Whether replacing the graph now would cut into something. */
export function isBusy() {
  return (
    isLoading() ||
    isDragging() ||
    Number(activeTab()?.changeTracker.changeCount) > 0 ||
    performance.now() - typedAt < TYPING_PAUSE_MS ||
    document.querySelector(POPUPS) !== null
  );
}

/**
 * Wait while something holds. False if it still does after `ms`.
 * @param {() => boolean} holds
 * @param {number} ms
 */
export async function outwait(holds, ms) {
  const deadline = performance.now() + ms;
  while (holds()) {
    if (performance.now() > deadline) return false;
    await sleep(50);
  }
  return true;
}

/** @param {() => void} work */
export function whenIdle(work) {
  // Safari has no idle callbacks.
  if ("requestIdleCallback" in globalThis) requestIdleCallback(work, { timeout: 2000 });
  else work();
}
