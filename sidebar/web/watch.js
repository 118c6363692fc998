// Sends the workflow to the chat as the user edits it, and shows the count of problems that comes back.
import { api } from "../../scripts/api.js";
import { onLoad, openedWith } from "./loads.js";
import { contentOf } from "./stamps.js";
import { activeTab, isActive, nameOf } from "./tabs.js";
import { isDragging, isLoading, whenIdle } from "./waiting.js";

const DEBOUNCE_MS = 700;

/**
 * @param {Channel} channel
 * @param {Panel} panel
 */
export function watch(channel, panel) {
  // Until a chat connects, an edit costs nothing.
  let isHeard = false;
  let timer = 0;
  let sent = { tab: "", content: "" };

  function schedule() {
    clearTimeout(timer);
    if (isHeard) timer = setTimeout(() => whenIdle(report), DEBOUNCE_MS);
  }

  function report() {
    const tab = activeTab();
    if (!tab || isLoading() || isDragging()) return schedule();
    // The editor has made this copy for its undo, so the graph is not walked again.
    const document = tab.changeTracker.activeState;
    const now = { tab: nameOf(tab), content: contentOf(document) };
    if (now.tab === sent.tab && now.content === sent.content) return;
    sent = now;
    channel.send("changed", { tab: now.tab, document, opened: openedWith(tab) });
  }

  function forget() {
    sent = { tab: "", content: "" };
    panel.setCount(null);
  }

  channel.on("connected", () => {
    isHeard = true;
    forget();
    schedule();
  });
  channel.on("count", ({ tab, errors, warnings }) => {
    if (isActive(tab)) panel.setCount({ errors, warnings });
  });
  api.addEventListener("graphChanged", schedule);
  onLoad(() => {
    if (!isActive(sent.tab)) forget();
    schedule();
  });
}
