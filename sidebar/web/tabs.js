// The editor's workflow tabs, each with a name that lasts through a save, a rename and a reload of the page.
// A workflow's own id will not do: a file that is opened twice has the same one in both tabs.
import { app } from "../../scripts/app.js";

const STORED = "Nodewright.Tabs";

/** @type {WeakMap<EditorWorkflow, string>} */
const names = new WeakMap();

/**
 * By path, the tabs from before the reload that are not claimed yet.
 * @type {Map<string, {name: string, id?: string}>}
 */
let earlier = new Map();

export function keepTabNames() {
  addEventListener("pagehide", () => {
    const rows = openTabs().map((tab) => [tab.path, { name: nameOf(tab), id: tab.activeState?.id }]);
    sessionStorage.setItem(STORED, JSON.stringify(rows));
  });
  earlier = new Map(JSON.parse(sessionStorage.getItem(STORED) ?? "[]"));
}

export const activeTab = () => app.extensionManager.workflow.activeWorkflow;
export const openTabs = () => app.extensionManager.workflow.openWorkflows.filter(Boolean);

/** @param {EditorWorkflow} tab */
export function nameOf(tab) {
  const name = names.get(tab) ?? claim(tab) ?? crypto.getRandomValues(new Uint32Array(2)).join("-");
  names.set(tab, name);
  return name;
}

/** @param {string} name */
export function isActive(name) {
  const tab = activeTab();
  return Boolean(tab && nameOf(tab) === name);
}

/** @param {EditorWorkflow} tab */
function claim(tab) {
  const old = earlier.get(tab.path);
  earlier.delete(tab.path);
  // A new workflow may have taken the path of one that was not restored.
  const id = tab.activeState?.id;
  return id && old?.id && id !== old.id ? undefined : old?.name;
}

/**
 * Make a tab the active one. False if it is closed.
 * @param {string} name
 */
export async function switchTo(name) {
  const tab = openTabs().find((tab) => nameOf(tab) === name);
  if (tab && tab !== activeTab()) await show(tab);
  return Boolean(tab);
}

/**
 * @param {string} title
 * @param {SavedWorkflow} document
 */
export async function openTab(title, document) {
  const { workflow } = app.extensionManager;
  const filename = `${title.replace(/\.json$/i, "").replace(/[\\/]/g, " ")}.json`;
  // The editor gives it a free name and an id of its own: it keeps widgets' values and errors by that id.
  const { path } = workflow.createNewTemporary(filename, { ...document, id: undefined });
  // Only this gives it in the wrapper that the editor's lists hold.
  const tab = workflow.getWorkflowByPath(path);
  try {
    await show(tab);
  } catch (error) {
    await workflow.closeWorkflow(tab);
    throw error;
  }
}

/** @param {EditorWorkflow} tab */
async function show(tab) {
  const previous = activeTab();
  await load(tab);
  if (activeTab() === tab) return;
  // The canvas is blank or half built, and the editor would take that for an edit of the previous tab.
  if (previous) await load(previous);
  throw new Error("The editor could not load the workflow.");
}

/** @param {EditorWorkflow} tab */
async function load(tab) {
  if (!tab.activeState) await tab.load();
  const tracker = tab.changeTracker;
  const { activeState, initialState } = tracker;
  tracker.beforeChange();
  try {
    await app.loadGraphData(activeState, true, true, tab, { silentAssetErrors: true });
  } finally {
    // A load counts as a save, and unsaved work would then close without a question.
    if (tab.isModified) tracker.initialState = initialState;
    tracker.changeCount--;
  }
}
