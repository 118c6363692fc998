"""A model's first view of a workflow: what it means and where each value is set, however large the graph."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from nodewright.graph.annotations import Region, annotations_of
from nodewright.graph.install_facts import InstallFacts
from nodewright.graph.view import Graph, Socket
from nodewright.graph.workflow import Workflow
from nodewright.semantics.loras import loras_of
from nodewright.semantics.meaning import Meaning
from nodewright.semantics.settings import Setting
from nodewright.semantics.stages import Stage, medium_of, stages_of
from tools.canvas.selection import selection
from tools.present.node_outline import node_line, quoted, value_words
from tools.runtime.tokens import tokens_in
from tools.runtime.workbench import Workbench

OVERVIEW_TOKENS = 900
_OF_A_PASS = (
    *("model", "width", "height", "frames", "batch", "steps", "cfg", "guidance"),
    *("sampler", "scheduler", "denoise", "seed"),
)
_MOST_IDS, _TITLE_LENGTH, _NOTE_LENGTH, _LEAST_SHARE = 4, 40, 240, 30


async def overview(bench: Workbench, budget: int = OVERVIEW_TOKENS) -> str:
    """Outline the workflow in about `budget` tokens."""
    key = ("overview", budget)
    if key not in bench.memo:
        bench.memo[key] = await asyncio.to_thread(overview_of, bench.workflow, await bench.install(), budget)
    return str(bench.memo[key])


def selection_outline(bench: Workbench, budget: int) -> str:
    """The selected nodes: with their values if those fit, else as many names as do."""
    if not (nodes := selection(bench)):
        return ""
    graph = bench.workflow.graph
    is_plain = all(node.id in graph.nodes or node.type in bench.catalog for node in nodes)
    if is_plain and tokens_in(whole := "\n".join(node_line(graph, node) for node in nodes)) <= budget:
        return whole
    names = [
        f"#{n.id} {quoted(n.title or n.type, _TITLE_LENGTH)}" + f" ({n.mode})" * (n.mode != "active")
        for n in nodes
    ]
    return "".join(_fitted({"Nodes": names}, budget))


def overview_of(workflow: Workflow, install: InstallFacts | None, budget: int) -> str:
    graph, meaning, remarks = workflow.graph, Meaning(workflow.graph, install), annotations_of(workflow)
    family = f", {meaning.family.name}" if meaning.family else ""
    head = f"{len(graph.nodes)} nodes{family}. @id is the node where a value is set."
    absent = Counter(node.type for node in graph if not graph.spec(node))
    sections = {
        "Prompts": list(dict.fromkeys(_prompts(meaning, length=budget // 2))),
        "Stages": _stages(meaning, budget // 2),
        "LoRAs": [
            f"{quoted(lora.name)} x{lora.strength} @{lora.socket.node}"
            + ("" if lora.state == "on" else f" OFF ({lora.state})")
            for lora in loras_of(meaning)
        ],
        "Not installed": [quoted(name, _TITLE_LENGTH) for name in absent],
        "Groups": [_region(graph, region) for region in remarks.regions],
        "Author's notes": [quoted(" ".join(note.split()), _NOTE_LENGTH) for note in remarks.notes],
        "Switched off": [
            f"#{n.id} {quoted(graph.title(n.id), _TITLE_LENGTH)}" for n in graph.inactive.values()
        ],
    }
    return "\n".join([head, *_fitted({t: s for t, s in sections.items() if s}, budget - tokens_in(head))])


def _fitted(sections: dict[str, list[str]], budget: int) -> Iterator[str]:
    """Fit sections into the budget. Earlier ones have priority, but each later one keeps a little room."""
    for place, (title, entries) in enumerate(sections.items(), 1):
        reserved = min((len(sections) - place) * _LEAST_SHARE, budget // 3)
        separator = "\n " if title in ("Prompts", "Stages") else "; "
        room, kept = budget - reserved - tokens_in(f"{title}: ; and 999 more\n"), []
        for entry in entries:
            if (room := room - tokens_in(separator + entry)) < 0:
                break
            kept.append(entry)
        rest = [f"{len(entries) - len(kept)} more"] if entries[len(kept) :] else []
        line = f"{title}:{separator.lstrip(';')}{separator.join(kept + rest)}"
        if (budget := budget - tokens_in(f"{line}\n")) >= 0:
            yield line


def _prompts(meaning: Meaning, length: int) -> Iterator[str]:
    for role, room in (("prompt", length), ("negative", length // 3)):
        settings = {setting.place or setting.socket: setting for setting in meaning.settings(role)}
        for setting in settings.values():
            yield _setting(role, setting, max(room // len(settings), _TITLE_LENGTH))


def _setting(role: str, setting: Setting, length: int = 80, within: str = "") -> str:
    """A value and the input that sets it. The node is omitted when it is `within`, the line's own node."""
    value = "(computed)" if setting.value is None else value_words(role, setting.value, length)
    place = setting.place or setting.socket
    return f"{role}={value}" + ("" if place.node == within else f"@{place.node}")


def _stages(meaning: Meaning, budget: int) -> list[str]:
    """One line for each stage. When there are too many, sampling passes are kept first."""
    told: set[tuple[Socket, str]] = set()
    lines = []
    for stage in stages_of(meaning):
        nodes = _few(f"#{node.id} {quoted(node.type, _TITLE_LENGTH).strip(chr(34))}" for node in stage.nodes)
        line = " ".join([f"{stage.kind} {nodes}", *_facts(meaning, stage, told)])
        lines.append((line, line if stage.sampling else f"{stage.kind} #{stage.nodes[0].id}"))
    is_long = sum(tokens_in(line) for line, _ in lines) > budget
    return [brief if is_long else line for line, brief in lines]


def _facts(meaning: Meaning, stage: Stage, told: set[tuple[Socket, str]]) -> Iterator[str]:
    """A pass's values, without those that an earlier pass already showed."""
    node = stage.nodes[0]
    if stage.sampling is None:
        yield from [medium_of(meaning, node).lower()] if stage.kind in ("load", "save") else []
        values = node.values() if meaning.graph.spec(node) and stage.kind not in ("save", "show") else ()
        yield from (f"{name}={value_words(name, value, _TITLE_LENGTH)}" for name, value in islice(values, 3))
        loaders = (meaning.flows.files.get(parent, ()) for parent in meaning.graph.parents[node.id])
        files = (
            use for uses in loaders for use in uses if use.file.folder in ("upscale_models", "controlnet")
        )
        yield from (f"{quoted(use.name)}@{use.node.id}" for use in files)
        return
    for role in _OF_A_PASS:
        setting = meaning.setting(role, stage.sampling)
        if setting and (key := (setting.place or setting.socket, role)) not in told:
            told.add(key)
            if not (role in ("batch", "denoise") and setting.value == 1):
                yield _setting(role, setting, within=node.id)


def _region(graph: Graph, region: Region) -> str:
    is_off = not any(node_id in graph.nodes for node_id in region.nodes)
    subgraph = f" subgraph #{region.id}" if region.id else ""
    return f"{quoted(region.title, _TITLE_LENGTH)}{subgraph} ({len(region.nodes)}{', off' * is_off})"


def _few(items: Iterable[str]) -> str:
    listed = list(items)
    return ", ".join(listed[:_MOST_IDS]) + (f" +{len(listed) - _MOST_IDS}" if listed[_MOST_IDS:] else "")
