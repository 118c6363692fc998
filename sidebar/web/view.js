// Where the user is on the canvas: the open subgraph, pan and zoom, the selection and the caret.
import { app } from "../../scripts/app.js";
import { enteredThrough, flatId, nodeAt, pathTo, selection } from "./nodes.js";
import { drawn } from "./waiting.js";

const FIELDS = "textarea, input";
const READABLE_SCALE = 0.7;

/** Gives the function that takes the user back there, once the nodes have been built anew. */
export function keepView() {
  const { canvas } = app;
  const { scale } = canvas.ds;
  const [x, y] = canvas.ds.offset;
  const subgraph = canvas.graph === app.rootGraph ? null : canvas.graph.id;
  const nodes = selection();
  const groups = canvas.graph.groups.filter((group) => canvas.selectedItems.has(group)).map((group) => group.id);
  const restoreCaret = keepCaret();
  return async () => {
    const graph = (subgraph && app.rootGraph.subgraphs.get(subgraph)) || app.rootGraph;
    await enter(graph);
    if (subgraph && graph === app.rootGraph) return;
    look(scale, x, y);
    select([
      ...nodes.flatMap((id) => nodeAt(id) ?? []).filter((node) => node.graph === graph),
      ...graph.groups.filter((group) => groups.includes(group.id)),
    ]);
    await drawn();
    restoreCaret();
  };
}

/** A number that is being typed counts only once its field is left, so leave it and come back. */
export function commitTyping() {
  const field = caret()?.field;
  field?.blur();
  field?.focus({ preventScroll: true });
}

/** Without the caret, the next keys would be the canvas's shortcuts, and Backspace would delete the node. */
function keepCaret() {
  const at = caret();
  if (!at) return () => {};
  const id = flatId(at.node);
  const { selectionStart, selectionEnd } = at.field;
  return () => {
    const node = nodeAt(id);
    const field = node && fieldsOf(node)[at.index];
    field?.focus({ preventScroll: true });
    if (selectionStart !== null) field?.setSelectionRange(selectionStart, selectionEnd);
  };
}

function caret() {
  if (!document.activeElement?.matches(FIELDS)) return;
  for (const node of app.canvas.graph.nodes) {
    const fields = fieldsOf(node);
    const index = fields.findIndex((field) => field.matches(":focus"));
    if (index >= 0) return { node, index, field: fields[index] };
  }
}

/** @param {EditorNode} node */
function fieldsOf(node) {
  const vueNode = document.querySelector(`[data-node-id="${CSS.escape(String(node.id))}"]`);
  const elements = vueNode ? [...vueNode.querySelectorAll(FIELDS)] : (node.widgets ?? []).map((one) => one.element);
  return elements.filter((one) => one instanceof HTMLTextAreaElement || one instanceof HTMLInputElement);
}

/**
 * Select a node and bring it into view. If it is gone, the subgraph node that held it stands in.
 * @param {string} id
 */
export async function reveal(id) {
  const path = pathTo(id);
  const node = path.pop();
  if (!node?.graph) return;
  path.forEach(enteredThrough);
  await enter(node.graph);
  select([node]);
  node.updateArea();
  centre(node.getBounding());
}

/** @param {Rectangle} bounds */
function centre([x, y, width, height]) {
  const { canvas, ds } = app.canvas;
  const whole = canvas.getBoundingClientRect();
  // The side panels, ours among them, lie on top of the canvas.
  const free = document.querySelector(".graph-canvas-panel")?.getBoundingClientRect() ?? whole;
  const fitting = 0.8 * Math.min(free.width / width, free.height / height);
  const scale = Math.max(0.1, Math.min(Math.max(ds.scale, READABLE_SCALE), fitting));
  const left = free.left - whole.left + free.width / 2;
  const top = free.top - whole.top + free.height / 2;
  look(scale, left / scale - x - width / 2, top / scale - y - height / 2);
}

/** @param {EditorGraph} graph */
async function enter(graph) {
  if (app.canvas.graph === graph) return;
  app.canvas.setGraph(graph);
  // The editor sets a view of its own in the next frame.
  await drawn();
}

/** @type {(scale: number, x: number, y: number) => void} */
function look(scale, x, y) {
  app.canvas.ds.scale = scale;
  app.canvas.ds.offset = [x, y];
  app.canvas.setDirty(true, true);
}

/** @param {object[]} items */
function select(items) {
  app.canvas.deselectAll();
  app.canvas.selectItems(items);
}
