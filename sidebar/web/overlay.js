// A frame reloads when it is moved or taken out, and the editor does both to a tab's content.
// So the chat's frame stays in the body, and is laid over its place in the tab.

const host = Object.assign(document.createElement("div"), { id: "nodewright-chat" });
const root = host.attachShadow({ mode: "open" });
// Hidden, it keeps its size, and so the chat its scroll position.
host.style.cssText = "position: fixed; z-index: 999; left: 0; top: 0; width: 350px; height: 600px; visibility: hidden";

/**
 * @param {string} url
 * @param {string} name
 */
export function openFrame(url, name) {
  const frame = Object.assign(document.createElement("iframe"), { src: url, name, title: "Nodewright" });
  frame.allow = "clipboard-write; fullscreen";
  frame.style.cssText = "display: block; width: 100%; height: 100%; border: 0";
  root.replaceChildren(frame);
  if (!host.isConnected) document.body.append(host);
  return frame;
}

export function closeFrame() {
  root.replaceChildren();
}

/** Shows the frame where this element is now. With none, or one that cannot be seen, hides it. @param {HTMLElement | null} place */
export function layOver(place) {
  const box =
    place?.checkVisibility({ opacityProperty: true, visibilityProperty: true }) && place.getBoundingClientRect();
  if (box && box.width * box.height) {
    const [left, top, width, height] = [box.left, box.top, box.width, box.height].map((length) => `${length}px`);
    Object.assign(host.style, { left, top, width, height, visibility: "visible" });
  } else {
    host.style.visibility = "hidden";
    giveBackKeyboard();
  }
}

function giveBackKeyboard() {
  if (root.activeElement instanceof HTMLElement) root.activeElement.blur();
}

// A drag that began in the editor must go on over the frame.
addEventListener(
  "pointerdown",
  () => {
    host.style.pointerEvents = "none";
    // The canvas cancels the click that would take the keyboard from the frame.
    giveBackKeyboard();
  },
  true,
);
for (const type of ["pointerup", "dragend", "pointermove"]) {
  addEventListener(
    type,
    (event) => {
      if (!(/** @type {MouseEvent} */ (event).buttons)) host.style.pointerEvents = "";
    },
    true,
  );
}
