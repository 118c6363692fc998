// What the chat's page needs as a guest of the editor, which reloads it at will and shares the keyboard with it.

const KEEP_MS = 400;
const LONGEST_DRAFT = 100_000;

const draftBox = () => /** @type {HTMLTextAreaElement | null} */ (document.querySelector("#chat-input"));

/**
 * A frame on another site may be denied storage, which Chainlit needs, or the login's cookie.
 * @param {boolean} hasLogin
 */
export function worksInFrame(hasLogin) {
  try {
    localStorage.getItem("");
    if (!hasLogin) return true;
    // biome-ignore lint/suspicious/noDocumentCookie: the Cookie Store API is only for https.
    document.cookie = "nodewright_probe=1; SameSite=Lax; Max-Age=2";
    return document.cookie.includes("nodewright_probe");
  } catch {
    return false;
  }
}

/** Chainlit takes the keyboard as it loads, and each chat would be a step of the editor's Back button. */
export function behaveAsGuest() {
  const { focus } = HTMLElement.prototype;
  HTMLElement.prototype.focus = function (options) {
    if (document.hasFocus()) focus.call(this, options);
  };
  history.pushState = history.replaceState;
}

/**
 * Returns to the chat, and the unsent words, that this editor showed last. Must run before Chainlit reads the address.
 * @param {string} origin
 * @param {() => string | undefined} chat gives the id of the one that is connected
 */
export function keepPlace(origin, chat) {
  const key = `nodewright ${origin}`;
  let { path, draft } = JSON.parse(sessionStorage.getItem(key) ?? "{}");
  if (path?.startsWith("/thread/") && location.pathname === "/") history.replaceState(null, "", path);

  setInterval(() => {
    const box = draftBox();
    if (box && document.querySelector("#upload-button:enabled")) {
      if (draft && !box.value) type(box, draft);
      draft = "";
    }
    if (location.pathname === "/login") draft = ""; // It is not for whoever signs in next.
    // A narrow page keeps the address "/" when a chat begins.
    const hasBegun = location.pathname === "/" && chat() && document.querySelector(".step");
    path = hasBegun ? `/thread/${chat()}` : location.pathname;
    // A pasted workflow can be more than the storage holds.
    const words = box?.value || draft || "";
    sessionStorage.setItem(key, JSON.stringify({ path, draft: words.length < LONGEST_DRAFT ? words : "" }));
  }, KEEP_MS);
}

/** React does not notice a value that is assigned. @param {HTMLTextAreaElement} box @param {string} words */
function type(box, words) {
  box.setRangeText(words);
  box.dispatchEvent(new Event("input", { bubbles: true }));
}

/**
 * After an answer the keyboard is still in the chat. With no typing to take back, undo and redo are the canvas's.
 * @param {(message: object) => void} toEditor
 */
export function passUndoKeys(toEditor) {
  addEventListener("keydown", (event) => {
    if (!(event.ctrlKey || event.metaKey) || event.altKey || event.defaultPrevented) return;
    const key = event.key.toLowerCase();
    // A key that is held down to take back typing must not run on into the canvas.
    if (!["z", "y"].includes(key) || event.repeat || !("editor" in document.documentElement.dataset)) return;
    const field = /** @type {HTMLInputElement | null} */ (document.querySelector(":focus:read-write"));
    if (field?.value ?? field?.textContent) return;
    event.preventDefault();
    toEditor({ type: key === "y" || event.shiftKey ? "redo" : "undo" });
  });
}
