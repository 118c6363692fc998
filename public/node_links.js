// A node named in the chat is a link to "#node=…&tab=…". Beside an editor a click shows it on the canvas, and
// anywhere else it is plain text. The address is taken off, so that the browser never follows it.
import { toEditor } from "./bridge.js";

const root = document.documentElement;

function update() {
  for (const link of document.querySelectorAll('a[href^="#node="]')) {
    link.setAttribute("data-node", link.getAttribute("href")?.slice(1) ?? "");
    link.removeAttribute("href");
    equip(link);
  }
}

/** @param {Element} link */
function equip(link) {
  const isLive = "editor" in root.dataset;
  // A group, such as the graph's nodes, is one stop for Tab. The arrow keys go on from there.
  const isFollower = link.matches("[data-node-group] > a ~ a");
  for (const [name, value] of Object.entries({ role: "link", tabindex: isFollower ? "-1" : "0" })) {
    if (isLive) link.setAttribute(name, value);
    else link.removeAttribute(name);
  }
}

/** @param {Event} event */
function linkOf(event) {
  return "editor" in root.dataset && event.target instanceof Element ? event.target.closest("a[data-node]") : null;
}

/** @param {Element | null} link */
function reveal(link) {
  const fields = new URLSearchParams(link?.getAttribute("data-node") ?? "");
  if (link) toEditor({ type: "reveal", tab: fields.get("tab"), node: fields.get("node") });
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const link = linkOf(event);
  if (event.key === "Enter") return reveal(link);
  if (!event.key.startsWith("Arrow") || !link?.matches("[data-node-group] > a")) return;
  event.preventDefault();
  const next = /Left|Up/.test(event.key) ? link.previousElementSibling : link.nextElementSibling;
  if (next instanceof HTMLElement) next.focus({ preventScroll: true });
}

addEventListener("click", (event) => reveal(linkOf(event)));
addEventListener("keydown", onKey);
new MutationObserver(update).observe(document.body, { childList: true, subtree: true, attributeFilter: ["href"] });
new MutationObserver(() => document.querySelectorAll("a[data-node]").forEach(equip)).observe(root, {
  attributeFilter: ["data-editor"],
});
update();
