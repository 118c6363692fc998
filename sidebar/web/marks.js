// Outlines around the nodes that a write changed. They are elements over the canvas, and no part of the graph.
import { app } from "../../scripts/app.js";
import { pathTo } from "./nodes.js";
import { activeTab } from "./tabs.js";

const SHOWN_MS = 30_000;
const GAP = 9;
const STYLE = `
  :host { position: absolute; inset: 0; overflow: hidden; pointer-events: none; }
  div { position: absolute; box-sizing: border-box; border: 3px solid #2dd4a7; border-radius: 14px;
        box-shadow: 0 0 12px #2dd4a799; }`;

/** @type {HTMLElement | undefined} */
let layer;

export function clearMarks() {
  layer?.remove();
}

/**
 * Mark these nodes and the subgraph nodes that hold them.
 * @param {string[]} ids
 */
export function mark(ids) {
  clearMarks();
  const boxes = [...new Set(ids.flatMap(pathTo))].map((node) => ({ node, box: document.createElement("div") }));
  if (!boxes.length) return;
  const own = document.createElement("nodewright-marks");
  const style = Object.assign(document.createElement("style"), { textContent: STYLE });
  own.attachShadow({ mode: "open" }).append(style, ...boxes.map(({ box }) => box));
  app.canvas.canvas.after(own);
  layer = own;

  const tab = activeTab();
  // Counted from the first frame, so that marks made on a hidden page are still there when the user returns.
  let ends = 0;
  requestAnimationFrame(function follow(now) {
    ends ||= now + SHOWN_MS;
    if (now > ends || activeTab() !== tab) own.remove();
    if (!own.isConnected) return;
    own.style.opacity = String(Math.min(1, (ends - now) / 1000));
    for (const { node, box } of boxes) place(box, node);
    requestAnimationFrame(follow);
  });
}

/**
 * @param {HTMLElement} box
 * @param {EditorNode} node
 */
function place(box, node) {
  const { graph, ds } = app.canvas;
  const [x, y, width, height] = node.getBounding();
  Object.assign(box.style, {
    display: node.graph === graph ? "" : "none",
    left: `${(x + ds.offset[0] - GAP) * ds.scale}px`,
    top: `${(y + ds.offset[1] - GAP) * ds.scale}px`,
    width: `${(width + 2 * GAP) * ds.scale}px`,
    height: `${(height + 2 * GAP) * ds.scale}px`,
  });
}
