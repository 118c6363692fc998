"""`python -m nodewright.locales.update` brings every catalog in line with the source, and lists what is wrong."""

import io
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from string import Formatter
from typing import IO, Any

from babel.messages.catalog import Catalog, Message
from babel.messages.extract import extract_from_dir
from babel.messages.pofile import read_po, write_po

from nodewright.locales import FOLDER
from nodewright.sidebar import words as sidebar_words

#: The languages that may lack no entry. The others fall back to English.
COMPLETE = ("zh",)

_NOT_SOURCE = ("tests", "benchmarks", "dist", "build", "venv", "shared", "node_modules")
_KEYWORDS: Any = {"msg": {1: (1,), 2: (1, (2, "c"))}, "plural": (1, 2)}

#: What a Babel extractor yields: the line, the function whose arguments these are, and comments.
Found = tuple[int, str, tuple[str, ...], list[str]]


def extract_toml(file: IO[bytes], *_: Any, **__: Any) -> Iterator[Found]:
    """Every table with the key `en` is a text, which the code reads as `msg(**table)`."""
    waiting: list[Any] = [tomllib.load(file)]
    while waiting:
        match waiting.pop():
            case {"en": str(english), "context": str(context)}:
                yield 0, "msg", (english, context), []
            case {"en": str(english)}:
                yield 0, "msg", (english,), []
            case dict(table):
                waiting += table.values()
            case list(items):
                waiting += items


def extract_purposes(file: IO[bytes], *_: Any, **__: Any) -> Iterator[Found]:
    """The lines that `ingest.purposes` reads."""
    for number, line in enumerate(file.read().decode().splitlines(), 1):
        if line and not line.startswith("#"):
            yield number, "msg", (f"{line.partition(' | ')[2]}.", "purpose"), []


def source_texts(root: Path) -> Catalog:
    methods: Any = [("**.py", "python"), ("**.toml", extract_toml), ("**/purposes_*.txt", extract_purposes)]

    def is_source(folder: Any) -> bool:
        return not Path(folder).name.startswith((".", "_")) and Path(folder) not in map(
            root.joinpath, _NOT_SOURCE
        )

    template = Catalog()
    for _, _, english, _, context in extract_from_dir(
        root, methods, keywords=_KEYWORDS, directory_filter=is_source
    ):
        template.add(english, context=context)
    return template


def read(path: Path) -> Catalog:
    with path.open("rb") as file:
        return read_po(file, abort_invalid=True)


def update(path: Path, template: Catalog) -> None:
    """Entries are sorted and carry no locations, so that two people's changes merge."""
    old, new = read(path), Catalog()
    new.mime_headers = [("Plural-Forms", old.plural_forms)]
    for text in filter(_is_entry, template):
        blank = ("",) * old.num_plurals if text.pluralizable else ""
        kept = old.get(_singular(text), text.context)
        if not kept or kept.pluralizable != text.pluralizable:
            kept = Message(text.id, blank)
        entry = new.add(text.id, kept.string, user_comments=kept.user_comments, context=text.context)
        entry.flags = kept.flags & {"fuzzy"}  # Babel takes any % for a placeholder.
    entries = io.BytesIO()
    write_po(entries, new, width=0, omit_header=True, sort_output=True)
    # Babel would drop the header's own fields, and stamp it with the time.
    header = path.read_text(encoding="utf-8").partition("\n\n")[0].rstrip()
    path.write_bytes(f"{header}\n\n".encode() + entries.getvalue().rstrip() + b"\n")


def faults(path: Path, template: Catalog) -> Iterator[str]:
    catalog = read(path)
    for entry in filter(_is_entry, catalog):
        text = template.get(_singular(entry), entry.context)
        if not text or text.id != entry.id:
            yield f"stale: {entry.id!r}"
        elif not _has_same_placeholders(entry):
            yield f"placeholders differ: {entry.id!r}"
    for text in filter(_is_entry, template) if path.stem in COMPLETE else ():
        found = catalog.get(_singular(text), text.context)
        if not found or found.fuzzy or not all(_forms(found.string)):
            yield f"missing: {text.id!r}"


def _has_same_placeholders(entry: Message) -> bool:
    """A plural form may leave its number out, as in "a file"."""
    optional = {"count"} if entry.pluralizable else set()
    wanted = _placeholders(_forms(entry.id)[-1], optional)
    return all(_placeholders(form, optional) == wanted for form in _forms(entry.string) if form)


def _placeholders(words: str, optional: set[str]) -> set[tuple[str | None, ...]] | None:
    """Each with its format, which must suit the value. None for unbalanced braces."""
    try:
        return {parts[1:] for parts in Formatter().parse(words) if parts[1] not in {None, *optional}}
    except ValueError:
        return None


def _is_entry(message: Message) -> bool:
    """Babel lists the header as a message."""
    return bool(message.id)


def _forms(words: Any) -> tuple[str, ...]:
    return (words,) if isinstance(words, str) else tuple(words)


def _singular(message: Message) -> str:
    return _forms(message.id)[0]


def main() -> int:
    template = source_texts(FOLDER.parent.parent)
    found = []
    for path in sorted(FOLDER.glob("*.po")):
        update(path, template)
        found += [f"{path.name}: {fault}" for fault in faults(path, template)]
    sidebar_words.write()
    print("\n".join(found) or f"The catalogs hold {len(template)} texts.")
    return bool(found)


if __name__ == "__main__":
    sys.exit(main())
