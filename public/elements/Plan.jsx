import { Circle, CircleCheck, CircleHelp, CirclePause, CircleX, LoaderCircle } from "lucide-react";

const LOOKS = {
  waiting: [Circle, "currentColor"],
  running: [LoaderCircle, "hsl(var(--primary))"],
  done: [CircleCheck, "#16a34a"],
  asked: [CircleHelp, "#d97706"],
  failed: [CircleX, "#dc2626"],
  held: [CirclePause, "#d97706"],
  stopped: [CirclePause, "currentColor"],
};

export default function Plan() {
  return (
    <div className="nodewright-plan border" style={{ borderRadius: 10, padding: "10px 14px", display: "grid", gap: 6 }}>
      <div className="font-semibold">{props.title}</div>
      {props.steps.map((step, place) => {
        const [Icon, colour] = LOOKS[step.state];
        return (
          <div key={place} className="text-sm" style={{ display: "flex", gap: 8, alignItems: "baseline" }}>
            <Icon
              size={15}
              color={colour}
              className={step.state === "running" ? "animate-spin" : ""}
              style={{ flex: "none", position: "relative", top: 2 }}
            />
            <span style={{ overflowWrap: "anywhere" }}>
              {place + 1}. {step.title}
              <span className="text-muted-foreground">
                {step.needs.length > 0 && ` (← ${step.needs.join(", ")})`} · {step.words}
              </span>
            </span>
          </div>
        );
      })}
    </div>
  );
}
