"""Records of node types and packs, from a catalog and from ComfyUI's manual."""

from collections.abc import Iterator, Mapping
from typing import Any

from ingest.node_docs import Manual, NodeDoc
from ingest.plain_text import phrases, plain
from ingest.records import Record, lines
from nodewright.graph.catalog import Catalog
from nodewright.text import Text

DEPRECATED_WEIGHT = 0.75
# In the manual but not in the catalog: from another release of ComfyUI.
ABSENT_WEIGHT = 0.6
MAX_CHOICES = 24
MAX_DETAILS = 900


def catalog_nodes(catalog: Catalog, manual: Manual) -> Iterator[Record]:
    packs: dict[str, list[str]] = {}
    for name, entry in catalog.entries.items():
        record = _from_entry(name, entry)._replace(installed=catalog.knows_install)
        yield record
        if record.pack:
            packs.setdefault(record.pack, []).append(name)
        elif documented := _from_manual(name, manual):
            yield documented
    for pack, names in packs.items():
        yield Record("packs", pack, installed=True, nodes=tuple(names))
    known = {name.lower() for name in catalog}
    for name in manual.node_types:
        if name.lower() not in known and (documented := _from_manual(name, manual)):
            yield documented._replace(weight=ABSENT_WEIGHT)


def _from_entry(name: str, entry: Mapping[str, Any]) -> Record:
    module, category = plain(entry.get("python_module")), plain(entry.get("category"))
    title = plain(entry.get("display_name")) or name
    deprecated = entry.get("deprecated") or "deprecated" in f"{category} {title}".lower()
    return Record(
        "nodes",
        name,
        title=Text.same(title),
        summary=Text.same(plain(entry.get("description"))),
        keywords=lines(*phrases(entry.get("search_aliases")), category),
        details=plain(", ".join(dict.fromkeys(_socket_words(entry))), MAX_DETAILS),
        pack=module.partition(".")[2] if module.startswith("custom_nodes.") else "",
        # The helpers of a paid service cost nothing themselves, and are of no use without it.
        paid=bool(entry.get("api_node")) or module.startswith("comfy_api_nodes"),
        weight=DEPRECATED_WEIGHT if deprecated else 1.0,
    )


def _socket_words(entry: Mapping[str, Any]) -> Iterator[str]:
    """The names of its inputs and outputs, and its short lists of choices, which often say what it can do."""
    yield from phrases(entry.get("output_name"))
    for section in ("required", "optional"):
        inputs = entry["input"].get(section)
        for name, declared in inputs.items() if isinstance(inputs, dict) else ():
            yield name
            match declared:
                case [list(options), *_] | [_, {"options": list(options)}] if len(options) <= MAX_CHOICES:
                    words = (option.get("key") if isinstance(option, dict) else option for option in options)
                    yield from (word for word in words if isinstance(word, str) and "." not in word)


def _from_manual(name: str, manual: Manual) -> Record | None:
    english, chinese = manual.page(name, "en"), manual.page(name, "zh")
    if english is None or chinese is None:
        return None
    return Record(
        "nodes",
        name,
        title=Text(english.title, chinese.title),
        summary=Text(plain(english.overview), plain(chinese.overview)),
        details=_explanations(english),
    )


def _explanations(page: NodeDoc) -> str:
    """The second column of its tables, which says what each input does."""
    rows = (line.split("|") for section in page.sections for line in section.markdown.splitlines())
    return plain(" ".join(row[2] for row in rows if len(row) > 3 and " " in row[2].strip()), MAX_DETAILS)
