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
  /** @type {{tab: string, content: string, opened?: SavedWorkflow} | undefined} */
  let sent;

  function schedule() {
    clearTimeout(timer);
    if (isHeard) timer = setTimeout(() => whenIdle(report), DEBOUNCE_MS);
  }

  function report() {
    const tab = activeTab();
    if (!tab || isLoading() || isDragging()) return schedule();
    // The editor has made this copy for its undo, so the graph is not walked again.
    const document = tab.changeTracker.activeState;
    const now = { tab: nameOf(tab), content: contentOf(document), opened: openedWith(tab) };
    if (now.tab === sent?.tab && now.content === sent.content && now.opened === sent.opened) return;
    sent = now;
    channel.send("changed", { tab: now.tab, document, opened: now.opened });
  }

  function forget() {
    sent = undefined;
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
    if (sent && !isActive(sent.tab)) forget();
    schedule();
  });
}
