import { useEffect, useMemo, useRef, useState } from "react";
import { Maximize2, Scan, ZoomIn, ZoomOut } from "lucide-react";

const MIN_HEIGHT = 220;
const MAX_HEIGHT = 520;
// Below this scale the cards' text cannot be read, so a large graph opens on its marked nodes.
const READABLE = 0.55;
const CLICK_SLACK = 4;

function numbers(svg, attribute) {
  const found = svg.slice(0, svg.indexOf(">")).match(new RegExp(` ${attribute}="([^"]+)"`));
  return found && found[1].split(" ").map(Number);
}

function framing([x, y, width, height], frame, least) {
  const scale = Math.max(Math.min(frame.clientWidth / width, frame.clientHeight / height, 1.2), least);
  // What does not fit is shown from its top left corner, not from its empty middle.
  const offset = (room, size, start) => Math.max((room - size * scale) / 2, 0) - start * scale;
  return { scale, x: offset(frame.clientWidth, width, x), y: offset(frame.clientHeight, height, y) };
}

export default function GraphView() {
  const frame = useRef(null);
  const grip = useRef(null);
  const [view, setView] = useState({ scale: 1, x: 0, y: 0 });
  const whole = numbers(props.svg, "viewBox");
  // As a picture, an SVG can neither run a script nor load anything.
  const source = useMemo(() => `data:image/svg+xml;charset=utf-8,${encodeURIComponent(props.svg)}`, [props.svg]);

  const showAll = () => setView(framing(whole, frame.current, 0));
  const open = () => {
    const all = framing(whole, frame.current, 0);
    const focus = numbers(props.svg, "data-focus");
    setView(all.scale < READABLE && focus ? framing(focus, frame.current, READABLE) : all);
  };
  const zoom = (factor, x = frame.current.clientWidth / 2, y = frame.current.clientHeight / 2) =>
    setView((old) => {
      const scale = Math.min(Math.max(old.scale * factor, 0.02), 4);
      return { scale, x: x - ((x - old.x) * scale) / old.scale, y: y - ((y - old.y) * scale) / old.scale };
    });

  useEffect(() => {
    const element = frame.current;
    const observer = new ResizeObserver(open);
    // A plain wheel scrolls the chat, except in full screen.
    const onWheel = (event) => {
      if (!event.ctrlKey && !event.metaKey && document.fullscreenElement !== element) return;
      event.preventDefault();
      const box = element.getBoundingClientRect();
      zoom(event.deltaY < 0 ? 1.2 : 1 / 1.2, event.clientX - box.left, event.clientY - box.top);
    };
    observer.observe(element);
    element.addEventListener("wheel", onWheel, { passive: false });
    return () => {
      observer.disconnect();
      element.removeEventListener("wheel", onWheel);
    };
  }, [props.svg]);

  const grab = (event) => {
    if (event.target.closest("button")) return;
    grip.current = { x: event.clientX - view.x, y: event.clientY - view.y };
  };
  // The pointer is taken only once it has moved, so that a click still reaches a node's link.
  const drag = (event) => {
    if (!grip.current || !event.buttons) return;
    const [x, y] = [event.clientX - grip.current.x, event.clientY - grip.current.y];
    if (Math.hypot(x - view.x, y - view.y) > CLICK_SLACK) frame.current.setPointerCapture(event.pointerId);
    if (frame.current.hasPointerCapture(event.pointerId)) setView({ ...view, x, y });
  };
  const centre = ([x, y, width, height]) =>
    setView(({ scale }) => ({
      scale,
      x: frame.current.clientWidth / 2 - (x + width / 2) * scale,
      y: frame.current.clientHeight / 2 - (y + height / 2) * scale,
    }));
  const toggleFull = () => (document.fullscreenElement ? document.exitFullscreen() : frame.current.requestFullscreen());
  const controls = [
    [props.labels.zoomIn, ZoomIn, () => zoom(1.4)],
    [props.labels.zoomOut, ZoomOut, () => zoom(1 / 1.4)],
    [props.labels.fit, Scan, showAll],
    [props.labels.full, Maximize2, toggleFull],
  ];

  return (
    <div
      ref={frame}
      className="nodewright-graph border"
      onPointerDown={grab}
      onPointerMove={drag}
      onPointerUp={() => (grip.current = null)}
      style={{
        position: "relative",
        overflow: "clip",
        width: "100%",
        aspectRatio: `${whole[2]} / ${whole[3]}`,
        minHeight: `var(--graph-height, ${MIN_HEIGHT}px)`,
        maxHeight: `var(--graph-height, ${MAX_HEIGHT}px)`,
        maxWidth: "100%",
        borderRadius: 10,
        background: (props.svg.match(/<rect[^>]* fill="(#[0-9a-f]+)"/i) || [])[1],
        cursor: "grab",
        touchAction: "pan-y",
      }}
    >
      <img
        src={source}
        alt={props.labels.title}
        draggable={false}
        style={{
          position: "absolute",
          left: view.x,
          top: view.y,
          width: whole[2] * view.scale,
          maxWidth: "none",
          userSelect: "none",
        }}
      />
      <div data-node-group style={{ position: "absolute", left: view.x, top: view.y }}>
        {props.nodes?.map(({ href, label, box }) => {
          const [left, top, width, height] = box.map((length) => length * view.scale);
          return (
            <a
              key={href}
              href={href}
              title={label}
              onFocus={(event) => event.target.matches(":focus-visible") && centre(box)}
              style={{ position: "absolute", left, top, width, height }}
            />
          );
        })}
      </div>
      <div style={{ position: "absolute", right: 8, top: 8, display: "flex", gap: 4 }}>
        {controls.map(([label, Icon, action]) => (
          <button
            key={label}
            title={label}
            aria-label={label}
            onClick={action}
            className="bg-background text-foreground border"
            style={{ padding: 6, borderRadius: 6, opacity: 0.9 }}
          >
            <Icon size={16} />
          </button>
        ))}
      </div>
    </div>
  );
}
