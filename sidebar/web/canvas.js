// Reading the canvas, and replacing it as one step of the editor's own undo.
import { app } from "../../scripts/app.js";
import { noteLoad, noteWrite, openedWith } from "./loads.js";
import { selection } from "./nodes.js";
import { keepRefusals } from "./refusals.js";
import { contentOf, stampOf } from "./stamps.js";
import { activeTab, nameOf, openTab, switchTo } from "./tabs.js";
import { commitTyping, keepView } from "./view.js";
import { drawn, isBusy, isLoading, outwait } from "./waiting.js";

const PATIENCE_MS = 3000;

/**
 * The step that the last write made, until the user next clicks or types.
 * @type {SavedWorkflow | undefined}
 */
let untouched;

/**
 * The steps that undoing a write goes back to.
 * @type {WeakSet<SavedWorkflow>}
 */
const replaced = new WeakSet();

/** @returns {SavedWorkflow} */
export const saved = () => JSON.parse(JSON.stringify(app.rootGraph.serialize()));

/** The user may have left a tab while it was written to. It is then given as they left it. */
function snapshot(tab = activeTab()) {
  if (!tab) throw new Error("The editor has no workflow open.");
  const isShown = tab === activeTab();
  const document = isShown ? saved() : tab.changeTracker.activeState;
  return {
    tab: nameOf(tab),
    name: tab.filename,
    stamp: stampOf(document),
    document,
    selection: isShown ? selection() : [],
  };
}

async function loaded() {
  if (!(await outwait(isLoading, 3 * PATIENCE_MS))) throw new Error("The editor is still loading a workflow.");
}

/** @param {string | null} [tab] the tab to switch to first */
export async function read(tab) {
  await loaded();
  if (tab && !(await switchTo(tab))) return null;
  commitTyping();
  noteLoad();
  const active = activeTab();
  return { ...snapshot(), opened: active ? openedWith(active) : undefined };
}

/**
 * @param {string} name
 * @param {SavedWorkflow} document
 */
export async function open(name, document) {
  requireWorkflow(document);
  await loaded();
  await openTab(name, document);
  noteLoad();
  await drawn();
  return snapshot();
}

/**
 * Null, with nothing touched, if the canvas is not the one that was read or the user is in the middle of something.
 * @param {{tab: string, stamp: string, document: SavedWorkflow}} change
 */
export async function write({ tab, stamp, document }) {
  requireWorkflow(document);
  if (!(await outwait(isBusy, PATIENCE_MS))) return null;
  commitTyping();
  const active = activeTab();
  if (!active || nameOf(active) !== tab || stampOf(saved()) !== stamp) return null;
  return await replace(active, { ...document, id: app.rootGraph.id });
}

/**
 * Given anything else, the editor would load its default workflow or an empty one.
 * @param {SavedWorkflow} document
 */
function requireWorkflow(document) {
  if (!Array.isArray(document?.nodes)) throw new Error("The document is not a workflow in the editor's format.");
}

/**
 * The editor takes a load for a fresh start: it records no step, and the tab counts as saved. Both are put right here.
 * @param {EditorWorkflow} tab
 * @param {SavedWorkflow} document
 */
async function replace(tab, document) {
  const tracker = tab.changeTracker;
  // An edit that the editor has not recorded yet becomes a step of its own.
  absorbDrift();
  if (stampOf(tracker.activeState) !== stampOf(saved())) tracker.captureCanvasState();
  const { activeState: before, initialState } = tracker;
  const restoreView = keepView();
  const clearMended = keepRefusals();
  tracker.beforeChange();
  try {
    await load(tab, document);
    tracker.undoQueue.push(before);
    replaced.add(before);
    tracker.redoQueue.length = 0;
    clearMended();
  } catch (error) {
    await load(tab, before);
    throw error;
  } finally {
    if (activeTab() === tab) await restoreView();
    if (activeTab() === tab) tracker.activeState = saved();
    tracker.initialState = initialState;
    tracker.changeCount--;
    tracker.updateModified(before);
    untouched = tracker.activeState;
  }
  noteWrite(tab, before, document);
  return snapshot(tab);
}

/**
 * After a load, nodes grow and gain previews by themselves. That belongs to the write's step: else the next click
 * would record it as another, and Ctrl+Z would seem to do nothing.
 */
export function absorbDrift() {
  const step = untouched;
  untouched = undefined;
  const tracker = activeTab()?.changeTracker;
  if (!step || tracker?.activeState !== step || isLoading()) return;
  const now = saved();
  if (contentOf(now) === contentOf(step)) tracker.activeState = now;
}

/**
 * Older editors let the browser act on Ctrl+Z too. With Vue nodes it takes back the last typing instead of the write.
 * @param {KeyboardEvent} event a key pressed on the canvas
 */
export function guardUndo(event) {
  if (!(event.ctrlKey || event.metaKey) || event.key !== "z") return;
  const previous = activeTab()?.changeTracker.undoQueue.at(-1);
  if (previous && replaced.has(previous)) event.preventDefault();
}

/**
 * @param {EditorWorkflow} tab
 * @param {SavedWorkflow} document
 */
async function load(tab, document) {
  const { activeState } = tab.changeTracker;
  const { lastNodeErrors, lastExecutionError } = app.extensionManager;
  // As undo loads it, but cleaning up if a run has left red marks.
  const clean = Boolean(lastNodeErrors || lastExecutionError);
  await app.loadGraphData(document, clean, false, tab, { silentAssetErrors: true, restoreHistory: true });
  // The editor shows a load's failure in a dialog and throws nothing.
  if (tab.changeTracker.activeState === activeState) throw new Error("The editor could not load the workflow.");
}
