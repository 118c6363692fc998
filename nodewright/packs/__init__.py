"""What node packs' classes mean, were, and can be replaced by: one TOML file for each pack, core included."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class PackFile:
    """Parsed only when it has an entry that is wanted, since parsing them all takes longer than a check."""

    name: str
    text: str

    @cached_property
    def tables(self) -> Mapping[str, Any]:
        return tomllib.loads(self.text)

    def entry(self, section: str, node_type: str) -> Any:
        """The table under the header `[section."node type"]`, which must be spelled with its quotes."""
        return self.tables[section].get(node_type) if f'[{section}."{node_type}"' in self.text else None


@cache
def pack_files(folder: Path = FOLDER) -> tuple[PackFile, ...]:
    return tuple(PackFile(path.stem, path.read_text("utf-8")) for path in sorted(folder.glob("*.toml")))


def entry(section: str, node_type: str, folder: Path = FOLDER) -> Any:
    """What one section says of a node class, in whichever pack. None where no pack names it."""
    found = (file.entry(section, node_type) for file in pack_files(folder))
    return next((table for table in found if table is not None), None)
