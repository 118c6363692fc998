import { useState } from "react";
import { Button } from "@/components/ui/button";
import { Check, Copy, Download, TriangleAlert } from "lucide-react";

function Commands({ commands }) {
  const [isCopied, setCopied] = useState(false);
  const copy = () => navigator.clipboard.writeText(commands).then(() => setCopied(true));
  return (
    <div className="flex w-full items-start gap-2 rounded-md bg-muted p-2">
      <pre className="text-xs" style={{ flex: 1, minWidth: 0, margin: 0, overflowX: "auto", paddingBottom: 4 }}>
        {commands}
      </pre>
      {navigator.clipboard && (
        <button type="button" aria-label={props.labels.copy} title={props.labels.copy} onClick={copy}>
          {isCopied ? <Check size={14} /> : <Copy size={14} />}
        </button>
      )}
    </div>
  );
}

function Row({ row, isFirst }) {
  const [isPressed, setPressed] = useState(false);
  const press = () => {
    setPressed(true);
    callAction({ name: "choice", payload: { token: row.token } });
  };
  return (
    <li className={`flex flex-wrap items-center gap-2 px-3 py-2 ${isFirst ? "" : "border-t"}`}>
      <div style={{ flex: "1 1 14rem", minWidth: 0, overflowWrap: "anywhere", display: "grid", gap: 2 }}>
        <div className="text-sm font-medium">{row.name}</div>
        {row.facts && <div className="text-xs">{row.facts}</div>}
        {row.warnings.map((words) => (
          <div key={words} className="flex gap-1 text-xs">
            <TriangleAlert size={14} color="#d97706" style={{ flex: "none", marginTop: 1 }} />
            {words}
          </div>
        ))}
        {row.notes.map((words) => <div key={words} className="text-xs text-muted-foreground">{words}</div>)}
        {row.link && (
          <details className="text-xs text-muted-foreground" open={!row.token && !row.commands}>
            <summary style={{ cursor: "pointer" }}>{props.labels.link}</summary>
            <span style={{ userSelect: "all" }}>{row.link}</span>
          </details>
        )}
      </div>
      {row.token && (
        <Button size="sm" variant="outline" disabled={isPressed} aria-label={`${props.labels.install} ${row.name}`} onClick={press}>
          <Download size={14} />
          {props.labels.install}
        </Button>
      )}
      {row.commands && <Commands commands={row.commands} />}
    </li>
  );
}

export default function Missing() {
  return (
    <ul className="nodewright-missing w-full overflow-hidden rounded-lg border">
      {props.rows.map((row, index) => <Row key={index} row={row} isFirst={index === 0} />)}
    </ul>
  );
}
