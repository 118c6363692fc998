"""What a kind of node takes and gives, parsed from its entry in ComfyUI's /object_info."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from nodewright.graph.packs import INPUT_SETTINGS, grown_socket_type

ANY = "*"
COMBO = "COMBO"
_DYNAMIC_COMBO = "COMFY_DYNAMICCOMBO_V3"
_AUTOGROW = "COMFY_AUTOGROW_V3"
_MATCH_TYPE = "COMFY_MATCHTYPE_V3"

# The types that the editor shows as a widget, each with the value it has when no default is given.
_BLANK_WIDGETS: dict[str, Any] = {
    "INT": 0,
    "FLOAT": 0.0,
    "BOOLEAN": False,
    "STRING": "",
    "MARKDOWN": "",
    "TEXTAREA": "",
    "PAINTER": "",
    "WEBCAM": "",
    "AUDIO_RECORD": "",
    "LOAD_3D": "",
    "COLOR": "#000000",
    "COLORS": [],
    "IMAGECOMPARE": ["", ""],
    "BOUNDING_BOX": {"x": 0, "y": 0, "width": 512, "height": 512},
    "BOUNDING_BOXES": [],
    "CURVE": {"points": [[0, 0], [1, 1]], "interpolation": "monotone_cubic"},
    "RANGE": {"min": 0, "max": 1},
    COMBO: None,
}
_UPLOAD_FLAGS = ("image_upload", "video_upload", "audio_upload", "file_upload", "animated_image_upload")


def types_overlap(given: str, wanted: str) -> bool:
    """Whether an output of one type may feed an input of the other. Either may be a list, "A,B"."""
    if given == wanted or ANY in (given, wanted):
        return True
    ours, theirs = ({name.strip() for name in union.split(",")} for union in (given, wanted))
    return ANY in ours or ANY in theirs or not ours.isdisjoint(theirs)


def passed_input(inputs: Sequence[str], slot: int, given: str, wanted: str) -> int | None:
    """Which input a bypassed node hands on: the one opposite the output if it fits, else the first that does."""
    numbers = range(len(inputs))
    if wanted in (ANY, ""):
        return slot if slot in numbers else 0 if inputs else None
    fitting = [n for n in numbers if types_overlap(inputs[n], given) and types_overlap(inputs[n], wanted)]
    exact = [n for n in numbers if inputs[n] == wanted]
    return slot if slot in fitting else next(iter(exact or fitting), None)


@dataclass(frozen=True, slots=True)
class InputSpec:
    name: str
    type: str
    required: bool
    config: Mapping[str, Any]
    options: tuple[Any, ...] | None = None
    #: A dynamic combo's further inputs, by the option that reveals them.
    branches: Mapping[str, tuple["InputSpec", ...]] = field(default_factory=dict)
    #: Inputs and outputs of one node that share this name carry the same type, whichever it is.
    match: str | None = None
    #: The growing list of sockets that this one belongs to.
    group: str | None = None
    #: Options declared the old way, which ComfyUI compares whole with those of a linked output.
    plain_list: bool = False

    @property
    def widget_type(self) -> str:
        """A pack's own kind of widget is taken for the plain one of the input's type."""
        named = self.config.get("widgetType")
        return named if isinstance(named, str) and named in _BLANK_WIDGETS else self.type

    @property
    def is_widget(self) -> bool:
        socket_only = self.config.get("forceInput") or (self.config.get("defaultInput") and not self.required)
        return self.widget_type in _BLANK_WIDGETS and not socket_only and self.group is None

    @property
    def is_upload(self) -> bool:
        """Whether it names a picture, video, sound or mesh in ComfyUI's input folder."""
        return self.options is not None and any(self.config.get(flag) for flag in _UPLOAD_FLAGS)

    @property
    def has_control(self) -> bool:
        """Whether the editor puts a "control after generate" widget behind it."""
        declared = self.config.get("control_after_generate")
        if declared is None:
            return self.widget_type == "INT" and self.name in ("seed", "noise_seed")
        return bool(declared)

    @property
    def default(self) -> Any:
        """The value in a node that has just been added."""
        if self.config.get("default") is not None:
            return self.config["default"]
        return self.options[0] if self.options else _BLANK_WIDGETS.get(self.widget_type)

    @property
    def minimum(self) -> float | None:
        return _number(self.config.get("min"))

    @property
    def maximum(self) -> float | None:
        return _number(self.config.get("max"))


@dataclass(frozen=True, slots=True)
class OutputSpec:
    name: str
    type: str
    match: str | None = None
    options: tuple[Any, ...] | None = None


@dataclass(frozen=True, slots=True)
class NodeSpec:
    name: str
    display_name: str
    category: str
    module: str
    #: The inputs that it has whatever its values, in the editor's order.
    inputs: Mapping[str, InputSpec]
    outputs: tuple[OutputSpec, ...]
    is_output: bool
    costs_money: bool
    is_dynamic: bool

    @property
    def is_core(self) -> bool:
        return not self.module.startswith("custom_nodes")

    def inputs_for(self, values: Mapping[str, Any]) -> Mapping[str, InputSpec]:
        """Its inputs, with those that the chosen options of its dynamic combos reveal."""
        if not self.is_dynamic:
            return self.inputs
        return {spec.name: spec for spec in _revealed(tuple(self.inputs.values()), values)}

    def unlisted_input(self, name: str, values: Mapping[str, Any]) -> InputSpec | None:
        """An input that a pack's browser code adds: a further numbered socket, or a video format's setting."""
        if kind := grown_socket_type(self.name, {n: spec.type for n, spec in self.inputs.items()}, name):
            return InputSpec(name, kind, False, {"forceInput": True})
        formats = self.inputs["format"].config.get("formats", {}) if "format" in self.inputs else {}
        for setting, *declared in formats.get(str(values.get("format")), ()):
            if setting == name:
                return next(_parse_input(name, declared, required=False))
        return None


def branch_of(spec: InputSpec, value: Any) -> tuple[InputSpec, ...]:
    return spec.branches.get(value, ()) if isinstance(value, str) else ()


def _revealed(specs: tuple[InputSpec, ...], values: Mapping[str, Any]) -> Iterator[InputSpec]:
    for spec in specs:
        yield spec
        yield from _revealed(branch_of(spec, values.get(spec.name)), values)


def parse_node(name: str, entry: Mapping[str, Any]) -> NodeSpec:
    inputs = [
        replace(spec, config={**spec.config, **more})
        if (more := INPUT_SETTINGS.get((name, spec.name)))
        else spec
        for spec in _parse_inputs(entry.get("input") or {}, order=entry.get("input_order") or {})
    ]
    return NodeSpec(
        name=name,
        display_name=str(entry.get("display_name") or name),
        category=str(entry.get("category") or ""),
        module=str(entry.get("python_module") or ""),
        inputs={spec.name: spec for spec in inputs},
        outputs=tuple(_parse_outputs(entry)),
        is_output=bool(entry.get("output_node")),
        costs_money=bool(entry.get("api_node")),
        is_dynamic=any(spec.branches for spec in inputs),
    )


def _parse_outputs(entry: Mapping[str, Any]) -> Iterator[OutputSpec]:
    names = dict(enumerate(entry.get("output_name") or ()))
    matches = dict(enumerate(entry.get("output_matchtypes") or ()))
    for slot, declared in enumerate(entry.get("output") or ()):
        options = tuple(declared) if isinstance(declared, list) else None
        kind = COMBO if options is not None else ANY if declared == _MATCH_TYPE else str(declared)
        name = names.get(slot)
        yield OutputSpec(name if isinstance(name, str) else kind, kind, matches.get(slot), options)


def _parse_inputs(
    sections: Mapping[str, Any], *, order: Mapping[str, Any], prefix: str = ""
) -> Iterator[InputSpec]:
    for section in ("required", "optional"):
        declared = sections.get(section) or {}
        for name in dict.fromkeys([*(order.get(section) or ()), *declared]):
            if declared.get(name):
                yield from _parse_input(prefix + name, declared[name], required=section == "required")


def _parse_input(name: str, declared: Any, *, required: bool) -> Iterator[InputSpec]:
    kind, *rest = [declared] if isinstance(declared, str) else declared
    config = rest[0] if rest and isinstance(rest[0], dict) else {}
    if isinstance(kind, list):
        yield InputSpec(name, COMBO, required, config, tuple(kind), plain_list=True)
    elif kind == COMBO:
        yield InputSpec(name, COMBO, required, config, tuple(config.get("options") or ()))
    elif kind == _DYNAMIC_COMBO:
        branches = {
            option["key"]: tuple(_parse_inputs(option.get("inputs") or {}, order={}, prefix=f"{name}."))
            for option in config.get("options") or ()
        }
        yield InputSpec(name, COMBO, required, config, tuple(branches), branches)
    elif kind == _AUTOGROW:
        yield from _parse_growing(name, config.get("template") or {})
    else:
        type_name, match = _socket_type(kind, config)
        yield InputSpec(name, type_name, required, config, match=match)


def _socket_type(kind: Any, config: Mapping[str, Any]) -> tuple[str, str | None]:
    if kind != _MATCH_TYPE:
        return str(kind), None
    template = config.get("template") or {}
    return str(template.get("allowed_types") or ANY), str(template.get("template_id"))


def _parse_growing(group: str, template: Mapping[str, Any]) -> Iterator[InputSpec]:
    names = template.get("names") or [f"{template.get('prefix')}{n}" for n in range(template.get("max", 0))]
    member = next(_parse_inputs(template.get("input") or {}, order={}), None)
    if member is None:
        return
    for index, name in enumerate(names):
        required = member.required and index < template.get("min", 0)
        yield InputSpec(
            f"{group}.{name}", member.type, required, member.config, match=member.match, group=group
        )


def _number(value: Any) -> float | None:
    return value if isinstance(value, int | float) else None
