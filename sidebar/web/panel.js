// The tab in the editor's sidebar: the chat's place, or a notice of why there is no chat.
import { app } from "../../scripts/app.js";
import { chatWindow } from "./channel.js";
import { layOver } from "./overlay.js";
import { language, say } from "./words.js";

const TAB = "nodewright";
const STYLE = `
  :host { display: block; height: 100%; }
  section { padding: 1rem; font-size: 0.875rem; line-height: 1.5; overflow-wrap: anywhere; }
  h2, p { margin: 0 0 0.75rem; font-size: inherit; }
  code { display: block; margin-bottom: 0.75rem; padding: 0.5rem 0.75rem; border-radius: 6px; background: #8882; user-select: all; }
  button { margin: 0 0.5rem 0.5rem 0; padding: 0.4rem 1rem; border: 1px solid #8886; border-radius: 6px; background: #8882; color: inherit; font: inherit; cursor: pointer; }
  button:hover { background: #8884; }
`;

/** @typedef {{state: string, values?: Record<string, string>, command?: string, buttons?: Record<string, () => void>}} Notice */

const place = Object.assign(document.createElement("div"), { id: "nodewright-tab" });
const section = document.createElement("section");
place.attachShadow({ mode: "open" }).append(element("style", STYLE), section);
let showsChat = false;
let shown = "";

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} textContent
 */
function element(tag, textContent) {
  return Object.assign(document.createElement(tag), { textContent });
}

export const panel = {
  isOpen: () => app.extensionManager.sidebarTab.activeSidebarTabId === TAB,

  show() {
    if (!panel.isOpen()) app.extensionManager.command.execute(`Workspace.ToggleSidebarTab.${TAB}`);
    if (chatWindow()?.opener) chatWindow()?.focus();
  },

  /** @param {{errors: number, warnings: number} | null} count */
  setCount(count) {
    // The editor redraws only for a change to its own copy of the tab.
    const tab = app.extensionManager.getSidebarTabs().find(({ id }) => id === TAB);
    const problems = count ? count.errors + count.warnings : 0;
    if (tab) tab.iconBadge = problems > 99 ? "99+" : String(problems || "");
  },
};

/** @param {() => void} onOpen */
export function addTab(onOpen) {
  app.extensionManager.registerSidebarTab({
    id: TAB,
    type: "custom",
    icon: "pi pi-wrench",
    title: say("title"),
    tooltip: say("title"),
    label: say("title"),
    iconBadge: "",
    render(container) {
      if (place.parentElement === container) return;
      const wasClosed = !place.parentElement;
      container.style.height = "100%";
      container.replaceChildren(place);
      if (!wasClosed) return;
      requestAnimationFrame(followTab);
      onOpen();
    },
  });
}

// No observer reports that an element has moved, so this runs at each frame while the tab is open.
function followTab() {
  layOver(panel.isOpen() && showsChat ? place : null);
  if (panel.isOpen()) return void requestAnimationFrame(followTab);
  // The editor hands the same container to the next extension's tab.
  place.parentElement?.style.removeProperty("height");
  place.remove();
}

/** With no notice, the tab shows the chat's frame. @param {Notice | null} notice */
export function showNotice(notice) {
  showsChat = !notice;
  place.dataset.state = notice?.state ?? "chat";
  // The same notice again would undo a selection of its command.
  const wanted = JSON.stringify([notice, language()]);
  if (wanted === shown) return;
  shown = wanted;
  if (!notice) return section.replaceChildren();
  const buttons = Object.entries(notice.buttons ?? {}).map(([name, onclick]) =>
    Object.assign(element("button", say(name)), { name, onclick }),
  );
  const command = notice.command ? [element("code", notice.command)] : [];
  section.replaceChildren(
    element("h2", say("title")),
    element("p", say(notice.state, notice.values)),
    ...command,
    ...buttons,
  );
}
