"""A node's `widgets_values`: a bare list, whose meaning comes from the order of the node's inputs."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, get_args

from nodewright.errors import EditError
from nodewright.graph.editor.canvas import Raw, list_at
from nodewright.graph.editor.own_widgets import as_sent, own_layout, values_by_name, write_lora_row
from nodewright.graph.packs import POWER_LORA
from nodewright.graph.specs import COMBO, InputSpec, NodeSpec, branch_of
from nodewright.graph.view import Control
from nodewright.text import Text

CONTROLS = get_args(Control)
# The 3D viewer's buttons are saved like values, ahead of the viewer itself.
_VIEWER_BUTTONS = ["upload3dmodel", "uploadExtraResources", "clear"]

_NO_WIDGET = Text(
    "The file does not say where {type} keeps a value for {input}. Set it in ComfyUI.",
    "文件中看不出 {type} 把 {input} 的值存在哪里。请在 ComfyUI 中设置。",
)


class Widget(NamedTuple):
    value: Any
    #: Its index in the saved list, which may be too short to have it, or its key in a saved dictionary.
    key: int | str
    spec: InputSpec | None = None
    control: Control | None = None


def as_control(saved: Any) -> Control | None:
    """The earliest editors saved a "randomize" tick box in its place."""
    if isinstance(saved, bool):
        return "randomize" if saved else "fixed"
    return saved if isinstance(saved, str) and saved in CONTROLS else None  # type: ignore[return-value]


def width(spec: InputSpec) -> int:
    """How many values it saves: its own, then a control's, then a combo control's filter."""
    return 1 if not spec.has_control else 3 if spec.type == COMBO else 2


def read_widgets(node: Raw, spec: NodeSpec | None) -> dict[str, Widget]:
    if (named := values_by_name(node)) is not None:
        return _by_name(named, spec)
    saved = node.get("widgets_values")
    values = saved if isinstance(saved, list) else []
    if (layout := own_layout(node, values)) is not None:
        specs = spec.inputs if spec else {}
        return {
            name: Widget(as_sent(node, values[i]), i, specs.get(name))
            for name, i in layout.items()
            if i < len(values)
        }
    return _by_position(values, spec) if spec else _guessed(node, values)


def _by_name(saved: Raw, spec: NodeSpec | None) -> dict[str, Widget]:
    specs = {name: s for name, s in spec.inputs_for(saved).items() if s.is_widget} if spec else {}
    declared = {name: Widget(saved.get(name, s.default), name, s) for name, s in specs.items()}
    # Objects are the state of previews; plain values may be read by the node although it does not declare them.
    plain = {n: Widget(v, n) for n, v in saved.items() if isinstance(v, str | int | float) and " " not in n}
    sockets = spec.inputs.keys() - specs.keys() if spec else ()
    return declared | {name: widget for name, widget in plain.items() if name not in {*declared, *sockets}}


def _by_position(values: list[Any], spec: NodeSpec) -> dict[str, Widget]:
    widgets: dict[str, Widget] = {}
    has_dummies = _has_dummies(values, spec)
    pending, index = list(spec.inputs.values())[::-1], 0
    while pending:
        entry = pending.pop()
        if not entry.is_widget:
            index += width(entry) if has_dummies and entry.config.get("forceInput") else 0
            continue
        while entry.type == "LOAD_3D" and index < len(values) and values[index] in _VIEWER_BUTTONS:
            index += 1
        value = _as_loaded(values[index], entry) if index < len(values) else entry.default
        control = as_control(values[index + 1]) if entry.has_control and index + 1 < len(values) else None
        widgets[entry.name] = Widget(value, index, entry, control)
        index += width(entry)
        if entry.branches:
            pending.extend(reversed(branch_of(entry, value)))
    return widgets


def _has_dummies(values: list[Any], spec: NodeSpec) -> bool:
    """Editors before 1.16 saved a value for socket-only inputs too. Only the count gives that away."""
    forced = [entry for entry in spec.inputs.values() if entry.config.get("forceInput")]
    return bool(forced) and len(values) == sum(map(width, [*forced, *_widgets_among(spec.inputs.values())]))


def _as_loaded(value: Any, spec: InputSpec) -> Any:
    # Impact Pack's "Select to add ..." lists act as buttons, and always send their caption.
    if spec.options and (value is None or spec.name.startswith("Select to add ")):
        return spec.options[0]
    if spec.name == "sampler_name" and isinstance(value, str):
        return value.removeprefix("sample_")
    return value


def _guessed(node: Raw, values: list[Any]) -> dict[str, Widget]:
    """For a node that is not installed. Newer files list every widget among the inputs, which names them."""
    names = [slot["name"] for slot in node.get("inputs") or () if slot.get("widget")]
    own = [
        i
        for i, v in enumerate(values)
        if not (i and v in CONTROLS and isinstance(values[i - 1], int | float))
    ]
    if len(names) != len(own):
        return {f"widget_{index}": Widget(value, index) for index, value in enumerate(values)}
    return {name: Widget(values[index], index) for name, index in zip(names, own, strict=True)}


def _widgets_among(specs: Iterable[InputSpec]) -> Iterator[InputSpec]:
    return (spec for spec in specs if spec.is_widget)


def saved_values(specs: Iterable[InputSpec], values: Mapping[str, Any]) -> list[Any]:
    """The list that the editor would save for these inputs."""
    saved: list[Any] = []
    for spec in _widgets_among(specs):
        value = values.get(spec.name, spec.default)
        saved += _VIEWER_BUTTONS if spec.type == "LOAD_3D" and "model_file" in values else []
        saved += [value, "fixed", ""][: width(spec)]
        saved += saved_values(branch_of(spec, value), values)
    return saved


def write_widget(node: Raw, spec: NodeSpec | None, name: str, value: Any) -> None:
    if (named := values_by_name(node)) is not None:
        node["widgets_values"] = named | {name: value}
        return
    if node.get("type") == POWER_LORA:
        write_lora_row(node, name, value)
        return
    widgets = read_widgets(node, spec)
    saved = _completed(node, widgets)
    if name not in widgets:
        raise EditError(_NO_WIDGET.format(type=node.get("type"), input=name))
    widget, index = widgets[name], int(widgets[name].key)
    if widget.spec and widget.spec.branches and value != widget.value:
        revealed = {n: w for n, w in widgets.items() if n.startswith(f"{name}.")}
        start = index + width(widget.spec)
        end = start + sum(width(w.spec) for w in revealed.values() if w.spec)
        saved[start:end] = saved_values(
            branch_of(widget.spec, value), {n: w.value for n, w in revealed.items()}
        )
    saved[index] = value


def write_control(node: Raw, spec: NodeSpec | None, name: str, control: Control) -> None:
    widgets = read_widgets(node, spec)
    widget = widgets.get(name)
    if widget and widget.spec and widget.spec.has_control and isinstance(widget.key, int):
        _completed(node, widgets)[widget.key + 1] = control


def _completed(node: Raw, widgets: Mapping[str, Widget]) -> list[Any]:
    """The saved list, made long enough for every widget, and with a real control wherever one belongs."""
    saved = list_at(node, "widgets_values")
    for widget in widgets.values():
        if widget.spec and isinstance(widget.key, int):
            whole = [widget.value, widget.control or "fixed", ""][: width(widget.spec)]
            saved += whole[max(len(saved) - widget.key, 0) :]
            if widget.spec.has_control and not widget.control:
                saved[widget.key + 1] = "fixed"
    return saved
