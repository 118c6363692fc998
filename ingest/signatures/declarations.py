"""Reads a module's node classes into /object_info entries. A class that is only partly readable is left out."""

from collections.abc import Mapping
from functools import lru_cache, partial
from typing import Any, NamedTuple

from ingest.signatures.expressions import ABSENT
from ingest.signatures.forms import Form, form_of
from ingest.signatures.modules import Modules
from ingest.signatures.values import (
    FILE_LIST,
    UNKNOWN,
    Class,
    Instance,
    Unknown,
    copied,
    entries_of,
    fingerprint,
    is_known,
    items_of,
)
from nodewright.graph.catalog import Catalog
from nodewright.graph.specs import ANY, COMBO, InputSpec
from nodewright.packs.roles import classes_with

#: A file that has neither word registers no node.
REGISTERING = ("NODE_CLASS_MAPPINGS", "comfy_entrypoint")
_OLD_FOLDERS = {"clip": "text_encoders", "unet": "diffusion_models"}
_V3_TYPES = {"ANYTYPE": ANY, "MULTICOMBO": COMBO, "MATCHTYPE": ANY, "FILE3DANY": "FILE_3D"}
_V3_SETTINGS = {"force_input": "forceInput"}


class UnreadableError(ValueError):
    pass


class DeclaredNode(NamedTuple):
    python_class: str
    #: None if the class could be read only in part.
    form: Form | None


def outside_values(host: Catalog) -> dict[str, Any]:
    """The values that packs import from ComfyUI, by dotted path."""
    values: dict[str, Any] = {"sys.maxsize": 2**63 - 1, "sys.float_info.max": 1.7976931348623157e308}
    for name, spec in host.items():
        if spec.module == "nodes":
            entry = host.entries[name]
            values[f"nodes.{name}.INPUT_TYPES"] = partial(copied, entry["input"])
            values[f"nodes.{name}.RETURN_TYPES"] = tuple(entry.get("output", ()))
            values[f"nodes.{name}.RETURN_NAMES"] = tuple(entry.get("output_name", ()))
            values[f"nodes.{name}.OUTPUT_NODE"] = spec.is_output
    for kind, name in (("SAMPLER", "sampler_name"), ("SCHEDULER", "scheduler")):
        options = list(host[classes_with("picks-sampler")[0]].inputs[name].options or ())
        values[f"comfy.samplers.KSampler.{kind}S"] = values[f"comfy.samplers.{kind}_NAMES"] = options
    values["nodes.MAX_RESOLUTION"] = host[classes_with("makes-empty-latent")[0]].inputs["width"].maximum
    return values


class Declarations:
    def __init__(self, modules: Modules, host: Catalog) -> None:
        self.modules = modules
        types = {slot.type for spec in host.values() for slot in spec.inputs.values()}
        types |= {slot.type for spec in host.values() for slot in spec.outputs}
        #: V3 spells a type as a class: `io.ClipVision` for CLIP_VISION.
        self.types = {kind.replace("_", ""): kind for kind in sorted(types)} | _V3_TYPES
        # Keyed on the Class object, which is rebuilt when its file or one of its imports changes.
        self._declared = lru_cache(maxsize=3000)(self._read_if_changed)
        self._last: dict[Any, tuple[list[tuple[str, str]], Any, Any]] = {}

    def of(self, path: str) -> dict[str, DeclaredNode]:
        """The node classes that the file registers."""
        module = self.modules.module(path)
        mapped = self.modules.afresh(lambda: module.own("NODE_CLASS_MAPPINGS"))
        listed = self._result(self._result(module, "comfy_entrypoint"), "get_node_list")
        classes = [*entries_of(mapped).items(), *((None, node) for node in items_of(listed))]
        return dict(filter(None, (self._declared(*pair) for pair in classes if isinstance(pair[1], Class))))

    def _read_if_changed(self, name: Any, node: Class) -> Any:
        """Reads a class again only if it, or a name that it uses, has changed."""

        def state(names: list[tuple[str, str]]) -> Any:
            return self.modules.afresh(lambda: (fingerprint(node), self.modules.state(names)))

        key = name, node.name, node.body.module
        names, before, found = self._last.get(key, ([], None, None))
        if before is UNKNOWN or before != state(names):
            self.modules.consulted = {}
            found = self._read_class(name, node)
            names = list(self.modules.consulted)
            self._last[key] = names, state(names), found
        return found

    def _read_class(self, name: Any, node: Class) -> tuple[str, DeclaredNode] | None:
        schema = self._result(node, "define_schema")
        name = name or _argument(schema, 0, "node_id")
        if not isinstance(name, str):
            return None
        form = self.modules.afresh(lambda: form_of(name, self._entry(node, schema)))
        return name, DeclaredNode(node.name, form if isinstance(form, Form) else None)

    def _result(self, of: Any, method: str) -> Any:
        found = self.modules.afresh(lambda: self.modules.call(self.modules.attribute(of, method), [], {}))
        return found if method != "define_schema" or isinstance(found, Unknown) else ABSENT

    def _entry(self, node: Class, schema: Unknown) -> dict[str, Any]:
        if schema.path.endswith(".Schema"):
            return self._v3_entry(schema.keywords)
        declared = _known(self._result(node, "INPUT_TYPES"))
        sections = {
            section: {name: self._input(spec) for name, spec in _known(declared.get(section, {})).items()}
            for section in ("required", "optional")
        }
        types = [self._type(kind) for kind in _listed(self.modules.attribute(node, "RETURN_TYPES"))]
        names = self.modules.attribute(node, "RETURN_NAMES")
        return {
            "input": sections,
            "output": types,
            "output_name": [] if names is ABSENT else [self._type(name) for name in _listed(names)],
            "output_node": self.modules.attribute(node, "OUTPUT_NODE") is True,
        }

    def _input(self, declared: Any) -> list[Any]:
        kind, *rest = _listed([declared] if isinstance(declared, str) else declared)
        config = _settings(rest[0]) if rest and isinstance(rest[0], dict) else {}
        kind = self._type(kind, maybe_list=True)
        if kind == COMBO:
            kind = items_of(rest[0].get("options", [Unknown()]) if rest else [Unknown()])
        return [kind, config] if isinstance(kind, str) else _combo(kind, config)

    def _type(self, kind: Any, *, maybe_list: bool = False) -> Any:
        kind = _plain(kind)
        if isinstance(kind, str | list):
            return kind
        if isinstance(kind, tuple):
            return list(kind)
        if isinstance(kind, Unknown):
            owner, _, name = kind.path.removesuffix(".value").rpartition(".")
            if owner.endswith("IO") and name.isupper():
                return ANY if name == "ANY" else "FLOAT,INT" if name == "NUMBER" else name
            if kind.path.startswith("folder_paths."):
                return [kind]
            if maybe_list:
                return [Unknown("unsure")]
        raise UnreadableError

    def _v3_entry(self, schema: Mapping[str, Any]) -> dict[str, Any]:
        outputs = [(self._v3_type(output), output) for output in _listed(schema.get("outputs", []))]
        return {
            "input": self._v3_inputs(schema.get("inputs", [])),
            "output": [kind for kind, _ in outputs],
            "output_name": [_v3_output_name(output) for _, output in outputs],
            "output_node": schema.get("is_output_node") is True,
        }

    def _v3_inputs(self, inputs: Any) -> dict[str, Any]:
        sections: dict[str, dict[str, Any]] = {"required": {}, "optional": {}}
        for one in _listed(inputs):
            section = "optional" if _known(one.keywords.get("optional")) else "required"
            name = _argument(one, 0, "id")
            if isinstance(name, Unknown):
                # An input that takes further types is wrapped in one that lists them.
                kind, config = self._v3_input(name)
                union = ",".join(dict.fromkeys([kind, *self._v3_type(one).split(",")]))
                is_widget = InputSpec("", kind, True, config).is_widget
                section = "optional" if name.keywords.get("optional") else section
                sections[section][_known(_argument(name, 0, "id"))] = [kind if is_widget else union, config]
            else:
                sections[section][_known(name)] = self._v3_input(one)
        return sections

    def _v3_input(self, one: Unknown) -> list[Any]:
        settings = one.keywords | entries_of(one.keywords.get("extra_dict") or {})
        config = _settings({_V3_SETTINGS.get(key, key): value for key, value in settings.items()})
        if one.path.endswith("DynamicCombo.Input"):
            options = [
                {"key": _known(_argument(o, 0, "key")), "inputs": self._v3_inputs(_argument(o, 1, "inputs"))}
                for o in _listed(_argument(one, 1, "options"))
            ]
            return ["COMFY_DYNAMICCOMBO_V3", {"options": options}]
        if one.path.endswith("Autogrow.Input"):
            return ["COMFY_AUTOGROW_V3", {"template": self._v3_growing(_argument(one, 1, "template"))}]
        if isinstance(upload := one.keywords.get("upload"), Unknown):
            config[f"{upload.path.rpartition('.')[2].replace('model', 'file')}_upload"] = True
        kind = self._v3_type(one)
        return _combo(items_of(_argument(one, 1, "options")), config) if kind == COMBO else [kind, config]

    def _v3_growing(self, template: Unknown) -> dict[str, Any]:
        grown = {
            "input": self._v3_inputs([_argument(template, 0, "input")]),
            "min": template.keywords.get("min", 1),
        }
        if template.path.endswith("Names"):
            return grown | {"names": _known(_argument(template, 1, "names"))}
        return grown | {
            "prefix": _known(_argument(template, 1, "prefix")),
            "max": _known(template.keywords.get("max", 10)),
        }

    def _v3_type(self, slot: Unknown) -> str:
        name = slot.path.split(".")[-2]
        if name == "Custom":
            return str(self._type(_argument(slot.keywords["of"], 0, "io_type")))
        if name == "MultiType":
            kinds = _listed(_argument(slot, 1, "types") or [])
            return ",".join(self._v3_type(Unknown(f"{kind.path}.Input", (), {"of": kind})) for kind in kinds)
        return self.types[name.upper()]


def _v3_output_name(output: Unknown) -> Any:
    is_matched = output.path.endswith("MatchType.Output")
    return _known(_argument(output, 1 + is_matched, "display_name") or _argument(output, is_matched, "id"))


def _argument(call: Unknown, place: int, name: str) -> Any:
    return _plain(call.keywords.get(name, call.args[place] if place < len(call.args) else None))


def _combo(items: list[Any], config: dict[str, Any]) -> list[Any]:
    options = [_plain(item) for item in items]
    for unknown in (option for option in options if not is_known(option)):
        config["open"] = True
        path = getattr(unknown, "path", "")
        config["unsure"] = path == "unsure"
        if path == FILE_LIST and isinstance(folder := unknown.args[0], str):
            config.setdefault("folder", _OLD_FOLDERS.get(folder, folder))
    return [list(dict.fromkeys(o for o in options if isinstance(o, str | int | float))), config]


def _settings(config: Mapping[Any, Any]) -> dict[str, Any]:
    settings = {key: _plain(value) for key, value in config.items()}
    if isinstance(control := settings.get("control_after_generate"), Unknown):
        settings["control_after_generate"] = control.path.rpartition(".")[2]
    _known(settings.get("forceInput"))
    return {key: value for key, value in settings.items() if isinstance(value, str | int | float)}


def _plain(value: Any) -> Any:
    return value.names["value"] if isinstance(value, Instance) and value.of.is_enum else value


def _listed(value: Any) -> list[Any]:
    if not isinstance(value, list | tuple | str):
        raise UnreadableError
    return list(value)


def _known(value: Any) -> Any:
    if not is_known(value):
        raise UnreadableError
    return value
