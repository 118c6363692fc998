// Catches the user's messages and button presses as they leave an editor's chat, for which Chainlit has no hook.

/**
 * @param {object} line to the editor and the server
 * @param {() => string | undefined} line.announce tells both of a send, and gives its time unless the chat is alone
 * @param {() => Promise<void> | undefined} line.pending given until the server knows whether the chat is an editor's
 */
export function watchSends({ announce, pending }) {
  /** The button of a send that waits. @type {HTMLElement | null} */
  let held = null;
  let isReplay = false;

  /** @param {Event} event */
  async function onGesture(event) {
    const button = isReplay ? null : sendButtonOf(event);
    if (!button) return;
    announce();
    const wait = pending();
    if (!wait) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    held = button;
    await wait;
    isReplay = true;
    held?.click();
    isReplay = false;
    held = null;
  }
  for (const type of ["keydown", "click"]) addEventListener(type, onGesture, true);

  // A message bears its time already. A press is given one here.
  const pagesFetch = window.fetch;
  window.fetch = async (address, options) => {
    const call = String(address).endsWith("/project/action") && JSON.parse(String(options?.body));
    if (call?.action?.name !== "choice") return pagesFetch(address, options);
    call.action.payload.at = announce();
    await pending();
    return pagesFetch(address, { ...options, body: JSON.stringify(call) });
  };
}

/** @param {Event} event @returns {HTMLElement | null} */
function sendButtonOf(event) {
  if (!(event.target instanceof Element)) return null;
  if (!(event instanceof KeyboardEvent)) return event.target.closest("#chat-submit, #starters button");
  const isEnter = event.key === "Enter" && !event.shiftKey && !event.isComposing;
  return isEnter && event.target.matches("#chat-input") ? document.querySelector("#chat-submit") : null;
}
