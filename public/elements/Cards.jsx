import { useState } from "react";
import { ExternalLink } from "lucide-react";
import { Button } from "@/components/ui/button";

const TONES = { good: "34 160 90", warn: "225 140 20", plain: "128 136 150" };
const PICTURE_HEIGHT = 300;

// Words come in runs where some of them name a node. public/node_links.js makes those links work.
const linked = (words) =>
  Array.isArray(words) ? words.map(({ text, href }, index) => (href ? <a key={index} href={href}>{text}</a> : text)) : words;

function Badge({ label, tone }) {
  return (
    <span className="text-xs" style={{ padding: "2px 8px", borderRadius: 999, background: `rgb(${TONES[tone]} / 0.22)` }}>
      {label}
    </span>
  );
}

// A row's value moves below its label where the window is narrow.
function Rows({ rows }) {
  return rows.map(({ label, value, link }, index) => (
    <div key={index} style={{ display: "flex", flexWrap: "wrap", columnGap: 12, marginTop: 4 }}>
      {label && (
        <div className="text-muted-foreground" style={{ flex: "1 0 9.5rem", maxWidth: "100%", overflowWrap: "break-word" }}>
          {linked(label)}
        </div>
      )}
      <div style={{ flex: "999 1 13rem", minWidth: 0 }}>
        {linked(value)}
        {value && link && " "}
        {link && (
          <a href={link.url} title={link.url} target="_blank" rel="noopener noreferrer" className="text-primary underline">
            {link.host}
            <ExternalLink size={12} style={{ display: "inline", marginLeft: 3 }} />
          </a>
        )}
      </div>
    </div>
  ));
}

// As a picture, an SVG can neither run a script nor load anything.
function Picture({ svg, title }) {
  const [isLarge, setLarge] = useState(false);
  const background = (svg.match(/<rect[^>]* fill="(#[0-9a-f]+)"/i) || [])[1];
  return (
    <div style={{ background, borderRadius: 8, overflowX: "auto" }}>
      <img
        src={`data:image/svg+xml;charset=utf-8,${encodeURIComponent(svg)}`}
        alt={title}
        onClick={() => setLarge(!isLarge)}
        style={{
          margin: "0 auto",
          cursor: isLarge ? "zoom-out" : "zoom-in",
          ...(isLarge ? { maxWidth: "none" } : { maxWidth: "100%", maxHeight: PICTURE_HEIGHT }),
        }}
      />
    </div>
  );
}

function Card({ card }) {
  return (
    <div
      className="nodewright-card border text-sm"
      style={{ display: "flex", flexDirection: "column", gap: 8, padding: 14, borderRadius: 10, overflowWrap: "anywhere" }}
    >
      <div>
        <div style={{ display: "flex", flexWrap: "wrap", alignItems: "center", gap: 6 }}>
          <span style={{ fontWeight: 600, fontSize: "1rem", marginRight: 4 }}>{card.title}</span>
          {card.badges.map((badge, index) => (
            <Badge key={index} {...badge} />
          ))}
        </div>
        {card.name && <div className="text-muted-foreground text-xs font-mono">{card.name}</div>}
      </div>
      {card.summary && <div style={{ lineHeight: 1.55 }}>{linked(card.summary)}</div>}
      {card.picture && <Picture svg={card.picture} title={card.title} />}
      {card.rows.length > 0 && (
        <div>
          <Rows rows={card.rows} />
        </div>
      )}
      {card.sections.map((section, index) => (
        <details key={index} open={!section.folded} className="border-t" style={{ paddingTop: 8 }}>
          <summary style={{ fontWeight: 600, cursor: "pointer" }}>{section.title}</summary>
          <Rows rows={section.rows} />
        </details>
      ))}
      {card.buttons.length > 0 && (
        <div style={{ display: "flex", flexWrap: "wrap", gap: 8 }}>
          {card.buttons.map(({ label, token }) => (
            <Button key={token} size="sm" variant="outline" onClick={() => callAction({ name: "choice", payload: { token } })}>
              {label}
            </Button>
          ))}
        </div>
      )}
    </div>
  );
}

export default function Cards() {
  return (
    <div style={{ display: "flex", flexDirection: "column", gap: 10, width: "100%" }}>
      {props.cards.map((card, index) => (
        <Card key={index} card={card} />
      ))}
    </div>
  );
}
