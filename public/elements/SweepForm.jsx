import { useState } from "react";
import { toast } from "sonner";
import { X } from "lucide-react";
import { Button } from "@/components/ui/button";
import { Input } from "@/components/ui/input";
import { Textarea } from "@/components/ui/textarea";

const { labels } = props;
const inputs = Object.fromEntries(props.inputs.map((input) => [input.name, input]));
const SELECT = "h-9 rounded-md border bg-background px-2 text-sm";
// Chainlit builds an element anew whenever the chat changes, so what was typed is kept outside it.
const drafts = (window.nodewrightDrafts ??= {});
// Two forms may have the same token. One that the first release stored has no key.
const key = props.key ?? JSON.stringify(props);

const isTyped = (input) => ["number", "seed", "text"].includes(input.kind);
const typed = (input, values) => values.join(input.kind === "text" ? "\n" : ", ");
const newRow = (name, values, together = false) => {
  const lines = values.map((value) => value.replace(/\s*\n\s*/g, " "));
  return { input: name, values, text: typed(inputs[name], lines), together, names: {} };
};

function valuesOf(row) {
  const input = inputs[row.input];
  if (!isTyped(input)) return row.values;
  // A comma with a digit right after it may be a decimal point, so the server reads it.
  return row.text.split(input.kind === "text" ? "\n" : /[\s;，、]+|,(?![\d.])/).filter((value) => value.trim());
}

// NaN for a range with no step, whose length the server chooses, and for a comma that it may ask about.
function countOf(row) {
  const length = (value) => {
    if (value.includes(",")) return /^[^,]*,[^,]*$|:/.test(value) ? NaN : value.split(",").length;
    const [from, to, step] = value.split(":").map(Number);
    return to === undefined ? 1 : Math.floor(Math.abs((to - from) / step) + 1e-9) + 1;
  };
  const values = valuesOf(row);
  return ["number", "seed"].includes(inputs[row.input].kind) ? values.reduce((n, v) => n + length(v), 0) : values.length;
}

async function keep(file) {
  const reader = new FileReader();
  await new Promise((resolve, reject) => Object.assign(reader, { onload: resolve, onerror: reject }).readAsDataURL(file));
  const payload = { keep: [file.name, reader.result.split(",")[1]], language: props.language };
  const { response } = await callAction({ name: "sweep", payload });
  if (response.error) throw new Error(response.error);
  return response;
}

function InputChoice({ value, taken, onChange, placeholder }) {
  const free = props.inputs.filter((input) => input.name === value || !taken.includes(input.name));
  return (
    <select
      className={SELECT}
      style={{ minWidth: 0, maxWidth: "100%" }}
      aria-label={placeholder ?? labels.input}
      value={value}
      onChange={(event) => onChange(event.target.value)}
    >
      {placeholder && <option value="">{placeholder}</option>}
      {free.map((input) => (
        <option key={input.name} value={input.name}>{`${input.label} · ${input.node}`}</option>
      ))}
    </select>
  );
}

function Options({ row, input, change }) {
  const upload = async (event) => {
    try {
      const kept = await Promise.all([...event.target.files].map(keep));
      const names = Object.fromEntries(kept.map((file) => [file.hash, file.name]));
      change({ values: [...new Set([...row.values, ...Object.keys(names)])], names: { ...row.names, ...names } });
    } catch (error) {
      toast.error(error.message || labels.failed);
    }
  };
  return (
    <div className="flex flex-wrap items-center gap-2">
      {row.values.map((value, index) => (
        <span key={index} className="flex items-center gap-1 rounded-md bg-accent px-2 py-1 text-sm" style={{ overflowWrap: "anywhere" }}>
          {row.names[value] ?? value}
          <button
            type="button"
            aria-label={`${labels.remove} ${row.names[value] ?? value}`}
            onClick={() => change({ values: row.values.filter((_, other) => other !== index) })}
          >
            <X size={14} />
          </button>
        </span>
      ))}
      <select
        className={SELECT}
        style={{ width: "9rem" }}
        aria-label={labels.addValue}
        value=""
        onChange={(event) => change({ values: [...row.values, event.target.value] })}
      >
        <option value="">{labels.addValue}</option>
        {input.options.filter((option) => !row.values.includes(option)).map((option) => (
          <option key={option} value={option}>{option}</option>
        ))}
      </select>
      {input.kind === "file" && (
        <label className={`${SELECT} flex cursor-pointer items-center`}>
          {labels.upload}
          <input type="file" multiple className="sr-only" onChange={upload} />
        </label>
      )}
    </div>
  );
}

function Axis({ row, isFirst, taken, change, remove }) {
  const input = inputs[row.input];
  const Field = input.kind === "text" ? Textarea : Input;
  return (
    <div className="grid gap-2 rounded-md border p-3" style={{ gridTemplateColumns: "minmax(0, 1fr)" }}>
      <div className="flex items-center gap-2">
        <InputChoice value={row.input} taken={taken} onChange={(name) => change(newRow(name, inputs[name].suggested))} />
        <span className="flex-1 truncate text-xs text-muted-foreground" style={{ minWidth: "4.5rem" }}>{`${labels.now}: ${input.now}`}</span>
        <button type="button" aria-label={labels.remove} title={labels.remove} onClick={remove}><X size={16} /></button>
      </div>
      {isTyped(input) ? (
        <>
          <Field aria-label={`${labels.values}: ${input.label}`} value={row.text} onChange={(event) => change({ text: event.target.value })} />
          <span className="text-xs text-muted-foreground">{input.kind === "text" ? labels.lines : labels.numbers}</span>
        </>
      ) : (
        <Options row={row} input={input} change={change} />
      )}
      {!isFirst && (
        <label className="flex items-center gap-2 text-xs text-muted-foreground">
          <input type="checkbox" checked={row.together} onChange={(event) => change({ together: event.target.checked })} />
          {labels.together}
        </label>
      )}
    </div>
  );
}

export default function SweepForm() {
  const [rows, show] = useState(() => drafts[key] ?? props.rows.map((row) => newRow(row.input, row.values, row.together)));
  const setRows = (next) => show((drafts[key] = next));
  const counts = rows.map(countOf);
  const follows = (index) => index > 0 && rows[index].together;
  const cells = counts.reduce((product, count, index) => product * (follows(index) ? 1 : count), rows.length ? 1 : 0);
  const isUneven = counts.some((count, index) => follows(index) && Math.abs(count - counts[index - 1]) > 0);
  const taken = rows.map((row) => row.input);
  const run = (event) => {
    event.preventDefault();
    const axes = rows.map((row, index) => ({ input: row.input, values: valuesOf(row), together: follows(index) }));
    callAction({ name: "choice", payload: { token: props.token, answer: { axes } } });
  };
  return (
    <form className="nodewright-sweep-form grid gap-2" style={{ gridTemplateColumns: "minmax(0, 1fr)" }} onSubmit={run}>
      {rows.map((row, index) => (
        <Axis
          key={row.input}
          row={row}
          isFirst={!index}
          taken={taken}
          change={(changes) => setRows(rows.map((other) => (other === row ? { ...row, ...changes } : other)))}
          remove={() => setRows(rows.filter((other) => other !== row))}
        />
      ))}
      <div className="flex flex-wrap items-center gap-3">
        <div style={{ width: "10rem" }}>
          <InputChoice value="" taken={taken} placeholder={labels.addAxis} onChange={(name) => setRows([...rows, newRow(name, inputs[name].suggested)])} />
        </div>
        <span className="flex-1 text-sm text-muted-foreground" role="status">
          {isUneven ? labels.uneven : `${labels.cells}: ${Number.isFinite(cells) ? cells : "?"}`}
        </span>
        <Button type="submit" size="sm" onClick={(event) => event.detail > 1 && event.preventDefault()} disabled={cells === 0 || cells > props.most || isUneven}>{labels.run}</Button>
      </div>
    </form>
  );
}
