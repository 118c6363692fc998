// Learns that a run of this page's failed, or that ComfyUI refused to queue it.
import { api } from "../../scripts/api.js";
import { app } from "../../scripts/app.js";
import { activeTab, openTabs } from "./tabs.js";
import { outwait } from "./waiting.js";

// How long the editor may take to read ComfyUI's answer once it has arrived.
const READING_MS = 500;

/** @param {(tab: EditorWorkflow, failure: {job?: string, error?: string}) => void} report */
export function onFailure(report) {
  /** @type {EditorWorkflow | null} */
  let queued = null;
  let isUnanswered = false;

  api.addEventListener("promptQueueing", () => {
    queued = activeTab();
    isUnanswered = true;
  });

  // A refusal has no event, but the browser's timing of requests shows it. An accepted run may have refused outputs.
  new PerformanceObserver(async (list) => {
    const answers = /** @type {PerformanceResourceTiming[]} */ (list.getEntries());
    const answer = isUnanswered && answers.findLast(({ name }) => name.endsWith("/api/prompt"));
    const tab = queued;
    if (!answer || !tab) return;
    isUnanswered = false;
    await outwait(() => !refusal(), READING_MS);
    const error = activeTab() === tab ? refusal() : undefined;
    if (error || answer.responseStatus === 400) report(tab, { error });
  }).observe({ type: "resource" });

  // ComfyUI sends this only to the page that queued the job.
  api.addEventListener("execution_error", async (event) => {
    const failure = /** @type {CustomEvent} */ (event).detail;
    const id = await workflowOf(failure.prompt_id);
    const tab = [queued, ...openTabs()].find((tab) => id && tab?.activeState?.id === id) ?? queued;
    if (tab) report(tab, { job: failure.prompt_id, error: reportOf(failure) });
  });
}

/**
 * The id of a job's workflow. Other tabs may have been queued since.
 * @param {string} job
 * @returns {Promise<string | undefined>}
 */
function workflowOf(job) {
  return api
    .fetchApi(`/jobs/${encodeURIComponent(job)}`)
    .then(async (response) => (await response.json()).workflow_id)
    .catch(() => undefined);
}

/** The refused nodes, in the form of ComfyUI's log. The editor shares no refusal that names no node. */
function refusal() {
  const lines = Object.entries(app.extensionManager.lastNodeErrors ?? {}).flatMap(([id, { class_type, errors }]) => [
    `* ${class_type} ${id}:`,
    ...errors.map(({ message, details }) => `  - ${message}: ${details}`),
  ]);
  return lines.length ? ["Prompt outputs failed validation", ...lines].join("\n") : undefined;
}

/**
 * Without the node's inputs and outputs, which can be whole tensors in print.
 * @param {Record<string, unknown>} failure
 */
function reportOf({ node_id, node_type, exception_type, exception_message, traceback }) {
  return JSON.stringify({ node_id, node_type, exception_type, exception_message, traceback });
}
