"""The one list of the models and packs that a workflow lacks, with the buttons that install them."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from pathlib import Path

from ingest.cleaning import size_in_bytes, web_address
from ingest.settings import Settings as KnowledgeSettings
from ingest.templates import read_json
from nodewright.errors import ComfyUIError, InputError
from nodewright.installing.items import ManagerEntry, ModelInstall, Need, PackInstall, size_words
from nodewright.installing.missing_models import MissingModels
from nodewright.installing.missing_packs import missing_packs, unknown_nodes
from nodewright.installing.settings import Settings
from nodewright.installing.site import Site
from nodewright.rules.base import Case
from nodewright.rules.wording import catalog_caveat
from nodewright.text import SPACE, Text
from tools.base import Choice, Order, Reply, ToolError, tool
from tools.events import NEWLINE, Part
from tools.installing import install_models, install_packs, restart_choice
from tools.repairing import REPAIR
from tools.workbench import NO_SERVER, Workbench

ABSENCES = ("missing-model", "unknown-node")
#: What is not shown is not installed.
MOST_SHOWN = 50

_LACKS = Text("This workflow needs the following.", "这个工作流还需要以下内容。")
_PACKS_ARE_CODE = Text(
    "A node pack is a program that runs with your rights.", "节点包是程序，会以你的权限运行。"
)
_MORE = Text("{count} more will be listed after these.", "装完这些后会再列出其余 {count} 项。")
NOTHING_MISSING = Text("No model or node pack needs installing.", "没有需要安装的模型或节点包。")
_ALL = Text("Install all {count}{size}", "全部安装（{count} 项）{size}")
_TOTAL, _AT_LEAST = Text(" (about {size})", "，约 {size}"), Text(" (over {size})", "，超过 {size}")
_ONE = Text("Install {name}", "安装 {name}")
_MODEL, _PACK = Text("Model", "模型"), Text("Node pack", "节点包")
_FROM, _INTO = Text("from {source}", "来自 {source}"), Text("into {target}", "存入 {target}")
_ABOUT, _NO_SIZE = Text("about {size}", "约 {size}"), Text("size unknown", "大小未知")
_LINE = Text("- {name}: {facts}", "- {name}：{facts}")


@dataclass(frozen=True)
class Missing(Part):
    needs: Sequence[Need]
    #: The ComfyUI that the list is true of.
    server: str
    left_out: int = 0

    @property
    def words(self) -> Text:
        parts = [_LACKS]
        parts += [_PACKS_ARE_CODE] if any(need.is_pack and need.source for need in self.needs) else []
        return Text.join([*parts, *([_MORE.format(count=self.left_out)] if self.left_out else [])], SPACE)

    @property
    def installable(self) -> list[Need]:
        return [need for need in self.needs if need.install]

    @property
    def overall(self) -> list[Choice]:
        """The buttons that belong to no one line."""
        needs, choices = self.installable, []
        if len(needs) > 1:
            total = sum(need.size or 0 for need in needs)
            is_whole = all(need.size or need.is_pack for need in needs)
            size = (_TOTAL if is_whole else _AT_LEAST).format(size=size_words(total)) if total else ""
            choices.append(self._choice(_ALL.format(count=len(needs), size=size), needs))
        return choices + (
            [restart_choice(self.server)] if any(need.awaits_restart for need in self.needs) else []
        )

    @property
    def choices(self) -> list[Choice]:
        return [*self.overall, *map(self.choice_for, self.installable)]

    def choice_for(self, need: Need) -> Choice:
        return self._choice(_ONE.format(name=need.name), [need])

    def _choice(self, label: Text, needs: Sequence[Need]) -> Choice:
        orders: list[Order] = []
        for installer, kind in ((install_models, ModelInstall), (install_packs, PackInstall)):
            if items := [asdict(need.install) for need in needs if isinstance(need.install, kind)]:
                orders.append(replace(installer.order(items=items, server=self.server), consented=True))
        return Choice(label, (*orders, REPAIR), "download")

    def plain(self) -> Text:
        return Text.join([self.words, *(line for need in self.needs for line in _lines(need))], NEWLINE)


def facts_of(need: Need) -> Text:
    facts = [_PACK if need.is_pack else _MODEL]
    facts += [_FROM.format(source=need.source)] if need.source else []
    if need.source and not need.is_pack:
        facts.append(_ABOUT.format(size=size_words(need.size)) if need.size else _NO_SIZE)
    facts += [_INTO.format(target=need.target)] if need.target else []
    return Text.join(facts, Text.same(" · "))


def _lines(need: Need) -> Iterator[Text]:
    yield _LINE.format(name=need.name, facts=facts_of(need))
    link = [need.link] if need.link and not (need.install or need.commands) else []
    warnings = (Text.same("! {words}").format(words=warning) for warning in need.warnings)
    for words in (*warnings, *need.notes, *link, *need.commands):
        yield Text.same("  {words}").format(words=words)


async def find_missing(bench: Workbench) -> Missing:
    """Only the user's own ComfyUI is asked anything."""
    problems = [problem for problem in await bench.problems() if problem.code in ABSENCES]
    if not problems:
        return Missing([], "")
    settings, site, knowledge = Settings.load(), Site(), bench.services.knowledge
    with suppress(ComfyUIError):
        site = await Site.of(await bench.server(), settings)
    lookups, case = (
        await asyncio.to_thread(knowledge.lookups),
        Case(bench.workflow.graph, await bench.install()),
    )
    entries = cache(partial(_manager_entries, knowledge.settings))
    models = MissingModels(
        workflow=bench.workflow,
        site=site,
        settings=settings,
        download_for=lookups.download_for,
        entries_for=lambda name: [entry for entry in entries() if entry.filename.lower() == name.lower()],
    )
    types = [node.type for node in unknown_nodes(case, problems)]
    repositories = await asyncio.to_thread(lambda: {t: [p.url for p in lookups.packs_for(t)] for t in types})
    needs = await asyncio.to_thread(models.needs, problems)
    needs += await missing_packs(case, problems, site, repositories)
    needs.sort(key=lambda need: need.install is None)
    return Missing(needs[:MOST_SHOWN], site.url, max(0, len(needs) - MOST_SHOWN))


def _manager_entries(settings: KnowledgeSettings) -> list[ManagerEntry]:
    """From the copy of Manager's list that search keeps: Manager's own API does not give it."""
    folder = Path(settings.manager_folder or settings.folder / "manager").expanduser()
    fields = ("name", "type", "base", "save_path", "filename", "url")
    try:
        return [
            ManagerEntry(**{name: str(line[name]) for name in fields}, size=size_in_bytes(line.get("size")))
            for line in read_json(folder / "model-list.json")["models"]
            if all(name in line for name in fields) and web_address(line["url"])
        ]
    except (InputError, LookupError, TypeError):
        return []


def withdraw_list(bench: Workbench) -> None:
    bench.parts[:] = [part for part in bench.parts if not isinstance(part, Missing)]


@tool("List what is missing", "列出缺少的内容")
async def list_missing(bench: Workbench, is_asked_for: bool = True) -> Reply:
    """Show the user the models and node packs that the workflow lacks. It installs nothing."""
    missing = await find_missing(bench)
    withdraw_list(bench)
    if missing.needs:
        bench.parts.append(missing)
        return Text.join(need.name for need in missing.needs)
    if not is_asked_for:
        return NOTHING_MISSING
    if not bench.catalog.knows_install:
        raise ToolError(NO_SERVER)
    # What is wrong in another way, such as a pack that failed to load, is the report's to tell.
    bench.wants_report = bench.wants_report or bool(await bench.errors())
    return bench.say(Text.join(filter(None, [NOTHING_MISSING, catalog_caveat(bench.catalog)]), SPACE))
