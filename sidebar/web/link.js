// Keeps the chat open, in the tab's frame or else in a window, and has the tab say what is in the way.
import { address, probe, typedAddress } from "./address.js";
import { channel, holdRequests, listenTo } from "./channel.js";
import { look } from "./look.js";
import { closeFrame, openFrame } from "./overlay.js";
import { showNotice } from "./panel.js";

let page = 0;
let hasFrame = false;

export async function check() {
  const origin = address();
  if (!origin) return showNotice({ state: "badAddress", values: { address: typedAddress() } });
  const { state } = await probe(origin);
  if (state === "ready") {
    if (hasFrame) return;
    hasFrame = true;
    const frame = openFrame(origin, `nodewright ${JSON.stringify({ origin: location.origin, look: look() })}`);
    return listenTo({ origin, accepts: (source) => source === frame.contentWindow });
  }
  hasFrame = false;
  closeFrame();
  const pair = () =>
    open(`${origin}/sidebar/pair?${new URLSearchParams({ origin: location.origin })}`, "_blank", "noopener");
  showNotice({
    state,
    values: { address: origin },
    buttons: state === "unpaired" ? { pair, retry: check } : { retry: check },
  });
}

export function start() {
  channel.on("ready", (message) => {
    if (message.page === page) return;
    page = message.page;
    holdRequests();
    showNotice(null);
    channel.send("look", look());
    channel.send("linked");
  });
  showNotice({ state: "connecting" });
  check();
}
