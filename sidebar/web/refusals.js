// Newer editors keep a refused input's red mark through a load, and drop it when its node tells of a change.
import { app } from "../../scripts/app.js";
import { nodeAt } from "./nodes.js";

const INPUT_SIDE = 1;

/** Call it before a load. Gives the function that tells the editor which refused inputs the load has changed. */
export function keepRefusals() {
  const refused = Object.entries(app.extensionManager.lastNodeErrors ?? {}).flatMap(([id, { errors }]) =>
    errors.map(({ extra_info }) => inputAt(id, extra_info?.input_name)),
  );
  return () => {
    for (const old of refused) {
      const { node, slot, widget, value, link, source } = inputAt(old.id, old.name);
      if (widget && value !== old.value) node?.onWidgetChanged?.(widget.name, value, old.value, widget);
      if (link && source !== old.source) node?.onConnectionsChange?.(INPUT_SIDE, slot, true, link, node.inputs[slot]);
    }
  };
}

/**
 * @param {string} id
 * @param {string | undefined} name
 */
function inputAt(id, name) {
  const node = nodeAt(id);
  const slot = node?.inputs.findIndex((input) => input.name === name) ?? -1;
  const widget = node?.widgets?.find((widget) => widget.name === name);
  const link = node?.graph?.getLink(node.inputs[slot]?.link ?? -1);
  const source = link && `${link.origin_id} ${link.origin_slot}`;
  return { id, name, node, slot, widget, value: widget?.value, link, source };
}
