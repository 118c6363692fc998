// What the editor loads into its tabs. Its hooks do not tell a newly opened file from an undo or a switch of tabs.
import { activeTab } from "./tabs.js";
import { isLoading, outwait, sleep } from "./waiting.js";

const LONGEST_LOAD_MS = 60_000;

/**
 * What each tab was opened with. Loading drops values and renames outputs, and a repair needs them as they were.
 * Kept by history and id: a closed tab loses its history, and a file of the same name may be loaded over a tab.
 * @type {WeakMap<ChangeTracker, {id?: string, document?: SavedWorkflow}>}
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
  openings.set(tracker, { id, document: isNew ? incoming : known?.document });
  incoming = undefined;
  for (const listener of listeners) listener(isNew);
}

/** @param {EditorWorkflow} tab */
export const openedWith = (tab) => openings.get(tab.changeTracker)?.document;
