"""Explains one node from its catalog entry, ComfyUI's manual and the mined workflows. It needs no index."""

import asyncio
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import islice

from indexes.knowledge import Knowledge
from ingest.node_docs import NodeDoc
from ingest.node_graph import only_passes_values
from ingest.plain_text import plain
from nodewright.graph.catalog import Catalog
from nodewright.graph.diff import MODES
from nodewright.graph.editor.virtual import BROWSER_ONLY
from nodewright.graph.edits import SetMode
from nodewright.graph.specs import COMBO, InputSpec, NodeSpec
from nodewright.graph.view import Graph, Link, Node, is_within
from nodewright.text import SPACE, Language, Text, msg, per_language, plural
from tools.canvas.placing import offer_to_place
from tools.present.cards import PAID, Badge, Card, CardSection, Row
from tools.present.graph_outline import overview
from tools.present.source_cards import MOST_PACKS, hit_card, ready_knowledge, show
from tools.present.summary import node_purpose, shown_value
from tools.present.tour import tour_card
from tools.runtime.errors import ToolError
from tools.runtime.events import NEWLINE
from tools.runtime.orders import Choice
from tools.runtime.tool import Reply, tool
from tools.runtime.workbench import Workbench
from tools.search.know_how import advise, tips_for
from tools.search.next_nodes import ask_which, continue_after
from tools.workflow.node_names import NO_NODE, Named, is_this, label_of, node_named, remember

_MOST_INPUTS, _MOST_NEIGHBOURS, _MOST_OPTIONS, _MOST_EXPLAINED = 24, 4, 5, 4
_MORE = msg("… and {count} more.")
_EDITORS_OWN = msg(
    "{node} works only in the editor, where it holds or passes on something. ComfyUI never runs it."
)
_SUBGRAPH = plural(
    "A subgraph with {count} node inside.",
    "A subgraph with {count} nodes inside, in the order that they run.",
)
_ABOUT_NODE = msg("About {node}:")
_ABOUT_WORKFLOW = msg("This is what the workflow does.")
_ABSENT = msg("This ComfyUI has no node {node}. It comes with:")
_UNKNOWN = msg("This ComfyUI has no node {node}, and I know no pack that has it.")
_INPUTS, _OUTPUTS, _TIPS = msg("Inputs"), msg("Outputs"), msg("Tips")
_BEFORE, _AFTER = msg("Usually before it"), msg("Usually after it")
_CORE = msg("Comes with ComfyUI")
_OPTIONAL = msg("optional")
_DEFAULT = msg("default {value}")
_YOURS = msg("Yours: {value}.")
_FACTS = msg("({facts})")
_NEXT = msg("What comes next?")
_EMPTY = Text.same("")


@tool(msg("Explain"))
async def explain(bench: Workbench, subject: str = "") -> Reply:
    """Show the user an explanation, and get its facts: of a node (by id or name), of a setting or a matter of
    know-how (by the question), or with no subject of the current workflow."""
    if subject.strip().lower() in ("", "workflow"):
        show(bench, _ABOUT_WORKFLOW, [await asyncio.to_thread(tour_card, bench, await bench.install())])
        return (
            f"The user has been shown its stages, what to change and what it needs.\n{await overview(bench)}"
        )
    named = await node_named(bench, subject, loosely=True)
    if named is None and is_this(subject):
        return ask_which(bench, explain, "subject", list(bench.workflow.graph))
    if named is None and subject.startswith("#"):
        raise ToolError(NO_NODE.format(name=subject[:120]))
    if named is None:
        return await advise(bench, question=subject, topics=[subject.strip().lower()])
    remember(bench, named)
    by_type: dict[str, list[Node]] = {named.type: []}
    for node in named.nodes:
        by_type.setdefault(node.type, []).append(node)
    replies = [await _about(bench, Named(*each)) for each in islice(by_type.items(), _MOST_EXPLAINED)]
    if left := len(by_type) - len(replies):
        replies.append(bench.say(_MORE.format(count=left)))
    return Text.join(replies, NEWLINE)


async def _about(bench: Workbench, named: Named) -> Text:
    if named.type in BROWSER_ONLY and named.nodes:
        return bench.say(_EDITORS_OWN.format(node=label_of(bench, named.nodes[0])))
    if named.type in bench.catalog:
        card = await asyncio.to_thread(_node_card, bench, named)
    elif not (subgraph := await asyncio.to_thread(_subgraph_card, bench, named)):
        return await _absent(bench, named.type)
    else:
        card = subgraph
    is_on_canvas = bench.canvas and len(named.nodes) == 1
    name = label_of(bench, named.nodes[0]) if is_on_canvas else card.title
    return show(bench, _ABOUT_NODE.format(node=name), [card])


def _subgraph_card(bench: Workbench, named: Named) -> Card | None:
    if not named.nodes:
        return None
    host = named.nodes[0]
    graph = bench.workflow.apply([SetMode(host.id, "active")] * (host.mode != "active")).graph
    inside = [graph.nodes[key] for key in graph.order if is_within(key, host.id) and key != host.id]
    rows = [Row(Text.same(graph.label(n.id)), node_purpose(bench, n.type)) for n in inside[:_MOST_INPUTS]]
    rows += [Row(_EMPTY, _MORE.format(count=len(inside) - len(rows)))] * (len(inside) > len(rows))
    summary = _SUBGRAPH.format(count=len(inside))
    return Card(Text.same(host.title or host.id), "", _state(host), summary, rows) if inside else None


def _state(node: Node | None) -> list[Badge]:
    return [Badge(MODES[node.mode], "warn")] if node and node.mode != "active" else []


async def _absent(bench: Workbench, node_type: str) -> Text:
    packs = await asyncio.to_thread((await ready_knowledge(bench)).packs_for, node_type)
    if not packs:
        return bench.say(_UNKNOWN.format(node=node_type))
    return show(bench, _ABSENT.format(node=node_type), [hit_card(bench, pack) for pack in packs[:MOST_PACKS]])


def _node_card(bench: Workbench, named: Named) -> Card:
    knowledge, spec = bench.services.knowledge, bench.catalog[named.type]
    pages = _Pages(knowledge, spec)
    graph = bench.workflow.graph if len(named.nodes) == 1 else None
    node = named.nodes[0] if graph else None
    about = plain(bench.catalog.entries[spec.name].get("description"))
    overview = pages.overview if pages.overview.en else Text.same(about)
    onward = [Choice(_NEXT, (continue_after.order(node=node.id),))] if node and spec.outputs else []
    tips = [Row(_EMPTY, tip) for tip in (*pages.tips, *tips_for(spec))]
    return Card(
        title=pages.title,
        name=spec.name,
        badges=[
            Badge(_CORE if spec.is_core else Text.same(spec.module.partition(".")[2])),
            *([Badge(PAID, "warn")] if spec.costs_money else []),
            *_state(node),
        ],
        summary=overview if overview.en else node_purpose(bench, spec.name),
        rows=list(_neighbours(knowledge, bench.catalog, spec.name)),
        sections=[
            CardSection(_INPUTS, list(_inputs(spec, pages, graph, node))),
            CardSection(_OUTPUTS, list(_outputs(bench.catalog, spec, pages))),
            CardSection(_TIPS, tips),
        ],
        choices=onward if named.nodes else offer_to_place(bench, spec.name),
    )


class _Pages:
    """A node's page in ComfyUI's manual, in each language that it is asked for."""

    def __init__(self, knowledge: Knowledge, spec: NodeSpec) -> None:
        blank = NodeDoc(spec.display_name, "", (), "en")
        self._page = cache(
            lambda language: (spec.is_core and knowledge.node_doc(spec.name, language)) or blank
        )
        self.title = per_language(
            lambda language: spec.display_name if language == "en" else self._page(language).title
        )
        self.overview = per_language(lambda language: plain(self._page(language).overview))

    @property
    def tips(self) -> list[Text]:
        english = self._page("en").remarks()

        def tip(place: int, language: Language) -> str:
            translated = self._page(language).remarks()
            return (translated if len(translated) == len(english) else english)[place]

        return [per_language(partial(tip, place)) for place in range(len(english))]

    def meaning(self, side: str, name: str, tooltip: object) -> Text:
        """An input's description. A translated page may translate the names too, so its row is found by position."""
        english, key = self._page("en").table(side), name.rpartition(".")[2].lower()
        place = next((n for n, (listed, _) in enumerate(english) if listed.lower() == key), None)
        if place is None and side == "outputs" and len(english) == 1:
            place = 0
        ours = plain(tooltip, 240) or (english[place][1] if place is not None else "")

        def translated(language: Language) -> str:
            rows = [] if language == "en" else self._page(language).table(side)
            by_place = rows[place][1] if place is not None and len(rows) == len(english) else ours
            return next((words for listed, words in rows if listed.lower() == key), by_place)

        return per_language(translated)


def _inputs(spec: NodeSpec, pages: _Pages, graph: Graph | None, node: Node | None) -> Iterator[Row]:
    inputs = spec.inputs_for(node.inputs if node else {})
    one_of_each = {each.group or each.name: each for each in reversed(list(inputs.values()))}
    for each in [each for each in inputs.values() if each in one_of_each.values()][:_MOST_INPUTS]:
        parts = [
            pages.meaning("inputs", each.name, each.config.get("tooltip")),
            _FACTS.format(facts=_facts(each)),
        ]
        if graph and node and (value := node.inputs.get(each.name)) is not None:
            yours = graph.label(value.node) if isinstance(value, Link) else shown_value(each.name, value)
            parts.append(_YOURS.format(value=yours))
        yield Row(Text.same(each.name), Text.join([part for part in parts if part.en], Text.same(" ")))


def _facts(spec: InputSpec) -> Text:
    facts: list[Text | str] = [spec.type]
    if spec.type == COMBO and spec.options:
        more = ["…"] if spec.options[_MOST_OPTIONS:] else []
        facts = [" / ".join([*(str(option)[:40] for option in spec.options[:_MOST_OPTIONS]), *more])]
    elif spec.is_widget and spec.config.get("default") not in (None, ""):
        facts.append(_DEFAULT.format(value=shown_value(spec.name, spec.default)))
    return Text.join(facts if spec.required else [*facts, _OPTIONAL], msg(", ", context="between clauses"))


def _outputs(catalog: Catalog, spec: NodeSpec, pages: _Pages) -> Iterator[Row]:
    tooltips = catalog.entries[spec.name].get("output_tooltips")
    by_slot = dict(enumerate(tooltips)) if isinstance(tooltips, Sequence) else {}
    for slot, output in enumerate(spec.outputs[:_MOST_INPUTS]):
        parts = [pages.meaning("outputs", output.name, by_slot.get(slot)), _FACTS.format(facts=output.type)]
        yield Row(Text.same(output.name), Text.join([part for part in parts if part.en], SPACE))


def _neighbours(knowledge: Knowledge, catalog: Catalog, node_type: str) -> Iterator[Row]:
    def commonest(counts: Counter[str]) -> list[str]:
        known = (catalog[name] for name, _ in counts.most_common() if name in catalog)
        return [spec.display_name for spec in known if not only_passes_values(spec.name)][:_MOST_NEIGHBOURS]

    mined = knowledge.continuations(catalog)
    for label, counts in ((_BEFORE, mined.feeders(node_type)), (_AFTER, mined.followers(node_type))):
        if names := commonest(counts):
            yield Row(label, Text.join(names))
