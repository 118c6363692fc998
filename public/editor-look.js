// Makes the chat's page look and speak like the editor that shows it. Nothing is stored, so the chat keeps its own
// theme in its own tab.

/** @typedef {{dark: boolean, language: string, colors?: Record<string, unknown>}} Look */

const THEME_KEY = "vite-ui-theme";
/** Chainlit's surfaces and texts, by how far each lies from the editor's background towards its text. */
const SHADES = {
  background: 0,
  "sidebar-background": 0.02,
  card: 0.05,
  popover: 0.05,
  secondary: 0.07,
  accent: 0.1,
  "sidebar-accent": 0.1,
  muted: 0.14,
  border: 0.18,
  input: 0.18,
  "sidebar-border": 0.18,
  "muted-foreground": 0.72,
  foreground: 0.94,
  "card-foreground": 0.94,
  "popover-foreground": 0.94,
  "secondary-foreground": 0.94,
  "accent-foreground": 0.94,
  "sidebar-foreground": 0.94,
  "sidebar-accent-foreground": 0.94,
};

const style = document.createElement("style");
let theme = "dark";

/** Must run before Chainlit's script, which reads both once. @param {Look} look */
export function adopt({ dark, language }) {
  Object.defineProperty(navigator, "language", { value: Intl.getCanonicalLocales(language)[0] });
  theme = dark ? "dark" : "light";
  const { getItem } = Storage.prototype;
  Storage.prototype.getItem = function (key) {
    return key === THEME_KEY ? theme : getItem.call(this, key);
  };
}

/** @param {Look} look */
export function follow({ dark, language, colors }) {
  theme = dark ? "dark" : "light";
  document.documentElement.classList.toggle("dark", dark);
  document.documentElement.classList.toggle("light", !dark);
  const rule = `:root { color-scheme: ${theme}; ${variables(colors ?? {})} }`;
  if (style.textContent !== rule) document.head.append(Object.assign(style, { textContent: rule }));
  const isAnswering = document.querySelector("#stop-button");
  if (Intl.getCanonicalLocales(language)[0] !== navigator.language && !isAnswering) location.reload();
}

/** Only numbers reach the style sheet. @param {Record<string, unknown>} colors */
function variables({ background, text, accent }) {
  if (!isColor(background) || !isColor(text)) return "";
  /** @type {(color: number[], share: number) => number[]} */
  const towardsText = (color, share) => color.map((from, channel) => from + share * (text[channel] - from));
  const shades = Object.entries(SHADES).map(([name, share]) => variable(name, towardsText(background, share)));
  // The editor's accent is made for buttons. As a link's colour on white it would be too pale.
  const primary = isColor(accent) && towardsText(accent, theme === "dark" ? 0 : 0.4);
  return [...shades, ...(primary ? [variable("primary", primary), variable("ring", primary)] : [])].join("");
}

/** @param {unknown} value @returns {value is number[]} */
function isColor(value) {
  return (
    Array.isArray(value) &&
    value.length === 3 &&
    value.every((channel) => channel >= 0 && channel <= 255 && Number.isInteger(channel))
  );
}

/** Chainlit's variables hold hue, saturation and lightness. @param {string} name @param {number[]} color */
function variable(name, color) {
  const [red, green, blue] = color.map((channel) => channel / 255);
  const [most, least] = [Math.max(red, green, blue), Math.min(red, green, blue)];
  const hue = Math.atan2(Math.sqrt(3) * (green - blue), 2 * red - green - blue);
  const saturation = most === least ? 0 : (most - least) / (1 - Math.abs(most + least - 1));
  return `--${name}: ${hue.toFixed(3)}rad ${(100 * saturation).toFixed(1)}% ${(50 * (most + least)).toFixed(1)}% !important;`;
}
