"""Recommends nodes, packs, models, LoRAs and workflows, as cards."""

import asyncio
from typing import Literal

from indexes.hits import Hit
from indexes.knowledge import Knowledge
from nodewright.families import Family, family_of_name
from nodewright.graph.files import base_name, is_model_name
from nodewright.recipes.loras import AddLora
from nodewright.semantics.pipeline import family_of_workflow
from nodewright.text import SPACE, Text, msg
from tools.canvas.placing import PLACE, offer_to_place, place_model
from tools.install.plan_card import list_missing
from tools.present.source_cards import MOST_PACKS, Lack, hit_card, lack_card, ready_knowledge, show
from tools.runtime.events import NEWLINE, Answered
from tools.runtime.orders import Choice
from tools.runtime.services import Services
from tools.runtime.tool import Reply, tool
from tools.runtime.workbench import Workbench
from tools.search.explanations import explain
from tools.search.templates import offer_workflows
from tools.workflow.rewrites import order_for

Thing = Literal["nodes", "packs", "models", "loras"]

_SHOWN, _LISTED, _MOST_FILES = 4, 10, 40
#: The folders that can be listed whole, each with those that hold the same kind of file.
_FOLDERS = {"checkpoints": ["diffusion_models"], "upscale_models": [], "controlnet": [], "vae": []}
_IN_FOLDER = msg("In models/{folder} ({count}): {names}")
_EMPTY_FOLDER = msg("I found no files in models/{folder}.")
_THINGS: dict[Thing, Text] = {
    "nodes": msg("nodes"),
    "packs": msg("node packs"),
    "models": msg("models"),
    "loras": msg("LoRAs"),
}
_FOUND = msg("These {things} fit best.")
_YOURS = msg("You have these {things}.")
_FIRST_OF_MANY = msg("There are more: say what you need one for.")
_NOTHING = msg('I found no {things} for "{words}".')
_NONE_AT_ALL = msg("I found no {things}.")
_OF_FAMILY = msg("Only those for {family} count: others would not work.")
_ONLY_INSTALLED = msg("Only installed ones count.")
_NO_LISTS = msg("ComfyUI-Manager's lists have not been fetched, so much that is not installed is unknown.")
_IS_CORE = msg("{node} comes with ComfyUI itself: it needs no pack.")
_PROVIDED = msg("{node} comes with:")
_FILE = msg("This is where to get it, and where it goes.")
_HAVE_FILE = msg("{name} is installed already, in models/{folder}.")
_NO_FILE = msg("I know no download of {name}.")
_OTHER_FILES = msg("These are other files with like names.")
_ON_DEMAND = msg('Keyword search is ready when you ask. "nodewright ingest" adds search by meaning.')
_ADD = msg("Add to the workflow")
_EXPLAIN = msg("Explain")


@tool(msg("Search"))
async def search(
    bench: Workbench,
    kind: Literal["nodes", "packs", "models", "loras", "workflows"],
    query: str = "",
    installed_only: bool = False,
    only_list: bool = False,
) -> Reply:
    """Find things for a purpose, and show them to the user. `workflows` also serves "make me a workflow", and
    opens the best unless `only_list`. A node's type finds its pack, and a file's name its download. The query
    "missing" finds both for all that the current workflow lacks."""
    query = query.strip()
    if kind == "workflows":
        return await offer_workflows(bench, query or "text to image", only_list=only_list)
    if query.lower() == "missing":
        return await list_missing(bench)
    if installed_only and query in _FOLDERS:
        return await _installed_in(bench, query)
    knowledge = await ready_knowledge(bench)
    if kind == "packs" and (reply := await _pack_of(bench, knowledge, query)):
        return reply
    if is_model_name(query) and not installed_only:
        return await _download_of(bench, knowledge, base_name(query))
    return await _recommend(bench, knowledge, kind, query, installed_only)


async def _installed_in(bench: Workbench, folder: str) -> Text:
    await bench.ensure_fresh_catalog()
    lines = []
    for each in (folder, *_FOLDERS[folder]):
        if names := bench.catalog.files.get(each):
            shown = [*names[:_MOST_FILES], *["…"] * (len(names) > _MOST_FILES)]
            lines.append(_IN_FOLDER.format(folder=each, count=len(names), names=Text.join(shown)))
    words = [*(lines or [_EMPTY_FOLDER.format(folder=folder)]), *filter(None, [bench.caveat])]
    bench.parts.append(Answered(said := Text.join(words, NEWLINE)))
    return said


async def _recommend(bench: Workbench, knowledge: Knowledge, kind: Thing, query: str, own: bool) -> Text:
    family = await _family(bench, query) if kind == "loras" else None
    family_id, installed = family.id if family else None, True if own else None
    limit = _LISTED if own and not query else _SHOWN

    def find() -> list[Hit]:
        if not query:
            return knowledge.best_known(kind, limit=limit + 1, family=family_id, installed=installed)
        vectors = bench.services.may_use_vectors
        return knowledge.search(
            kind,
            query,
            limit=limit,
            family=family_id,
            installed=installed,
            installed_first=True,
            vectors=vectors,
        )

    hits = sorted(await asyncio.to_thread(find), key=lambda hit: not hit.installed)
    found, nothing = _YOURS if own and not query else _FOUND, _NOTHING if query else _NONE_AT_ALL
    words = [
        (found if hits else nothing).format(things=_THINGS[kind], words=query[:120]),
        _OF_FAMILY.format(family=family.name) if family else None,
        _FIRST_OF_MANY if hits[limit:] else None,
        _ONLY_INSTALLED if own and (query or not hits) else None,
        None if own or knowledge.cache.stamp("manager") or (hits and kind != "packs") else _NO_LISTS,
        bench.caveat,
    ]
    said = Text.join(filter(None, words), SPACE)
    cards = [hit_card(bench, hit, _choices(bench, hit)) for hit in hits[:limit]]
    return show(bench, said, cards) if hits else bench.say(said)


async def _family(bench: Workbench, query: str) -> Family | None:
    """The model family that the user named, else the workflow's."""
    if (named := family_of_name(f"{query}.safetensors", hints=False)) or not bench.has_workflow:
        return named
    return await asyncio.to_thread(family_of_workflow, bench.workflow.graph, await bench.install())


def _choices(bench: Workbench, hit: Hit) -> list[Choice]:
    if hit.kind == "nodes" and hit.id in bench.catalog:
        return [*offer_to_place(bench, hit.id), Choice(_EXPLAIN, (explain.order(subject=hit.id),))]
    if not (hit.kind in ("models", "loras") and hit.installed and hit.location):
        return []
    if bench.canvas and (folder := "loras" if hit.kind == "loras" else hit.folder):
        return [Choice(PLACE, (place_model.order(folder=folder, name=hit.location),))]
    return [Choice(_ADD, (order_for([AddLora(hit.location)]),))] * (
        hit.kind == "loras" and bench.has_workflow
    )


async def _pack_of(bench: Workbench, knowledge: Knowledge, node_type: str) -> Text | None:
    if node_type in bench.catalog and bench.catalog[node_type].is_core:
        return bench.say(_IS_CORE.format(node=node_type))
    # A plain word is a purpose, even where some pack has a node of that name.
    packs = (
        []
        if node_type.islower() and node_type.isalpha()
        else await asyncio.to_thread(knowledge.packs_for, node_type)
    )
    cards = [hit_card(bench, pack) for pack in packs[:MOST_PACKS]]
    return show(bench, _PROVIDED.format(node=node_type), cards) if cards else None


async def _download_of(bench: Workbench, knowledge: Knowledge, name: str) -> Text:
    folders = [
        f for f, files in bench.catalog.files.items() if name.lower() in (base_name(n).lower() for n in files)
    ]
    have = _HAVE_FILE.format(name=name, folder=folders[0]) if folders else None
    if known := await asyncio.to_thread(knowledge.download_for, name):
        return show(bench, have or _FILE, [lack_card(Lack(name, known.folder, known.url, known.size))])
    said = Text.join(filter(None, [have, _NO_FILE.format(name=name)]), SPACE)
    alike = [] if have else await asyncio.to_thread(knowledge.search, "models", name, limit=3, vectors=False)
    if not alike:
        return bench.say(said)
    return show(bench, Text.join([said, _OTHER_FILES], SPACE), [hit_card(bench, hit) for hit in alike])


def indexing_status(services: Services) -> Text | None:
    return services.indexing.status.text if services.indexing else None


@tool(msg("Look at the search indexes"))
async def search_status(bench: Workbench) -> Reply:
    """How far the search indexes are built, and which sources failed."""
    indexing = bench.services.indexing
    troubles = [trouble.line for trouble in indexing.status.troubles[:_LISTED]] if indexing else []
    return bench.say(Text.join([indexing_status(bench.services) or _ON_DEMAND, *troubles], NEWLINE))
