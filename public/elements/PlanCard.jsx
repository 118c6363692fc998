import { useState } from "react";
import { Button } from "@/components/ui/button";
import {
  ArrowLeftRight, Check, CircleHelp, CircleMinus, Copy, Download, Hand, Link2, LoaderCircle, Package, Paperclip,
  TriangleAlert,
} from "lucide-react";

const [GREEN, BLUE, AMBER] = ["#16a34a", "#3b82f6", "#d97706"];
const LOOKS = {
  relink: [Link2, GREEN],
  swap: [ArrowLeftRight, GREEN],
  substitute: [ArrowLeftRight, GREEN],
  "leave-out": [CircleMinus, GREEN],
  repair: [CircleHelp, AMBER],
  keep: [Package, BLUE],
  install: [Download, BLUE],
  attach: [Paperclip, AMBER],
  "by-hand": [Hand, AMBER],
};
const WRAPS = { minWidth: 0, overflowWrap: "anywhere" };

// Words come in runs where some of them name a node. public/node_links.js makes those links work.
const linked = (words) =>
  Array.isArray(words) ? words.map(({ text, href }, index) => (href ? <a key={index} href={href}>{text}</a> : text)) : words;

function Commands({ commands }) {
  const [isCopied, setCopied] = useState(false);
  const copy = () => navigator.clipboard.writeText(commands).then(() => setCopied(true));
  return (
    <div className="flex items-start gap-2 rounded-md bg-muted p-2" style={{ minWidth: 0 }}>
      <pre className="text-xs" style={{ ...WRAPS, flex: 1, margin: 0, whiteSpace: "pre-wrap" }}>{commands}</pre>
      {navigator.clipboard && (
        <button type="button" aria-label={props.labels.copy} title={props.labels.copy} onClick={copy}>
          {isCopied ? <Check size={14} /> : <Copy size={14} />}
        </button>
      )}
    </div>
  );
}

function Details({ line }) {
  return (
    <>
      {line.facts && <div className="text-xs">{line.facts}</div>}
      {line.warnings.map((words) => (
        <div key={words} className="flex gap-1 text-xs">
          <TriangleAlert size={14} color={AMBER} style={{ flex: "none", marginTop: 1 }} />
          {words}
        </div>
      ))}
      {line.notes.map((words, index) => <div key={index} className="text-xs text-muted-foreground">{linked(words)}</div>)}
      {line.link && (
        <details className="text-xs text-muted-foreground" open={line.kind === "by-hand" && !line.commands}>
          <summary style={{ cursor: "pointer" }}>{props.labels.link}</summary>
          <span style={{ userSelect: "all" }}>{line.link}</span>
        </details>
      )}
      {line.commands && <Commands commands={line.commands} />}
      {line.kind === "attach" && (
        <div className="flex flex-wrap items-center gap-2 text-xs text-muted-foreground">
          <Button size="sm" variant="outline" onClick={() => document.getElementById("upload-button-input").click()}>
            {props.labels.attach}
          </Button>
          {props.labels.attachHow}
        </div>
      )}
    </>
  );
}

function Line({ line, isLocked, onPick }) {
  const [Icon, colour] = line.isNeedless ? [Check, "currentColor"] : LOOKS[line.kind];
  const layout = { display: "flex", gap: 8, padding: line.isNested ? "0 12px 8px 36px" : "8px 12px" };
  return (
    <li className={line.isNested ? "" : "border-t"} style={{ ...layout, opacity: line.isNeedless ? 0.6 : 1 }}>
      <Icon size={16} color={colour} style={{ flex: "none", marginTop: 6 }} />
      <div style={{ ...WRAPS, flex: 1, display: "grid", gridTemplateColumns: "minmax(0, 1fr)", gap: 3 }}>
        <div style={{ display: "flex", flexWrap: "wrap", alignItems: "center", gap: "2px 12px", minHeight: 28 }}>
          <div className="text-sm" style={{ ...WRAPS, flex: "1 1 13rem" }}>
            <span className={line.isNested ? "" : "font-medium"}>{line.title}</span>{" "}
            <span className="text-xs text-muted-foreground">{linked(line.obstacle)}</span>
          </div>
          <div className="text-xs" style={{ ...WRAPS, flex: "1 1 17rem" }}>
            {line.isNeedless ? props.labels.needless : line.ways.length === 1 ? linked(line.way ?? line.ways[0]) : (
              <select
                className="rounded-md border bg-background text-xs"
                style={{ width: "100%", height: 28, padding: "0 6px", textOverflow: "ellipsis" }}
                aria-label={line.title}
                title={line.ways[line.chosen]}
                value={line.chosen}
                disabled={isLocked}
                onChange={(event) => onPick(Number(event.target.value))}
              >
                {line.ways.map((words, way) => <option key={way} value={way}>{words}</option>)}
              </select>
            )}
          </div>
        </div>
        {!line.isNeedless && line.kind === "repair" && <div className="text-xs">{linked(line.way ?? line.ways[line.chosen])}</div>}
        {!line.isNeedless && <Details line={line} />}
      </div>
    </li>
  );
}

export default function PlanCard() {
  const [, redraw] = useState(0);
  const [isBusy, setBusy] = useState(false);
  // Kept on the props, which outlast this component: the page builds it anew whenever the chat moves.
  const update = (changes) => {
    Object.assign(props, changes);
    redraw((count) => count + 1);
  };
  // The server makes the plan again, since one choice can add lines or take them away.
  const pick = async (line, way) => {
    setBusy(true);
    const payload = { token: props.token, line: line + 1, way: way + 1 };
    const reply = await callAction({ name: "pick", payload }).catch(() => null);
    update({ error: null, ...(reply?.response ?? { error: props.labels.failed }) });
    setBusy(false);
  };
  const press = () => {
    update({ isPressed: true });
    callAction({ name: "choice", payload: { token: props.button.token } });
  };
  const isLocked = isBusy || Boolean(props.isPressed);
  return (
    <section className="nodewright-plan-card w-full overflow-hidden rounded-lg border" aria-busy={isBusy}>
      <div className="font-semibold" style={{ padding: "10px 12px" }}>{props.title}</div>
      <ul>
        {props.lines.map((line, place) => (
          <Line key={place} line={line} isLocked={isLocked} onPick={(way) => pick(place, way)} />
        ))}
      </ul>
      <div className="flex flex-wrap items-center gap-2 border-t bg-muted" style={{ padding: "10px 12px" }}>
        <div role="status" className="text-sm" style={{ ...WRAPS, flex: "1 1 14rem" }}>{props.error || props.total}</div>
        <Button size="sm" disabled={isLocked} onClick={press}>
          {isBusy && <LoaderCircle size={14} className="animate-spin" />}
          {props.button.label}
        </Button>
      </div>
    </section>
  );
}
