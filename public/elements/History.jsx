import { useState } from "react";
import { Button } from "@/components/ui/button";
import { Input } from "@/components/ui/input";

const press = (token, answer) => callAction({ name: "choice", payload: { token, answer } });

function when(created) {
  const style = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" };
  return new Date(created).toLocaleString(props.locale, style);
}

function Naming({ naming, close }) {
  const [name, setName] = useState(naming.name);
  const save = (event) => {
    event.preventDefault();
    press(naming.token, { name });
    close();
  };
  return (
    <form className="flex w-full items-center gap-2" onSubmit={save}>
      <Input
        autoFocus
        aria-label={props.labels.name}
        placeholder={props.labels.name}
        maxLength={props.longestName}
        value={name}
        onChange={(event) => setName(event.target.value)}
        onKeyDown={(event) => event.key === "Escape" && close()}
      />
      <Button type="submit" size="sm">{props.labels.save}</Button>
      <Button type="button" size="sm" variant="ghost" onClick={close}>{props.labels.cancel}</Button>
    </form>
  );
}

function Row({ row, isFirst }) {
  const [isNaming, setNaming] = useState(false);
  const look = `${isFirst ? "" : "border-t"} ${row.isCurrent ? "bg-accent" : ""}`;
  return (
    <li className={`flex flex-wrap items-center gap-2 px-3 py-2 ${look}`}>
      {row.picture && (
        <img src={row.picture} alt="" loading="lazy" className="rounded-md" style={{ width: 48, height: 48, objectFit: "cover" }} />
      )}
      <div style={{ flex: "1 1 14rem", minWidth: 0, overflowWrap: "anywhere" }}>
        <div className="text-sm">
          <span className="font-medium">{row.title}</span>
          <span className="ml-2 text-xs text-muted-foreground">{when(row.created)}</span>
        </div>
        <div className="text-xs text-muted-foreground">{row.facts}</div>
      </div>
      <div className="flex flex-wrap gap-1">
        {row.buttons.map(({ label, token }) => (
          <Button key={token} size="sm" variant="outline" onClick={() => press(token)}>{label}</Button>
        ))}
        {row.naming && (
          <Button size="sm" variant="outline" onClick={() => setNaming(!isNaming)}>{row.naming.label}</Button>
        )}
      </div>
      {isNaming && <Naming naming={row.naming} close={() => setNaming(false)} />}
    </li>
  );
}

export default function History() {
  return (
    <ul className="nodewright-history w-full overflow-hidden rounded-lg border">
      {props.rows.map((row, index) => <Row key={row.title} row={row} isFirst={index === 0} />)}
    </ul>
  );
}
