// Nodewright's entries in a node's menu.
import { flatId } from "./nodes.js";
import { say } from "./words.js";

const SWEEPABLE = new Set(["number", "slider", "knob", "combo", "toggle", "text", "customtext"]);

/**
 * @param {EditorNode} node
 * @param {(request: ChatRequest) => void} ask
 * @returns {(MenuItem | null)[]} null is a dividing line
 */
export function menuFor(node, ask) {
  const id = flatId(node);
  /** @type {(content: string, request: ChatRequest) => MenuItem} */
  const item = (content, request) => ({ content, callback: () => ask(request) });
  const sweeps = node.inputs.flatMap((input) => {
    const target = input.link == null && sweepable(node, id, input);
    // The classic menu reads a label as HTML, and a workflow's author chose this one.
    return target ? item((input.label || input.name).replace(/[<>]/g, ""), { verb: "sweep", ...target }) : [];
  });
  return [
    null,
    item(say("explain"), { verb: "explain", node: id }),
    ...(node.outputs.length ? [item(say("continue"), { verb: "continue", node: id })] : []),
    ...(sweeps.length ? [{ content: say("sweep"), has_submenu: true, submenu: { options: sweeps } }] : []),
  ];
}

/**
 * The server's node and input that a widget sets. For a subgraph node's widget, that is the first one it feeds inside.
 * @param {EditorNode} node
 * @param {string} id
 * @param {EditorInput | undefined} input
 * @returns {{node: string, input: string} | undefined}
 */
function sweepable(node, id, input) {
  if (!input?.widget) return;
  const { subgraph } = node;
  if (!subgraph) {
    const widget = node.widgets?.find(({ name }) => name === input.widget?.name);
    return node.comfyClass && widget && SWEEPABLE.has(widget.type) ? { node: id, input: input.name } : undefined;
  }
  for (const linkId of subgraph.inputs?.find(({ name }) => name === input.name)?.linkIds ?? []) {
    const link = subgraph.getLink(linkId);
    const inner = link && subgraph.getNodeById(link.target_id);
    const target = inner && sweepable(inner, `${id}:${inner.id}`, inner.inputs[link.target_slot]);
    if (target) return target;
  }
}
