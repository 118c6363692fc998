"""Which inputs a name means: `57:3.cfg`, `KSampler.cfg`, or a role such as `seed` or `prompt`."""

import re
from collections.abc import Iterator

from nodewright.errors import InputError
from nodewright.genlab.plan import Kind, Target, held_value
from nodewright.graph.files import folder_of
from nodewright.graph.packs import is_lora_row
from nodewright.graph.specs import InputSpec
from nodewright.graph.view import Graph, Link, Node, Socket
from nodewright.text import Text

_NO_INPUT = Text(
    '{node} has no input "{input}" to vary. It has: {inputs}.',
    "{node} 没有可调的输入“{input}”。它有：{inputs}。",
)
_UNKNOWN = Text(
    'Nothing that this workflow runs is called "{name}". Name an input as NODE.INPUT, such as 3.cfg.',
    "此工作流运行的部分中没有“{name}”。请按“节点.输入”的形式指定，例如 3.cfg。",
)
_SEVERAL = Text(
    '"{name}" could mean several inputs: {targets}. Name the one to vary.',
    "“{name}”可能指多个输入：{targets}。请指明要调整哪一个。",
)
_SWITCHED_OFF = Text(
    "{node} is muted or bypassed, so varying it would change nothing.",
    "{node} 已被禁用或绕过，调整它不会有任何效果。",
)

# The input names that play a role. The first that the workflow has decides.
ROLES: dict[str, tuple[tuple[str, ...], ...]] = {
    "seed": (("seed", "noise_seed"),),
    "sampler": (("sampler_name",), ("sampler",)),
    "model": (("ckpt_name",), ("unet_name",), ("model",)),
    "lora": (("lora_name", "lora"),),
    "lora_strength": (("strength_model",), ("strength",)),
    "controlnet": (("control_net_name",),),
    "controlnet_strength": (("strength",),),
    "vae": (("vae_name",),),
    "clip_skip": (("stop_at_clip_layer",),),
    "guidance": (("guidance",), ("cfg",)),
    "frames": (("length", "num_frames"),),
}
_NODE_OF_ROLE = {"lora_strength": "lora", "controlnet_strength": "control"}
# Passes that agree on one of these are meant to: they move as one.
_SHARED_ROLES = (
    "seed",
    "sampler",
    "cfg",
    "steps",
    "scheduler",
    "guidance",
    "shift",
    "width",
    "height",
    "prompt",
    "negative",
)
_ROW_FIELDS = ("lora", "strength", "on")


def variable_targets(graph: Graph) -> list[Target]:
    """Every input with a value of its own in the part that runs, sources first."""
    running = graph.needed or graph.nodes.keys()
    return [
        target for node in graph.order if node in running for target in _own_targets(graph, graph.nodes[node])
    ]


def _own_targets(graph: Graph, node: Node) -> Iterator[Target]:
    for name in node.inputs:
        value = graph.value(node, name)
        if is_lora_row(value):
            yield from (Target(node.id, name, field) for field in _ROW_FIELDS)
        elif isinstance(value, bool | int | float | str):
            yield Target(node.id, name)


def spec_of(graph: Graph, target: Target) -> InputSpec | None:
    if target.field == "lora":
        return InputSpec("lora", "COMBO", True, {}, graph.catalog.files.get("loras", ()))
    return None if target.field else graph.input_specs(graph.nodes[target.node]).get(target.input)


def folder_for(graph: Graph, target: Target) -> str | None:
    spec = spec_of(graph, target)
    return folder_of(graph.nodes[target.node].type, spec) if spec else None


def kind_of(graph: Graph, target: Target) -> Kind:
    spec, value = spec_of(graph, target), held_value(graph, target)
    if spec and spec.options is not None:
        return "file" if spec.is_upload else "lora" if folder_for(graph, target) == "loras" else "option"
    kind = spec.widget_type if spec else {bool: "BOOLEAN", int: "INT", float: "FLOAT"}.get(type(value))
    if kind == "INT" and target.input.lower().endswith("seed"):
        return "seed"
    return "number" if kind in ("INT", "FLOAT") else "option" if kind == "BOOLEAN" else "text"


def find_targets(graph: Graph, name: str) -> list[Target]:
    """One input, or several that move as one."""
    name = name.strip().removeprefix("#")
    # Both an id and an input's name may hold a dot.
    for dot in re.finditer(r"\.", name):
        if found := _at_node(graph, name[: dot.start()], name[dot.end() :]):
            return found
    return _one_meaning(graph, name, _by_role(graph, _role(name), variable_targets(graph)))


def _role(name: str) -> str:
    return re.sub(r"[\s_]+", "_", name.strip().lower())


def _at_node(graph: Graph, where: str, name: str) -> list[Target]:
    if where in graph.inactive:
        raise InputError(_SWITCHED_OFF.format(node=graph.label(where)))
    if node := graph.nodes.get(where):
        own = list(_own_targets(graph, node))
        spec = graph.input_specs(node).get(name)
        if spec and spec.is_widget:
            return [Target(where, name)]
        if found := [t for t in own if str(t) == f"{where}.{name}"] or _by_role(graph, _role(name), own):
            return _one_meaning(graph, name, found)
        inputs = ", ".join(str(target).removeprefix(f"{where}.") for target in own) or "-"
        raise InputError(_NO_INPUT.format(node=graph.label(where), input=name, inputs=inputs))
    everything = variable_targets(graph)
    if promoted := [t for t in everything if graph.nodes[t.node].origins.get(t.input) == (where, name)]:
        return promoted
    inside = [
        target
        for target in everything
        if target.node.startswith(f"{where}:")
        or where.casefold() in (graph.title(target.node).casefold(), graph.nodes[target.node].type.casefold())
    ]
    found = _by_role(graph, _role(name), inside)
    return _one_meaning(graph, name, found) if found else []


def _by_role(graph: Graph, role: str, among: list[Target]) -> list[Target]:
    if role in ("prompt", "negative"):
        return [target for target in prompt_targets(graph, negative=role == "negative") if target in among]
    if role == "image":
        return [target for target in among if kind_of(graph, target) == "file"]
    among = [t for t in among if _NODE_OF_ROLE.get(role, "") in graph.nodes[t.node].type.lower()]
    for names in ROLES.get(role, ((role,),)):
        if found := [target for target in among if _role(target.field or target.input) in names]:
            return found
    return []


def _one_meaning(graph: Graph, name: str, found: list[Target]) -> list[Target]:
    role = _role(name)
    if role == "denoise":  # At 1 it is a first pass, which nobody means.
        found = [target for target in found if held_value(graph, target) != 1] or found
    if role == "seed":  # A pass that adds no noise ignores its seed.
        found = [t for t in found if graph.nodes[t.node].inputs.get("add_noise") != "disable"] or found
    if not found:
        raise InputError(_UNKNOWN.format(name=name))
    agree = role == "seed" or len({held_value(graph, target) for target in found}) == 1
    if len({kept_at(graph, target) for target in found}) > 1 and not (agree and role in _SHARED_ROLES):
        options = (f"{target} ({graph.title(target.node)})" for target in found)
        raise InputError(_SEVERAL.format(name=name, targets=Text.join(options)))
    return found


def kept_at(graph: Graph, target: Target) -> Target:
    """Inputs that share this change together."""
    holder = graph.holder(graph.nodes[target.node], target.input)
    return Target(*graph.nodes[holder.node].origins.get(holder.input, holder), target.field)


def prompt_targets(graph: Graph, *, negative: bool = False) -> list[Target]:
    texts = [
        target
        for target in variable_targets(graph)
        if kind_of(graph, target) == "text" and re.search(r"text|prompt|^t5xxl$|^clip_[lg]$", target.input)
        if "system" not in target.input
    ]
    return [target for target in texts if _is_negative(graph, target) == negative]


def _is_negative(graph: Graph, target: Target) -> bool:
    """By its name, else by where its node's outputs first arrive under a telling name."""
    if "negative" in target.input or "positive" in target.input:
        return "negative" in target.input
    arrivals: list[Socket] = [Socket(target.node, "")]
    for node, name in arrivals:
        if name in ("positive", "negative"):
            return name == "negative"
        links: list[Link] = graph.outputs_of(graph.nodes[node])
        fed = [socket for link in links for socket in graph.consumers.get(link, ()) if socket not in arrivals]
        arrivals += sorted(fed, key=lambda socket: socket.input == "negative")
    return False
