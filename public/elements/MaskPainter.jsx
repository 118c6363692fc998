import { useRef, useState } from "react";
import { Button } from "@/components/ui/button";
import { Brush, Check, Eraser, Trash2 } from "lucide-react";

const PAINT = "#ff2d78";

export default function MaskPainter() {
  const canvas = useRef(null);
  const last = useRef(null);
  const [erasing, setErasing] = useState(false);
  const [size, setSize] = useState(36);
  const [painted, setPainted] = useState(false);
  const { labels } = props;

  // The canvas has the picture's own pixels, however large it is shown.
  const fit = ({ target }) => {
    canvas.current.width = target.naturalWidth;
    canvas.current.height = target.naturalHeight;
  };

  const stroke = (event) => {
    const box = canvas.current.getBoundingClientRect();
    const scale = canvas.current.width / box.width;
    const point = [(event.clientX - box.left) * scale, (event.clientY - box.top) * scale];
    const pen = canvas.current.getContext("2d");
    pen.globalCompositeOperation = erasing ? "destination-out" : "source-over";
    Object.assign(pen, { strokeStyle: PAINT, lineWidth: size * scale, lineCap: "round" });
    pen.beginPath();
    pen.moveTo(...(last.current || point));
    pen.lineTo(point[0] + 0.01, point[1]);
    pen.stroke();
    last.current = point;
    if (!erasing) setPainted(true);
  };

  const begin = (event) => {
    event.currentTarget.setPointerCapture(event.pointerId);
    stroke(event);
  };
  const end = () => (last.current = null);

  const clear = () => {
    canvas.current.getContext("2d").clearRect(0, 0, canvas.current.width, canvas.current.height);
    setPainted(false);
  };

  const send = () =>
    callAction({ name: "choice", payload: { token: props.token, answer: { png: canvas.current.toDataURL("image/png") } } });

  const tool = (label, Icon, isOn, onClick) => (
    <Button size="icon" variant={isOn ? "secondary" : "ghost"} title={label} aria-label={label} aria-pressed={isOn} onClick={onClick}>
      <Icon />
    </Button>
  );

  return (
    <div style={{ display: "grid", gap: 8, maxWidth: 560, justifyItems: "start" }}>
      <div style={{ position: "relative", lineHeight: 0 }}>
        <img src={props.picture} alt="" onLoad={fit} style={{ minWidth: "min(256px, 80vw)", maxWidth: "100%", borderRadius: 8 }} />
        <canvas
          ref={canvas}
          role="img"
          aria-label={labels.canvas}
          onPointerDown={begin}
          onPointerMove={(event) => last.current && stroke(event)}
          onPointerUp={end}
          onPointerCancel={end}
          style={{ position: "absolute", inset: 0, width: "100%", height: "100%", opacity: 0.55, cursor: "crosshair", touchAction: "none" }}
        />
      </div>
      <div style={{ display: "flex", flexWrap: "wrap", alignItems: "center", gap: 8 }}>
        {tool(labels.brush, Brush, !erasing, () => setErasing(false))}
        {tool(labels.eraser, Eraser, erasing, () => setErasing(true))}
        <input type="range" min={6} max={120} value={size} aria-label={labels.size} title={labels.size} onChange={(event) => setSize(Number(event.target.value))} />
        {tool(labels.clear, Trash2, undefined, clear)}
        <Button disabled={!painted} onClick={send}>
          <Check /> {labels.send}
        </Button>
      </div>
    </div>
  );
}
