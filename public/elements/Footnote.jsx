export default function Footnote() {
  return <div className="nodewright-footnote text-xs text-muted-foreground">{props.words}</div>;
}
