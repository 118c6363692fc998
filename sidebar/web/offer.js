// The "Fix with Nodewright" button itself.
import { say } from "./words.js";

// The editor's modal dialogs turn the pointer off for the rest of the page.
const STYLE = `
  div { position: fixed; inset: auto auto 72px 50%; translate: -50%; margin: 0; padding: 0; border: 0;
        border-radius: 8px; background: #0f766e; color: #fff; box-shadow: 0 4px 16px #0007;
        font-size: 14px; white-space: nowrap; pointer-events: auto; }
  button { padding: 9px 14px; border: 0; background: none; color: inherit; font: inherit; cursor: pointer; }
  button:hover, button:focus-visible { background: #fff3; outline: 0; }
  button + button { border-left: 1px solid #fff4; }`;

/**
 * Gives the element, for taking it away.
 * @param {{take(): void, dismiss(): void}} actions
 */
export function showOffer({ take, dismiss }) {
  const host = document.createElement("nodewright-offer");
  const box = Object.assign(document.createElement("div"), { popover: "manual", role: "status" });
  box.append(
    Object.assign(document.createElement("button"), { name: "fix", textContent: say("fix"), onclick: take }),
    Object.assign(document.createElement("button"), {
      name: "dismiss",
      textContent: "✕",
      title: say("dismiss"),
      ariaLabel: say("dismiss"),
      onclick: dismiss,
    }),
  );
  // The keyboard stays where it is, so that Ctrl+Z still reaches the editor.
  box.onmousedown = (event) => event.preventDefault();
  const style = Object.assign(document.createElement("style"), { textContent: STYLE });
  host.attachShadow({ mode: "open" }).append(style, box);
  document.body.append(host);
  // A popover is above every dialog, whatever its z-index.
  box.showPopover();
  return host;
}
