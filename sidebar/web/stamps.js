// Short strings that tell whether two saved workflows differ.

// The editor changes these by itself: the view, the order of running, and counters that undo does not wind back.
const INCIDENTAL = ["ds", "order", "revision", "state", "last_node_id", "last_link_id", "frontendVersion"];
const LAYOUT = ["pos", "size", "bounding", "groups", "flags", "color", "bgcolor", "reroutes", "linkExtensions"];
// Inside these, a field's name is a pack's own and means none of the above.
const VALUES = new Set(["widgets_values", "widgets_values_named", "properties"]);

/** Differs when anything but the view does. */
export const stampOf = stamper(new Set(INCIDENTAL));

/** Differs when anything but the view and the layout does. */
export const contentOf = stamper(new Set([...INCIDENTAL, ...LAYOUT]));

/** @param {Set<string>} ignored */
function stamper(ignored) {
  /** @type {(key: string, value: any) => unknown} */
  const kept = (key, value) => {
    if (ignored.has(key)) return undefined;
    // A node gains an empty list of values when its preview arrives.
    if (VALUES.has(key)) return Object.keys(value ?? {}).length ? JSON.stringify(value) : undefined;
    // A subgraph's own inputs and outputs are laid out anew whenever they are drawn.
    if (key === "inputNode" || key === "outputNode") return { ...value, bounding: value?.bounding?.slice(0, 2) };
    if (value?.linkIds) return { ...value, pos: undefined };
    // A click on a node moves it to the end of the list.
    return key === "nodes" && Array.isArray(value) ? value.toSorted(byId) : value;
  };
  /** @type {WeakMap<SavedWorkflow, string>} */
  const known = new WeakMap();
  return (/** @type {SavedWorkflow} */ document) => {
    const stamp = known.get(document) ?? hash(JSON.stringify(document, kept));
    known.set(document, stamp);
    return stamp;
  };
}

/** @type {(a: {id?: NodeId} | null, b: {id?: NodeId} | null) => number} */
const byId = (a, b) => (String(a?.id) < String(b?.id) ? -1 : 1);

/**
 * Two 32-bit hashes. `crypto.subtle` is missing from a page on plain http that is not on this machine.
 * @param {string} text
 */
function hash(text) {
  let a = 0x811c9dc5;
  let b = 0;
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    a = Math.imul(a ^ code, 0x01000193);
    b = Math.imul(b ^ (b >>> 15) ^ code, 0x2c1b3c6d);
  }
  return [text.length, a >>> 0, b >>> 0].map((part) => part.toString(36)).join("-");
}
