"""`nodewright ingest`: reads every source, and embeds what has changed."""

import argparse
import asyncio
import sys
from contextlib import AsyncExitStack
from functools import partial

from agents.llm.settings import model_settings
from cli.common import FINE, PROBLEMS, add_common_options, print_json, say
from cli.search import positive
from indexes.knowledge import Knowledge
from indexes.refresh import Refresher, Status
from ingest import hubs
from ingest.collect import Collector
from ingest.lora_descriptions import Describer
from ingest.records import KINDS, Record
from nodewright.comfyui import ComfyUI, find_server
from nodewright.comfyui.survey import fresh_catalog
from nodewright.errors import InputError
from nodewright.graph.catalog import Catalog
from nodewright.text import Text, msg, system_language

DEFAULT_HUB_MODELS = 200
PROGRESS_STEPS = 10

_NO_SERVER = msg("ComfyUI is not running, so what is installed may be out of date.")
_NO_MODEL = msg("--describe needs a language model. Set OPENAI_BASE_URL or OPENAI_API_KEY.")
_COUNTS = msg("Known: {counts}. Newly embedded: {done}.")


def configure(parser: argparse.ArgumentParser) -> None:
    for hub in ("civitai", "huggingface"):
        parser.add_argument(
            f"--{hub}", nargs="?", const="", metavar="WORDS", help="add its most downloaded models that match"
        )
    parser.add_argument("--hub-limit", type=positive, default=DEFAULT_HUB_MODELS, metavar="N")
    parser.add_argument(
        "--describe",
        action="store_true",
        help="send your models' previews and descriptions to your language model, to describe and translate",
    )
    parser.add_argument("--keywords-only", action="store_true", help="build no vectors")
    parser.add_argument(
        "--rebuild", action="store_true", help="discard the vectors and embed everything again"
    )
    add_common_options(parser)


def run(args: argparse.Namespace) -> int:
    knowledge = Knowledge()
    try:
        return asyncio.run(_ingest(knowledge, args))
    finally:
        knowledge.close()


async def _ingest(knowledge: Knowledge, args: argparse.Namespace) -> int:
    describer = await _describer(knowledge) if args.describe else None
    extras = knowledge.collector()
    async with AsyncExitStack() as stack:
        catalog, server = await _install(args, stack)
        if args.rebuild:
            knowledge.vectors.open(download=knowledge.settings.downloads).clear()
        await asyncio.to_thread(extras.fetch_manager, now=True)
        await _read_hubs(knowledge, extras, args)
        if describer:
            await Refresher(knowledge).run(catalog, server, vectors=False)
            await extras.remote("descriptions", partial(describer.describe, _describable(knowledge)))
        status = await Refresher(knowledge, _IndexProgress()).run(
            catalog, server, vectors=not args.keywords_only
        )
    troubles = [*extras.troubles, *status.troubles]
    counts = {kind: len(knowledge.keywords.corpus(kind).records) for kind in KINDS}
    if args.json:
        language = system_language()
        failures = [{"source": trouble.source, "message": trouble.text.to(language)} for trouble in troubles]
        print_json({"records": counts, "embedded": status.done, "troubles": failures})
    else:
        for trouble in troubles:
            say(trouble.line, aside=True)
        say(_COUNTS.format(counts=Text.join(f"{n} {kind}" for kind, n in counts.items()), done=status.done))
    return PROBLEMS if troubles else FINE


async def _install(args: argparse.Namespace, stack: AsyncExitStack) -> tuple[Catalog, ComfyUI | None]:
    if args.catalog:
        return Catalog.load(args.catalog), None
    if server := await find_server():
        await stack.enter_async_context(server)
    else:
        say(_NO_SERVER, aside=True)
    return await fresh_catalog(server), server


async def _read_hubs(knowledge: Knowledge, collector: Collector, args: argparse.Namespace) -> None:
    """Each request adds to what earlier ones brought."""

    async def read(source: str) -> list[Record]:
        if source == "civitai":
            found = await hubs.civitai_records(hubs.civitai(), args.civitai, limit=args.hub_limit)
        else:
            found = await hubs.hugging_face_records(
                hubs.hugging_face(), args.huggingface, limit=args.hub_limit
            )
        earlier = [record for kind in KINDS for record in knowledge.cache.get(source, kind)]
        return list({(record.kind, record.key): record for record in earlier + found}.values())

    for source in ("civitai", "huggingface"):
        if getattr(args, source) is not None:
            await collector.remote(source, partial(read, source))


def _describable(knowledge: Knowledge) -> list[Record]:
    """The user's models and those they asked a hub for, without what a model has added since."""
    sources = ("server", "civitai", "huggingface")
    return [
        record
        for source in sources
        for kind in KINDS
        if kind != "workflows"
        for record in knowledge.cache.get(source, kind)
    ]


async def _describer(knowledge: Knowledge) -> Describer:
    if (settings := model_settings()) is None:
        raise InputError(_NO_MODEL)
    from agents.llm.questions import ask_once

    vision = partial(ask_once, settings.vision) if settings.vision else None
    return Describer(knowledge.settings.folder / "answers", partial(ask_once, settings), vision)


class _IndexProgress:
    """One line that changes on a terminal; a line per tenth in a log."""

    def __init__(self) -> None:
        self._shown: tuple[str, int] | None = None

    def __call__(self, status: Status) -> None:
        step = (status.stage, status.done * PROGRESS_STEPS // max(status.total, 1))
        if sys.stderr.isatty() and status.stage == "embedding":
            print(status.text.to(system_language()), end="\r", file=sys.stderr, flush=True)
        elif step != self._shown:
            if sys.stderr.isatty() and status.done:
                print(file=sys.stderr)
            say(status.text, aside=True)
        self._shown = step
