// The editor's nodes by their flat ids: "12:5" is node 5 inside subgraph node 12.
import { app } from "../../scripts/app.js";

/**
 * By a subgraph's id, the node that it was last entered through. Several nodes may share one subgraph.
 * @type {Map<string, string>}
 */
const doors = new Map();

/** @param {EditorNode} node */
export function enteredThrough(node) {
  if (node.subgraph) doors.set(node.subgraph.id, String(node.id));
}

/**
 * The subgraph nodes that hold a node, outermost first, and then the node. It ends early where one is gone.
 * @param {string} id
 */
export function pathTo(id) {
  const path = [];
  /** @type {EditorGraph | undefined} */
  let graph = app.rootGraph;
  for (const part of id.split(":")) {
    /** @type {EditorNode | null | undefined} */
    const node = graph?.getNodeById(part);
    if (!node) break;
    path.push(node);
    graph = node.subgraph;
  }
  return path;
}

/** @param {string} id */
export function nodeAt(id) {
  return pathTo(id).at(id.split(":").length - 1);
}

/** @param {EditorNode} node */
export function flatId(node) {
  return [...(doorsTo(node.graph) ?? []), node.id].join(":");
}

/**
 * @param {EditorGraph | null} wanted
 * @returns {NodeId[] | undefined}
 */
function doorsTo(wanted, graph = app.rootGraph) {
  if (graph === wanted) return [];
  const used = (/** @type {EditorNode} */ node) => Number(doors.get(node.type) === String(node.id));
  for (const node of graph.nodes.filter((node) => node.subgraph).sort((a, b) => used(b) - used(a))) {
    const rest = doorsTo(wanted, node.subgraph);
    if (rest) return [node.id, ...rest];
  }
}

/** The selected nodes' ids. Groups and reroutes can be selected too, and are left out. */
export function selection() {
  const { graph, selectedItems } = app.canvas;
  return graph.nodes.filter((node) => selectedItems.has(node)).map(flatId);
}

/**
 * Whether a node that would run is of a class that this ComfyUI lacks.
 * @returns {boolean}
 */
export function lacksNodes(graph = app.rootGraph) {
  const muted = 2;
  const bypassed = 4;
  return graph.nodes
    .filter((node) => node.mode !== muted && node.mode !== bypassed)
    .some((node) => (node.subgraph ? lacksNodes(node.subgraph) : !(node.type in LiteGraph.registered_node_types)));
}
