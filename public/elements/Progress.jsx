export default function Progress() {
  const known = props.fraction !== null && props.fraction !== undefined;
  const percent = known ? Math.round(props.fraction * 100) : 100;
  return (
    <div style={{ display: "grid", gap: 8, maxWidth: 480 }}>
      <div className="text-sm text-muted-foreground">{props.label}</div>
      <div
        role="progressbar"
        aria-label={props.label}
        aria-valuenow={known ? percent : undefined}
        className="bg-muted"
        style={{ height: 8, borderRadius: 4, overflow: "hidden" }}
      >
        <div
          className={known ? "bg-primary" : "bg-primary animate-pulse"}
          style={{ height: "100%", width: `${percent}%`, opacity: known ? 1 : 0.35, transition: "width .25s" }}
        />
      </div>
      {props.preview && (
        <figure style={{ width: 256, maxWidth: "100%", padding: 3, borderRadius: 8, border: "1px dashed hsl(var(--muted-foreground))" }}>
          <img src={props.preview} alt="" style={{ width: "100%", borderRadius: 5 }} />
          <figcaption className="text-sm text-muted-foreground" style={{ padding: 4 }}>{props.caption}</figcaption>
        </figure>
      )}
    </div>
  );
}
