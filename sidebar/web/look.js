// The editor's theme and language.
import { language } from "./words.js";

export function look() {
  return { dark: document.documentElement.classList.contains("dark-theme"), colors: {}, language: language() };
}
