// Messages to and from the chat's page, which passes them on to Nodewright.

export const PROTOCOL = 1;
/** Long enough to start Nodewright and sign in. Later, the request would come as a surprise. */
const HOLD_MS = 5 * 60_000;

/** @typedef {(message: any) => unknown} Handler */

/** @type {Map<string, Handler[]>} */
const handlers = new Map();
/** @type {{origin: string, accepts: (source: Window) => boolean} | null} */
let expected = null;
/** @type {Window | null} */
let chat = null;
let isConnected = false;
/** @type {{fields: {at?: string}, until: number} | null} */
let heldRequest = null;

export const channel = {
  /**
   * For a message with an `id`, the handler's result or error is sent as the reply.
   * @param {string} type
   * @param {Handler} handler
   */
  on(type, handler) {
    handlers.set(type, [...(handlers.get(type) ?? []), handler]);
  },

  /**
   * With no chat to hear it a message is dropped, but the last `request` is repeated until it is `taken`.
   * @param {string} type
   * @param {object} [fields]
   */
  send(type, fields = {}) {
    if (type !== "request") return post(type, fields);
    heldRequest = { fields, until: Date.now() + HOLD_MS };
    offerRequest();
  },
};

/** @type {(type: string, fields: object) => void} */
function post(type, fields) {
  if (expected) chat?.postMessage({ ...fields, nodewright: PROTOCOL, type }, expected.origin);
}

/** The server knows a repeat by its `at`. */
function offerRequest() {
  if (isConnected && heldRequest && Date.now() < heldRequest.until) post("request", heldRequest.fields);
}

/**
 * From now on only a window of this origin that `accepts` is heard. With null, none is.
 * @param {typeof expected} peer
 */
export function listenTo(peer) {
  expected = peer;
  chat = null;
  isConnected = false;
}

/** The page has lost its server, or was loaded anew: requests wait until it is `connected`. */
export function holdRequests() {
  isConnected = false;
}

/** The window that was last heard. */
export function chatWindow() {
  return chat;
}

/** @param {{type: string, [field: string]: unknown}} message */
async function dispatch(message) {
  const { type, id } = message;
  try {
    const results = await Promise.all((handlers.get(type) ?? []).map(async (handler) => handler(message)));
    if (id !== undefined) channel.send("reply", { id, result: results.find((one) => one !== undefined) ?? null });
  } catch (error) {
    console.warn(`Nodewright: ${type} failed.`, error);
    if (id !== undefined) channel.send("reply", { id, error: error instanceof Error ? error.message : String(error) });
  }
}

addEventListener("message", async (event) => {
  const source = /** @type {Window | null} */ (event.source);
  if (!expected || event.origin !== expected.origin || !source || !expected.accepts(source)) return;
  const protocol = event.data?.nodewright;
  if (protocol !== PROTOCOL) return protocol ? dispatch({ type: "other-protocol", protocol }) : undefined;
  if (source !== chat) isConnected = false;
  chat = source;
  await dispatch(event.data);
  const { type, at } = event.data;
  if (type === "connected") isConnected = true;
  if (type === "taken" && at === heldRequest?.fields.at) heldRequest = null;
  if (type === "connected" || type === "ready") offerRequest();
});
