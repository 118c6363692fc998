// The extension's own words. words.json is generated from nodewright/sidebar/words.py.
import { app } from "../../scripts/app.js";

/** @type {Record<string, Record<string, string> | undefined>} */
const words = await (await fetch(new URL("words.json", import.meta.url), { cache: "no-cache" })).json();

/** The editor's language, such as "en" or "zh-TW". */
export function language() {
  return String(app.extensionManager?.setting?.get("Comfy.Locale") || navigator.language);
}

/**
 * A text in the editor's language, else in English. It is plain text, never markup.
 * @param {string} key
 * @param {Record<string, string | number>} [values] for its `{placeholders}`
 */
export function say(key, values = {}) {
  const locale = language().toLowerCase();
  const texts = words[locale] ?? words[locale.replace(/-.*/, "")] ?? words.en;
  return (texts?.[key] ?? key).replace(/\{(\w+)\}/g, (hole, name) => String(values[name] ?? hole));
}
