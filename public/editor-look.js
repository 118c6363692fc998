// Makes the chat's page look and speak like the editor that shows it.

/** @typedef {{dark: boolean, language: string, colors?: Record<string, number[]>}} Look */

/** @param {Look} look */
export function adopt(look) {
  Object.defineProperty(navigator, "language", { value: look.language });
}

/** @param {Look} _look */
export function follow(_look) {}
