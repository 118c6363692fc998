"""The extension's copies in a ComfyUI's `custom_nodes`: finding, writing and deleting them."""

import json
import shutil
import tomllib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from nodewright.config.home import write_atomically
from nodewright.errors import InputError
from nodewright.installing.model_folders import PACKS_FOLDER
from nodewright.launcher import app_folder
from nodewright.text import msg

#: Its id in the Comfy Registry, which is also what Manager calls its folder.
NAME = "nodewright-sidebar"
SOURCE = app_folder() / "sidebar"
# ComfyUI loads no folder whose name ends so. Manager also keeps what it switches off in a folder of this name.
_OFF = ".disabled"
_NOTES = "web/address.json"

_NOT_COMFYUI = msg(
    "There is no custom_nodes folder in {folder}. Name the folder that holds ComfyUI's models and custom_nodes."
)


@dataclass(frozen=True)
class Copy:
    path: Path
    version: str

    @property
    def is_off(self) -> bool:
        return self.path.name.endswith(_OFF) or self.path.parent.name == _OFF

    @property
    def is_ours(self) -> bool:
        """Not so for Manager's, a clone or a link: whoever put those there updates and removes them."""
        is_link = self.path.resolve() != self.path.parent.resolve() / self.path.name
        return not (is_link or self.is_off or any((self.path / m).exists() for m in (".tracking", ".git")))

    def note(self, key: str) -> str:
        """What an install wrote into it: Nodewright's `address`, or the ComfyUI that it `paired`."""
        with suppress(OSError, ValueError):
            match json.loads((self.path / _NOTES).read_bytes()):
                case dict(notes) if isinstance(notes.get(key), str):
                    return str(notes[key])
        return ""


def packs_folder(given: Path) -> Path:
    """From itself, ComfyUI's folder or base directory, or the top folder of the portable download."""
    given = given.expanduser().absolute()
    for folder in (given / PACKS_FOLDER, given / "ComfyUI" / PACKS_FOLDER, given):
        if folder.name.lower() == PACKS_FOLDER and folder.is_dir():
            return folder
    raise InputError(_NOT_COMFYUI.format(folder=given))


def copy_at(path: Path) -> Copy | None:
    """Known by its project file, as a folder may have any name."""
    with suppress(OSError, ValueError):
        match tomllib.loads((path / "pyproject.toml").read_text(encoding="utf-8")):
            case {"project": {"name": name, "version": str(version)}} if name == NAME:
                return Copy(path, version)
    return None


def copies_in(folders: Iterable[Path]) -> list[Copy]:
    """Those that ComfyUI loads come first."""
    paths = (path for folder in folders for each in ("*", f"{_OFF}/*") for path in sorted(folder.glob(each)))
    found = (copy_at(path) for path in paths if path not in _spares(path))
    return sorted(filter(None, found), key=lambda copy: copy.is_off)


def write_notes(path: Path, **notes: str) -> None:
    write_atomically(path / _NOTES, json.dumps(notes).encode())


def put(path: Path, **notes: str) -> None:
    """Make a fresh copy beside `path` and swap it in, so that ComfyUI never finds half of one."""
    new, old = _clear_spares(path)
    try:
        # Without the source's modes: it may be read-only.
        for file in _source_files():
            write_atomically(new / file.relative_to(SOURCE), file.read_bytes())
        write_notes(new, **notes)
        if path.exists():
            path.rename(old)
        try:
            new.rename(path)
        except OSError:
            if old.exists():
                old.rename(path)
            raise
    finally:
        _clear_spares(path)


def delete(path: Path) -> None:
    _, old = _clear_spares(path)
    path.rename(old)
    _clear_spares(path)


def _source_files() -> list[Path]:
    files = (path for path in SOURCE.rglob("*") if path.is_file() and path != SOURCE / _NOTES)
    return [path for path in files if not {"__pycache__", "types"} & set(path.relative_to(SOURCE).parts)]


def _spares(path: Path) -> Sequence[Path]:
    return [path.with_name(f".{NAME}-{age}{_OFF}") for age in ("new", "old")]


def _clear_spares(path: Path) -> Sequence[Path]:
    """Also those that a killed install left."""
    for spare in (spares := _spares(path)):
        shutil.rmtree(spare, ignore_errors=True)
    return spares
