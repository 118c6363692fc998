// When "Fix with Nodewright" is offered, and when the offer goes. There is one at a time.
import { api } from "../../scripts/api.js";
import { saved } from "./canvas.js";
import { onFailure } from "./failures.js";
import { onLoad } from "./loads.js";
import { lacksNodes } from "./nodes.js";
import { showOffer } from "./offer.js";
import { contentOf } from "./stamps.js";
import { activeTab } from "./tabs.js";
import { isLoading, whenIdle } from "./waiting.js";

/** @type {{tab: EditorWorkflow, take(): void, holds(): boolean, shown?: HTMLElement} | undefined} */
let current;

export function withdraw() {
  current?.shown?.remove();
  current = undefined;
}

/**
 * @param {(request: ChatRequest) => void} ask
 * @param {() => boolean} isOurLoad what the chat opens, it has already talked about
 */
export function makeOffers(ask, isOurLoad) {
  /** @type {(tab: EditorWorkflow, failure: object, holds: () => boolean) => void} */
  const offer = (tab, failure, holds) => {
    withdraw();
    const take = () => {
      withdraw();
      ask({ verb: "fix", ...failure });
    };
    current = { tab, take, holds };
    review();
  };
  onFailure((tab, failure) => offer(tab, failure, untilEdited()));
  onLoad((isNew) => {
    const tab = activeTab();
    if (tab && isNew && !isOurLoad() && lacksNodes()) offer(tab, {}, lacksNodes);
    else review();
  });
  api.addEventListener("graphChanged", () => current && whenIdle(review));
  api.addEventListener("promptQueueing", withdraw);
}

/** Gives a test of whether the canvas still is as it was at the first test. */
function untilEdited() {
  let first = "";
  return () => {
    const now = contentOf(saved());
    first ||= now;
    return now === first;
  };
}

/** An offer for a tab in the background waits for it. Once seen, it goes when the user leaves that tab. */
function review() {
  if (!current || isLoading()) return;
  if (current.tab !== activeTab()) {
    if (current.shown) withdraw();
  } else if (current.holds()) current.shown ??= showOffer({ take: current.take, dismiss: withdraw });
  else withdraw();
}
