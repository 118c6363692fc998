// The editor's theme and language.
import { language } from "./words.js";

/** Every palette sets the first two. The accent's name differs between frontends. */
const VARIABLES = {
  background: ["--comfy-menu-bg"],
  text: ["--fg-color"],
  accent: ["--primary-background", "--primary", "--p-primary-color"],
};

const paint = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });

export function look() {
  const style = getComputedStyle(document.documentElement);
  const [background, text, accent] = Object.values(VARIABLES).map((names) =>
    channels(names.map((name) => style.getPropertyValue(name)).find((value) => CSS.supports("color", value))),
  );
  const dark = !background || !text || brightness(background) < brightness(text);
  return { dark, colors: { background, text, accent }, language: language() };
}

/** @param {() => void} handler */
export function onThemeChange(handler) {
  new MutationObserver(handler).observe(document.documentElement, { attributeFilter: ["class", "style", "lang"] });
}

/** Red, green and blue, from any of the ways to write a colour. @param {string | undefined} color */
function channels(color) {
  if (!color || !paint) return null;
  paint.clearRect(0, 0, 1, 1);
  paint.fillStyle = color;
  paint.fillRect(0, 0, 1, 1);
  const [red, green, blue, alpha] = paint.getImageData(0, 0, 1, 1).data;
  return alpha ? [red, green, blue] : null;
}

/** @param {number[]} color */
function brightness([red, green, blue]) {
  return 0.3 * red + 0.6 * green + 0.1 * blue;
}
