// The canvas as it was when the user asked for something. Their turn may begin seconds later, with another tab open.
import { read } from "./canvas.js";

const MOST_KEPT = 8;

/**
 * Oldest first. `at` is this browser's time in ISO form, which sorts as text.
 * @type {{at: string, canvas: ReturnType<typeof read>}[]}
 */
let moments = [];

/** @param {string} at */
export function keepMoment(at) {
  moments = [...moments, { at, canvas: read().catch(() => null) }].slice(-MOST_KEPT);
}

/**
 * The last one by then is that of the Enter or click which started the turn, whatever came before or after it.
 * @param {string} at when the turn was asked for
 */
export async function takeMoment(at) {
  const moment = moments.findLast((each) => each.at <= at);
  if (!moment) return null;
  moments = moments.slice(moments.indexOf(moment) + 1);
  return await moment.canvas;
}

/** A turn that has waited behind another goes on from that one's result. Call it when that is on the canvas. */
export function renewMoments() {
  if (!moments.length) return;
  const written = read().catch(() => null);
  for (const moment of moments) {
    moment.canvas = Promise.all([moment.canvas, written]).then(([then, now]) =>
      then && now?.tab === then.tab ? { ...now, selection: then.selection } : then,
    );
  }
}
