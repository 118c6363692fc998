import { useEffect, useRef, useState } from "react";
import { toast } from "sonner";
import { ChevronLeft, ChevronRight, CircleAlert, CircleX, Maximize2, Star, X, ZoomIn, ZoomOut } from "lucide-react";
import { Button } from "@/components/ui/button";

const { labels, tokens } = props;
const SELECT = "h-9 rounded-md border bg-background px-2 text-sm";
const MUTED = "text-xs text-muted-foreground";
const REFERENCE = 0;
const MOST_ZOOM = 16;
const NARROW = 460;
// Chainlit builds an element anew whenever its props or the chat change, so the view is kept outside it.
const views = (window.nodewrightSweeps ??= {});

const cellAt = (number) => props.cells[number - 1];
const shown = props.cells.filter((cell) => cell.urls.length).map((cell) => cell.number);
const press = (name, answer) => callAction({ name: "choice", payload: { token: tokens[name], answer } });

async function request(payload) {
  try {
    const { response } = await callAction({ name: "sweep", payload: { ...payload, language: props.language } });
    if (!response.error) return response;
    toast.error(response.error);
  } catch {
    toast.error(labels.failed);
  }
  return {};
}

function useView() {
  const [, redraw] = useState(0);
  const view = (views[props.key] ??= { tab: "grid", size: innerWidth < NARROW ? 90 : 120, zoom: 1, split: 50, watchers: new Set() });
  const set = (changes) => {
    Object.assign(view, changes);
    view.watchers.forEach((watcher) => watcher((count) => count + 1));
  };
  // Replies may overtake each other, so each request waits for the one before.
  const judge = (judgement) => {
    view.last = Promise.resolve(view.last).then(async () => {
      const { marks } = await request({ sweep: props.sweep, ...judgement });
      if (marks) set({ marks });
    });
  };
  useEffect(() => {
    view.watchers.add(redraw);
    // After a reload the props are those of the time when the grid was sent.
    if (!props.isLive && !view.fresh?.has(tokens.adopt)) {
      (view.fresh ??= new Set()).add(tokens.adopt);
      judge({});
    }
    return () => view.watchers.delete(redraw);
  }, []);
  return { ...view, marks: view.marks ?? props.marks, set, judge, scroll: (view.scroll ??= {}) };
}

function IconButton({ icon: Icon, label, ...rest }) {
  return (
    <Button variant="outline" size="sm" className="px-2" title={label} aria-label={label} {...rest}>
      <Icon size={16} />
    </Button>
  );
}

function Stars({ number, view }) {
  const { stars } = view.marks.cells[number];
  return (
    <span className="flex">
      {Array.from({ length: props.mostStars }, (_, index) => (
        <button
          key={index}
          aria-label={`${labels.cell} ${number}: ${index + 1} ${labels.stars}`}
          aria-pressed={index < stars}
          style={{ padding: 1, color: index < stars ? "#e69f00" : "#888" }}
          onClick={() => view.judge({ rate: [number, stars === index + 1 ? 0 : index + 1] })}
        >
          <Star size={15} fill={index < stars ? "currentColor" : "none"} />
        </button>
      ))}
    </span>
  );
}

function facts(cell, view) {
  const { wins, losses } = view.marks.cells[cell.number];
  const likeness = cell.number === props.baseline ? labels.baseline : cell.ssim && `SSIM ${cell.ssim}`;
  return [`#${cell.number}`, likeness, cell.score, wins + losses > 0 && `${labels.record} ${wins}–${losses}`].filter(Boolean);
}

// The colour is in the icon alone: no one red is readable as text on both themes.
function Trouble({ icon: Icon, children }) {
  return (
    <div className="flex gap-1 text-xs" style={{ overflowWrap: "anywhere", whiteSpace: "pre-line" }}>
      <Icon size={14} color="#ef4444" style={{ flex: "none", marginTop: 1 }} />
      <div>{children}</div>
    </div>
  );
}

// A grid that an earlier release stored has no `failures`, and keeps each cause in its tile.
function Failures() {
  return (
    <div className="grid gap-2" style={{ maxHeight: "40vh", overflow: "auto" }}>
      {props.hint && <div className="text-xs">{props.hint}</div>}
      {props.failures.map(({ names, why }) => (
        <Trouble key={names} icon={CircleX}><b>{names}</b> {why}</Trouble>
      ))}
    </div>
  );
}

function Tile({ cell, view }) {
  const isBest = view.marks.best.includes(cell.number);
  const isBusy = cell.status === "waiting" && props.isLive;
  return (
    <div data-cell={cell.number} data-status={cell.status} className="grid gap-1" style={{ alignContent: "start", minWidth: 0 }}>
      {cell.thumbnail ? (
        <button style={{ cursor: "zoom-in", position: "relative" }} onClick={() => view.set({ open: cell.number, zoom: 1 })}>
          <img
            src={view.size > 200 && !cell.isVideo ? cell.urls[0] : cell.thumbnail}
            alt={cell.label}
            loading="lazy"
            className="w-full rounded-md"
            style={{ outline: isBest ? "3px solid #e69f00" : "none", outlineOffset: -3 }}
          />
          {isBest && (
            <span className="px-1 text-xs" style={{ position: "absolute", left: 0, top: 0, borderRadius: 4, background: "#e69f00", color: "#000" }}>
              {labels.best}
            </span>
          )}
        </button>
      ) : (
        <div className={`rounded-md bg-muted p-2 text-xs ${isBusy ? "animate-pulse" : ""}`} style={{ aspectRatio: 1, overflow: "auto", overflowWrap: "anywhere" }}>
          {cell.status === "failed" && props.failures ? <Trouble icon={CircleX}>{labels.cellFailed}</Trouble> : !isBusy && cell.trouble}
        </div>
      )}
      {!props.columns.length && <Heading words={cell.label} />}
      <div className={MUTED}>{facts(cell, view).join(" · ")}</div>
      {cell.thumbnail && cell.trouble && <Trouble icon={CircleAlert}>{cell.trouble}</Trouble>}
      {cell.status === "done" && (
        <div className="flex flex-wrap items-center justify-between gap-1">
          <Stars number={cell.number} view={view} />
          {tokens.adopt && (
            <button className="rounded-md border px-2 text-xs hover:bg-accent" aria-label={`${labels.adopt} #${cell.number}`} onClick={() => press("adopt", { cell: cell.number })}>
              {labels.adopt}
            </button>
          )}
        </div>
      )}
    </div>
  );
}

function Heading({ words }) {
  const clamp = { display: "-webkit-box", WebkitLineClamp: 4, WebkitBoxOrient: "vertical", overflow: "hidden" };
  return <div className="text-xs font-medium" title={words} style={{ ...clamp, overflowWrap: "anywhere", alignSelf: "start" }}>{words}</div>;
}

function Cells({ view }) {
  const frame = useRef(null);
  useEffect(() => void frame.current.scrollTo(view.scroll), []);
  const track = `minmax(${view.size}px, ${Math.max(view.size, 260)}px)`;
  const columns = props.columns.length ? `min(6.5rem, 20%) repeat(${props.columns.length}, ${track})` : `repeat(auto-fill, minmax(min(${view.size * 1.25}px, 100%), 1fr))`;
  return (
    <div
      ref={frame}
      className="grid gap-2"
      style={{ gridTemplateColumns: columns, gridAutoRows: "max-content", overflow: "auto", maxHeight: "80vh" }}
      onScroll={({ target }) => target === frame.current && Object.assign(view.scroll, { left: target.scrollLeft, top: target.scrollTop })}
    >
      {props.columns.length > 0 && ["", ...props.columns].map((words, index) => <Heading key={index} words={words} />)}
      {props.rows.flatMap((row, index) => [
        props.columns.length > 0 && <Heading key={`row ${index}`} words={row.label} />,
        ...row.cells.map((number) => <Tile key={number} cell={cellAt(number)} view={view} />),
      ])}
    </div>
  );
}

function Media({ url, isVideo, zoom, style, ...rest }) {
  const look = { width: "100%", height: "100%", objectFit: "contain", imageRendering: zoom > 1 ? "pixelated" : "auto", ...style };
  return isVideo ? <video src={url} autoPlay loop muted style={look} {...rest} /> : <img src={url} alt="" draggable={false} style={look} />;
}

// A window on its content, which zooms about its middle and is moved by dragging.
function Lens({ zoom, children }) {
  const frame = useRef(null);
  const last = useRef(1);
  useEffect(() => {
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = frame.current;
    const factor = zoom / last.current;
    frame.current.scrollTo((scrollLeft + clientWidth / 2) * factor - clientWidth / 2, (scrollTop + clientHeight / 2) * factor - clientHeight / 2);
    last.current = zoom;
  }, [zoom]);
  const drag = (event) => event.buttons && event.target.type !== "range" && frame.current.scrollBy(-event.movementX, -event.movementY);
  return (
    <div ref={frame} className="rounded-md bg-muted" onPointerMove={drag} style={{ height: document.fullscreenElement ? "78vh" : "min(60vh, 480px, 110vw)", overflow: "auto", cursor: zoom > 1 ? "grab" : "auto" }}>
      <div style={{ position: "relative", width: `${zoom * 100}%`, height: `${zoom * 100}%` }}>{children}</div>
    </div>
  );
}

function ZoomButtons({ view }) {
  return (
    <>
      <IconButton icon={ZoomOut} label={labels.zoomOut} disabled={view.zoom <= 1} onClick={() => view.set({ zoom: view.zoom / 2 })} />
      <IconButton icon={ZoomIn} label={labels.zoomIn} disabled={view.zoom >= MOST_ZOOM} onClick={() => view.set({ zoom: view.zoom * 2 })} />
    </>
  );
}

function Single({ view }) {
  const cell = cellAt(view.open);
  const [index, setIndex] = useState(0);
  const go = (step) => view.set({ open: shown[(shown.indexOf(view.open) + step + shown.length) % shown.length] });
  return (
    <>
      <div className="flex flex-wrap items-center justify-end gap-1">
        <div style={{ flex: "1 1 14rem" }}><Heading words={`#${cell.number} · ${cell.label}`} /></div>
        <IconButton icon={ChevronLeft} label={labels.previous} onClick={() => go(-1)} />
        <IconButton icon={ChevronRight} label={labels.next} onClick={() => go(1)} />
        <ZoomButtons view={view} />
        <IconButton icon={X} label={labels.close} onClick={() => view.set({ open: null })} />
      </div>
      <Lens zoom={view.zoom}><Media url={cell.urls[index] ?? cell.urls[0]} isVideo={cell.isVideo} zoom={view.zoom} controls /></Lens>
      {cell.urls.length > 1 && (
        <input type="range" aria-label={labels.next} max={cell.urls.length - 1} value={index} onChange={(event) => setIndex(+event.target.value)} />
      )}
      <div className={MUTED}>{[...cell.figures, cell.trouble, cell.opinion].filter(Boolean).join(" · ")}</div>
      <div className="flex flex-wrap items-center gap-2">
        <Stars number={cell.number} view={view} />
        <span className="flex-1" />
        <Button variant="outline" size="sm" onClick={() => view.set({ tab: "compare", right: cell.number, left: undefined, zoom: 1 })}>{labels.compare}</Button>
        {tokens.refine && <Button variant="outline" size="sm" onClick={() => press("refine", { cell: cell.number })}>{labels.refine}</Button>}
        {tokens.adopt && <Button size="sm" onClick={() => press("adopt", { cell: cell.number })}>{labels.adopt}</Button>}
      </div>
    </>
  );
}

function Slider({ view }) {
  const choices = props.reference ? [...shown, REFERENCE] : shown;
  const kept = (number) => (choices.includes(number) ? number : undefined);
  const left = kept(view.left) ?? choices.find((number) => number !== view.right && number === (props.baseline ?? REFERENCE)) ?? choices.find((number) => number !== view.right);
  const right = kept(view.right) ?? choices.find((number) => number !== left);
  const media = (number) => (number === REFERENCE ? { url: props.reference } : { url: cellAt(number).urls[0], isVideo: cellAt(number).isVideo });
  // The winner stays, and the loser's side takes the next cell that has not lost yet.
  const pick = (winner, loser, side) => {
    view.judge({ pick: [winner, loser] });
    const next = shown.find((number) => ![winner, loser].includes(number) && !view.marks.cells[number].losses);
    view.set(next ? { left, right, [side]: next } : { tab: "grid", open: null });
  };
  const choose = (side, value) => (
    <select className={SELECT} style={{ flex: 1, minWidth: 0 }} aria-label={labels[side]} value={value} onChange={(event) => view.set({ left, right, [side]: +event.target.value })}>
      {choices.map((number) => (
        <option key={number} value={number}>{number === REFERENCE ? labels.referenceName : `#${number} · ${cellAt(number).label.slice(0, 90)}`}</option>
      ))}
    </select>
  );
  const layer = { position: "absolute", inset: 0 };
  const canPick = left !== right && left !== REFERENCE && right !== REFERENCE;
  return (
    <>
      <div className="flex gap-1">{choose("left", left)}{choose("right", right)}<ZoomButtons view={view} /></div>
      <Lens zoom={view.zoom}>
        {/* Both are made anew for a new pair, so that two videos start together. */}
        <Media key={`right ${left} ${right}`} {...media(right)} zoom={view.zoom} style={{ ...layer, clipPath: `inset(0 0 0 ${view.split}%)` }} />
        <Media key={`left ${left} ${right}`} {...media(left)} zoom={view.zoom} style={{ ...layer, clipPath: `inset(0 ${100 - view.split}% 0 0)` }} />
        <div style={{ position: "absolute", top: 0, bottom: 0, left: `calc(${view.split}% - 1px)`, width: 2, background: "#fff", boxShadow: "0 0 2px #000" }} />
        {view.zoom === 1 && (
          <input type="range" aria-hidden tabIndex={-1} step="any" value={view.split} onChange={(event) => view.set({ split: +event.target.value })} style={{ ...layer, width: "100%", height: "100%", opacity: 0, cursor: "ew-resize" }} />
        )}
      </Lens>
      <input type="range" aria-label={labels.divider} value={view.split} onChange={(event) => view.set({ split: +event.target.value })} />
      <div className="flex justify-between gap-2">
        <Button variant="outline" size="sm" disabled={!canPick} onClick={() => pick(left, right, "right")}>{labels.leftBetter}</Button>
        <Button variant="outline" size="sm" disabled={!canPick} onClick={() => pick(right, left, "left")}>{labels.rightBetter}</Button>
      </div>
    </>
  );
}

function Plot({ view }) {
  const { plots } = view.marks;
  const figure = view.figure in plots ? view.figure : Object.keys(plots)[0];
  const along = view.along in plots[figure] ? view.along : Object.keys(plots[figure])[0];
  const choose = (name, value, options) => (
    <label className={`flex items-center gap-2 ${MUTED}`} style={{ maxWidth: "100%" }}>
      {labels[name]}
      <select className={`${SELECT} text-foreground`} style={{ minWidth: 0 }} value={value} onChange={(event) => view.set({ [name]: event.target.value })}>
        {Object.keys(options).map((option) => <option key={option}>{option}</option>)}
      </select>
    </label>
  );
  return (
    <>
      <div className="flex flex-wrap gap-3">{choose("figure", figure, plots)}{choose("along", along, plots[figure])}</div>
      {/* As a picture, an SVG can neither run a script nor load anything. */}
      <img src={`data:image/svg+xml;charset=utf-8,${encodeURIComponent(plots[figure][along])}`} alt={`${figure}, ${along}`} style={{ width: "100%", maxWidth: 900 }} />
    </>
  );
}

function ReferenceButton() {
  const send = ({ target }) => {
    const [file] = target.files;
    const reader = new FileReader();
    reader.onload = async () => {
      const kept = await request({ keep: [file.name, reader.result.split(",")[1]] });
      if (kept.file) press("reference", { file: kept.file });
    };
    if (file) reader.readAsDataURL(file);
  };
  return (
    <label className="cursor-pointer text-foreground" style={{ textDecoration: "underline" }}>
      {labels.reference}
      <input type="file" accept="image/*" className="sr-only" onChange={send} />
    </label>
  );
}

export default function SweepGrid() {
  const view = useView();
  const frame = useRef(null);
  useEffect(() => {
    const element = frame.current;
    const redraw = () => view.set({});
    element.addEventListener("fullscreenchange", redraw);
    return () => element.removeEventListener("fullscreenchange", redraw);
  }, []);
  const tabs = { grid: true, compare: shown.length + Boolean(props.reference) > 1, plot: Object.keys(view.marks.plots).length > 0 };
  const tab = tabs[view.tab] ? view.tab : "grid";
  const isOpen = shown.includes(view.open);
  const Body = { grid: isOpen ? Single : Cells, compare: Slider, plot: Plot }[tab];
  const toggleFull = () => (document.fullscreenElement ? document.exitFullscreen() : frame.current.requestFullscreen());
  return (
    <div ref={frame} className="nodewright-sweep grid gap-2 rounded-md border bg-background p-3" style={{ gridTemplateColumns: "minmax(0, 1fr)", alignContent: "start", overflow: "auto" }}>
      <div className="flex flex-wrap items-center gap-1">
        {Object.keys(tabs).map((name) => (
          <Button key={name} size="sm" variant={name === tab ? "secondary" : "ghost"} aria-pressed={name === tab} disabled={!tabs[name]} onClick={() => view.set({ tab: name, open: null, zoom: 1 })}>
            {labels[name]}
          </Button>
        ))}
        <span className="flex-1" />
        {Body === Cells && (
          <input type="range" title={labels.size} aria-label={labels.size} min={90} max={640} value={view.size} onChange={(event) => view.set({ size: +event.target.value })} style={{ width: "min(90px, 15vw)" }} />
        )}
        {!props.isLive && <IconButton icon={Maximize2} label={labels.full} onClick={toggleFull} />}
      </div>
      <div className="text-sm" role="status">{props.status}</div>
      <Body view={view} />
      {Body === Cells && props.failures?.length > 0 && <Failures />}
      <div className={MUTED}>{props.footnote} {tokens.reference && <ReferenceButton />}</div>
    </div>
  );
}
