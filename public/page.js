// What Chainlit's page lacks. It is the same for every user, and holds no words.
import { editorOrigin } from "./bridge.js";
import "./node_links.js";

(() => {
  /** @type {(selector: string) => HTMLElement | null} */
  const find = (selector) => document.querySelector(selector);

  // The first screen's text. Chainlit's place for it is a chat profile, but with one the page is built twice and
  // opens two sockets, and loses whatever went to the first: the settings, or a file.
  async function greet() {
    const screen = find("#welcome-screen");
    if (!screen || find("#nodewright-greeting")) return;
    const greeting = Object.assign(document.createElement("div"), { id: "nodewright-greeting" });
    screen.firstElementChild?.after(greeting);
    const query = new URLSearchParams({ language: navigator.language, editor: editorOrigin ?? "" });
    const reply = await fetch(`/first-screen?${query}`);
    for (const line of reply.ok ? await reply.json() : []) {
      greeting.append(Object.assign(document.createElement("p"), { textContent: line }));
    }
  }

  // While it connects, answers or uploads, the page ignores a dropped file and may fail a pasted one.
  // Such files wait here until it is ready.
  /** @type {File[]} */
  const waiting = [];
  const isReady = () => find("#upload-button");

  /**
   * @param {Event} event
   * @param {FileList | null | undefined} files
   */
  function hold(event, files) {
    if (isReady() || !files?.length || find("#password")) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    waiting.push(...files);
    handOver();
  }

  function handOver() {
    if (waiting.length && isReady()) {
      const input = /** @type {HTMLInputElement} */ (find("#upload-button-input"));
      const list = new DataTransfer();
      for (const file of waiting.splice(0)) list.items.add(file);
      input.files = list.files;
      input.dispatchEvent(new Event("change", { bubbles: true }));
    }
    const composer = find("#message-composer");
    if (composer) composer.dataset.waiting = waiting.map((file) => file.name).join(", ");
  }

  addEventListener("dragover", (event) => event.preventDefault(), true);
  addEventListener("drop", (event) => hold(event, event.dataTransfer?.files), true);
  addEventListener("paste", (event) => hold(event, event.clipboardData?.files), true);
  addEventListener("change", (event) => hold(event, /** @type {HTMLInputElement} */ (event.target).files), true);

  // Any message, such as that the settings are saved, ends the first screen, whose message box goes with it.
  let draft = "";
  /** @type {(event: Event, selector: string) => boolean} */
  const isIn = (event, selector) => event.target instanceof Element && Boolean(event.target.closest(selector));
  addEventListener("input", (event) => {
    if (isIn(event, "#welcome-screen #chat-input")) draft = /** @type {HTMLTextAreaElement} */ (event.target).value;
  });
  /** @param {Event} event */
  function forgetIfSent(event) {
    const isEnter = event instanceof KeyboardEvent && event.key === "Enter" && !event.shiftKey && !event.isComposing;
    if (isEnter ? isIn(event, "#chat-input") : event.type === "click" && isIn(event, "#chat-submit")) draft = "";
  }
  for (const type of ["keydown", "click"]) addEventListener(type, forgetIfSent, true);

  function restoreDraft() {
    const box = find("#chat-input");
    if (!draft || !box || find("#welcome-screen")) return;
    // React ignores a value that is set on the box itself.
    Reflect.set(HTMLTextAreaElement.prototype, "value", draft, box);
    draft = "";
    box.dispatchEvent(new Event("input", { bubbles: true }));
  }

  // Opening a chat's address, the page connects twice, each time after this request, and keeps the later socket.
  // Answers out of order would leave it on the wrong chat. The cookie is only for load balancers.
  const pagesFetch = window.fetch;
  window.fetch = (address, ...rest) =>
    String(address).endsWith("/set-session-cookie") ? Promise.resolve(Response.json({})) : pagesFetch(address, ...rest);

  // Chainlit's upload box gives this warning each time that it is drawn. In a frame it would fill the editor's console.
  const { warn } = console;
  console.warn = (...words) => String(words[0]).startsWith('Skipped "*/*"') || warn(...words);

  function update() {
    greet();
    restoreDraft();
    handOver();
  }

  new MutationObserver(update).observe(document.body, { childList: true, subtree: true, attributeFilter: ["id"] });
  update();
})();
