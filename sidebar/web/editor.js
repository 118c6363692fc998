// The canvas side of the extension: what the chat may ask of the editor, and what the editor tells the chat.
import { app } from "../../scripts/app.js";
import { open, read, write } from "./canvas.js";
import { clearMarks, mark } from "./marks.js";
import { enteredThrough } from "./nodes.js";
import { keepTabNames, switchTo } from "./tabs.js";
import { reveal } from "./view.js";
import { watchTyping } from "./waiting.js";

export const hooks = {
  beforeConfigureGraph: clearMarks,
};

/** @type {Promise<unknown>} */
let last = Promise.resolve();

/**
 * A handler that waits for the ones before it, so that none sees a half-loaded graph.
 * @param {(message: any) => Promise<unknown>} handler
 */
function inTurn(handler) {
  return (/** @type {unknown} */ message) => {
    const result = last.then(() => handler(message));
    last = result.catch(() => {});
    return result;
  };
}

/**
 * @param {{on(type: string, handler: (message: any) => unknown): void, send(type: string, fields: object): void}} channel
 * @param {{show(): void, setCount(count: {errors: number, warnings: number} | null): void}} _panel
 */
export function connect(channel, _panel) {
  channel.on("read", inTurn(({ tab }) => read(tab)));
  channel.on("open", inTurn(({ name, document }) => open(name, document)));
  channel.on("write", inTurn(async (change) => {
    const canvas = await write(change);
    if (canvas) mark(change.marks ?? []);
    return canvas;
  }));
  channel.on("reveal", inTurn(async ({ tab, node }) => {
    if (!tab || (await switchTo(tab))) await reveal(node);
  }));
  app.canvas.canvas.addEventListener("subgraph-opened", (event) => {
    enteredThrough(/** @type {CustomEvent} */ (event).detail.fromNode);
  });
  watchTyping();
  keepTabNames();
}
