// What the editor loads into its tabs. Its hooks do not tell a newly opened file from an undo or a switch of tabs.
import { contentOf } from "./stamps.js";
import { activeTab } from "./tabs.js";
import { isLoading, outwait, sleep } from "./waiting.js";

const LONGEST_LOAD_MS = 60_000;

/**
 * What a tab's graph was loaded from, a file or a write. Loading drops values and renames outputs, and a repair needs
 * them as they were. `sources` has it for the steps before and after each write, by their content, for undo and redo.
 * Kept by history and id: a closed tab loses its history, and a file of the same name may be loaded over a tab.
 * @type {WeakMap<ChangeTracker, {id?: string, source?: SavedWorkflow, sources: Map<string, SavedWorkflow | undefined>}>}
 */
const openings = new WeakMap();

/** @type {SavedWorkflow | undefined} */
let incoming;

/** @type {((isNew: boolean) => void)[]} */
const listeners = [];

/** @param {(isNew: boolean) => void} listener called after each load and each switch of tabs */
export function onLoad(listener) {
  listeners.push(listener);
}

/** @param {SavedWorkflow} document */
export function loadBegins(document) {
  const tracker = activeTab()?.changeTracker;
  const isEdit = tracker && (tracker._restoringState || tracker.changeCount > 0);
  incoming = isEdit ? undefined : JSON.parse(JSON.stringify(document));
}

/** The editor awaits its hooks, and makes the tab active only after them. So this must not be awaited. */
export function loadEnds() {
  sleep(0)
    .then(() => outwait(isLoading, LONGEST_LOAD_MS))
    .then(noteLoad);
}

/** Take note of the load that has just ended. */
export function noteLoad() {
  const tracker = activeTab()?.changeTracker;
  if (!tracker) return;
  const { id } = tracker.activeState;
  const known = openings.get(tracker);
  const isNew = Boolean(incoming) && (!known || known.id !== id);
  if (known && !isNew) known.id = id;
  else openings.set(tracker, { id, source: incoming, sources: new Map() });
  incoming = undefined;
  for (const listener of listeners) listener(isNew);
}

/**
 * @param {EditorWorkflow} tab
 * @param {SavedWorkflow} before the step before the write
 * @param {SavedWorkflow} document
 */
export function noteWrite({ changeTracker }, before, document) {
  const opening = openings.get(changeTracker);
  if (!opening) return;
  opening.sources.set(contentOf(before), opening.source).set(contentOf(changeTracker.activeState), document);
  opening.source = document;
}

/** @param {EditorWorkflow} tab */
export function openedWith({ changeTracker }) {
  const opening = openings.get(changeTracker);
  if (opening?.sources.size) {
    const steps = [...changeTracker.undoQueue, changeTracker.activeState];
    const step = steps.findLast((step) => opening.sources.has(contentOf(step)));
    if (step) opening.source = opening.sources.get(contentOf(step));
  }
  return opening?.source;
}
