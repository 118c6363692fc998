"""What can take the place of a node that is not installed. All of it is offered, and none assumed."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from nodewright.graph.edits import Edit, ReplaceNode, SetMode, SetValue
from nodewright.graph.specs import NodeSpec
from nodewright.graph.view import Node
from nodewright.rules.base import Case, Fix
from nodewright.rules.spelling import other_precisions
from nodewright.text import Text

_SUCCESSOR = Text(
    "Replace it with {type}, which ComfyUI names as its successor", "换成 ComfyUI 指定的替代节点 {type}"
)
_EQUIVALENT = Text("Replace it with the core node {type}", "换成核心节点 {type}")
_WITH_FILE = Text("Replace it with {type}, loading {file}", "换成 {type}，并加载 {file}")
_BYPASS = Text("Bypass it: it only saves time or memory", "绕过它：它只用于提速或节省显存")
_MUTE = Text("Switch it off: no output needs it", "停用它：没有任何输出需要它")


class _Equivalent(NamedTuple):
    type: str
    #: What the pack's widgets are in the core node, in the pack's order; None for one that has no counterpart.
    widgets: tuple[str | None, ...] = ()
    renamed: Mapping[str, str] = {}


def _all(equivalent: _Equivalent, *types: str) -> dict[str, _Equivalent]:
    return dict.fromkeys(types, equivalent)


_VALUE = dict.fromkeys(("text", "string", "prompt", "int", "Number", "Value", "float", "seed"), "value")
_SAMPLER = ("seed", None, "steps", "cfg", "sampler_name", "scheduler", "denoise")
_EQUIVALENTS = {
    **_all(_Equivalent("UNETLoader", ("unet_name",)), "UnetLoaderGGUF", "UnetLoaderGGUFAdvanced"),
    "CLIPLoaderGGUF": _Equivalent("CLIPLoader", ("clip_name", "type")),
    "DualCLIPLoaderGGUF": _Equivalent("DualCLIPLoader", ("clip_name1", "clip_name2", "type")),
    "TripleCLIPLoaderGGUF": _Equivalent("TripleCLIPLoader", ("clip_name1", "clip_name2", "clip_name3")),
    "DiffusionModelLoaderKJ": _Equivalent("UNETLoader", ("unet_name",), {"model_name": "unet_name"}),
    **_all(
        _Equivalent("CheckpointLoaderSimple", ("ckpt_name",)),
        "CheckpointLoaderKJ",
        "CheckpointLoader|pysssss",
    ),
    "VAELoaderKJ": _Equivalent("VAELoader", ("vae_name",)),
    "LoraLoader|pysssss": _Equivalent("LoraLoader", ("lora_name", "strength_model", "strength_clip")),
    "ControlNetLoaderAdvanced": _Equivalent("ControlNetLoader", ("control_net_name",)),
    **_all(_Equivalent("CLIPTextEncode", ("text",)), "BNK_CLIPTextEncodeAdvanced", "smZ CLIPTextEncode"),
    "KSampler //Inspire": _Equivalent("KSampler", _SAMPLER),
    **_all(
        _Equivalent("PrimitiveStringMultiline", ("value",), _VALUE),
        *(
            "Text Multiline",
            "CR Text",
            "CR Prompt Text",
            "String Literal",
            "StringConstantMultiline",
            "JWStringMultiline",
        ),
    ),
    **_all(_Equivalent("PrimitiveString", ("value",), _VALUE), "StringConstant", "easy string", "JWString"),
    **_all(
        _Equivalent("PrimitiveInt", ("value",), _VALUE),
        *("INTConstant", "easy int", "ImpactInt", "Int Literal", "JWInteger", "Seed (rgthree)", "easy seed"),
    ),
    **_all(
        _Equivalent("PrimitiveFloat", ("value",), _VALUE),
        "FloatConstant",
        "easy float",
        "ImpactFloat",
        "JWFloat",
    ),
    **_all(_Equivalent("PrimitiveBoolean", ("value",)), "BOOLConstant", "easy boolean", "ImpactBoolean"),
    **_all(_Equivalent("GetImageSize"), "GetImageSize+"),
    "ImageResize+": _Equivalent("ImageScale", ("width", "height")),
    **_all(
        _Equivalent("PreviewAny", (), dict.fromkeys(("text", "anything", "input"), "source")),
        *("ShowText|pysssss", "easy showAnything", "Display Any (rgthree)", "Display Int (rgthree)"),
    ),
    "Image Comparer (rgthree)": _Equivalent("ImageCompare"),
    "Image Save": _Equivalent("SaveImage", (None, "filename_prefix")),
}
_ONLY_SAVES_RESOURCES = re.compile(
    r"teacache|magcache|easycache|fbcache|firstblockcache|sageattention|sage_attention|torchcompile|compilemodel"
    r"|torchsettings|blockswap|cleangpu|clearcache|purgevram|unloadmodel|unloadallmodels|freememory|vramcleanup",
    re.IGNORECASE,
)


def stand_in_fixes(case: Case, node: Node) -> Iterator[Fix]:
    for entry in case.install.replacements.get(node.type, ()):
        if entry.get("new_node_id") in case.catalog:
            yield Fix(_SUCCESSOR.format(type=entry["new_node_id"]), _succession(node, entry), "ask")
    if (equivalent := _EQUIVALENTS.get(node.type)) and equivalent.type in case.catalog:
        yield from _equivalent_fixes(node, equivalent, case.catalog[equivalent.type])
    if _ONLY_SAVES_RESOURCES.search(node.type.replace(" ", "")):
        yield Fix(_BYPASS, [SetMode(node.id, "bypass")], "ask")
    elif case.graph.output_nodes and not case.graph.children[node.id]:
        yield Fix(_MUTE, [SetMode(node.id, "mute")], "ask")


def _renames(node: Node, widgets: tuple[str | None, ...] | list[str]) -> dict[str, str]:
    """Values that could not be named are called by their position."""
    return {f"widget_{i}": name for i, name in enumerate(widgets) if name and f"widget_{i}" in node.inputs}


def _succession(node: Node, entry: Mapping[str, Any]) -> list[Edit]:
    mapping = entry.get("input_mapping") or ()
    renamed = {item["old_id"]: item["new_id"] for item in mapping if "old_id" in item}
    unnamed = _renames(node, entry.get("old_widget_ids") or ())
    renamed |= {position: renamed.get(name, name) for position, name in unnamed.items()}
    values = {item["new_id"]: item["set_value"] for item in mapping if "set_value" in item}
    outputs = {item["old_idx"]: item["new_idx"] for item in entry.get("output_mapping") or ()}
    return [ReplaceNode(node.id, entry["new_node_id"], values, renamed, outputs)]


def _equivalent_fixes(node: Node, equivalent: _Equivalent, spec: NodeSpec) -> Iterator[Fix]:
    renamed = {**equivalent.renamed, **_renames(node, equivalent.widgets)}
    edits: list[Edit] = [ReplaceNode(node.id, spec.name, inputs=renamed)]
    packed = {renamed.get(name, name): v for name, v in node.values() if str(v).lower().endswith(".gguf")}
    # The core loaders cannot read GGUF, so the same model must be installed in a form that they can.
    files = {
        n: other_precisions(v, spec.inputs[n].options or ()) for n, v in packed.items() if n in spec.inputs
    }
    if not files:
        yield Fix(_EQUIVALENT.format(type=spec.display_name), edits, "ask")
    elif all(files.values()):
        edits += [SetValue(node.id, name, found[0]) for name, found in files.items()]
        names = Text.join(found[0] for found in files.values())
        yield Fix(
            _WITH_FILE.format(type=spec.display_name, file=names),
            edits,
            "ask",
            (str(*[*packed.values()][:1]), names.en),
        )
