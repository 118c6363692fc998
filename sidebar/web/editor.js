// The canvas side of the extension: what the chat may ask of the editor, and what the editor tells the chat.
import { app } from "../../scripts/app.js";
import { absorbDrift, guardUndo, open, read, write } from "./canvas.js";
import { loadBegins, loadEnds } from "./loads.js";
import { clearMarks, mark } from "./marks.js";
import { menuFor } from "./menu.js";
import { keepMoment, renewMoments, takeMoment } from "./moments.js";
import { enteredThrough } from "./nodes.js";
import { makeOffers, withdraw } from "./offers.js";
import { isActive, keepTabNames, switchTo } from "./tabs.js";
import { reveal } from "./view.js";
import { watchTyping } from "./waiting.js";
import { watch } from "./watch.js";

/** @type {(request: ChatRequest) => void} */
let ask = () => {};

export const hooks = {
  /** @param {SavedWorkflow} document */
  beforeConfigureGraph(document) {
    clearMarks();
    loadBegins(document);
  },
  afterConfigureGraph: loadEnds,
  // Newer editors switch tabs with this hook alone.
  afterLoadGraph: loadEnds,
  getNodeMenuItems: (/** @type {EditorNode} */ node) => menuFor(node, ask),
};

/** @type {Record<string, (message: any) => Promise<unknown>>} */
const HANDLERS = {
  read: async ({ tab, at }) => (at && (await takeMoment(at))) || read(tab),
  undo: () => step("Comfy.Undo"),
  redo: () => step("Comfy.Redo"),
  open: ({ name, document }) => open(name, document),
  async write(change) {
    const canvas = await write(change);
    if (canvas) {
      withdraw();
      renewMoments();
      if (isActive(canvas.tab)) mark(change.marks ?? []);
    }
    return canvas;
  },
  async reveal({ tab, node }) {
    if (!tab || (await switchTo(tab))) await reveal(node);
  },
};

/** @param {string} command */
async function step(command) {
  absorbDrift();
  await app.extensionManager.command.execute(command);
}

/**
 * @param {Channel} channel
 * @param {Panel} panel
 */
export function connect(channel, panel) {
  ask = (request) => {
    const at = new Date().toISOString();
    keepMoment(at);
    panel.show();
    channel.send("request", { ...request, at });
  };
  channel.on("moment", ({ at }) => keepMoment(at));
  // One at a time, so that none sees a half-loaded graph.
  /** @type {Promise<unknown>} */
  let last = Promise.resolve();
  let unanswered = 0;
  for (const [type, handler] of Object.entries(HANDLERS)) {
    channel.on(type, (message) => {
      unanswered++;
      const result = last.then(() => handler(message)).finally(() => unanswered--);
      last = result.catch(() => {});
      return result;
    });
  }
  app.canvas.canvas.addEventListener("subgraph-opened", (event) => {
    enteredThrough(/** @type {CustomEvent} */ (event).detail.fromNode);
  });
  for (const type of ["pointerdown", "keydown"]) addEventListener(type, absorbDrift, { capture: true });
  app.canvas.canvas.addEventListener("keydown", guardUndo);
  watchTyping();
  watch(channel, panel);
  makeOffers(ask, () => unanswered > 0);
  keepTabNames();
}
