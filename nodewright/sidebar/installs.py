"""Installs and removes the extension, and pairs and unpairs its ComfyUI with it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Self

from nodewright.installing.items import InstallError
from nodewright.installing.model_folders import PACKS_FOLDER
from nodewright.installing.target import InstallTarget
from nodewright.security import pairing
from nodewright.sidebar import copies
from nodewright.sidebar.copies import NAME, SOURCE, Copy
from nodewright.text import Text, msg

USUAL_ADDRESS = "http://127.0.0.1:8765"

_ELSEWHERE = msg(
    "The folders of the ComfyUI at {url} are not on this computer. Copy the folder {source} into its custom_nodes "
    "under the name {name}, restart it, and press Pair in its Nodewright tab."
)
_INSTALLED = msg("The sidebar is installed in {folder}.")
_UPDATED = msg("The sidebar in {folder} is up to date.")
_NOT_OURS = msg(
    "The sidebar in {folder} came from ComfyUI-Manager, git or a link, and stays. Update or remove it the same way."
)
_OTHER_VERSION = msg("It is version {theirs}, and Nodewright is {ours}.")
_IS_OFF = msg(
    "The sidebar in {folder} is switched off. Enable it in ComfyUI-Manager, or delete that folder and install again."
)
_TAKEN = msg("{folder} is there already and is not Nodewright's sidebar. Move it away, and install again.")
_UNWRITABLE = msg("Cannot change {folder}: {cause}")
PAIRED = msg("The ComfyUI at {url} is paired.")
UNPAIRED = msg("The ComfyUI at {url} is not paired any more.")
_TO_PAIR = msg("Its tab will ask you to pair it.")
_RESTART = msg("Restart ComfyUI and reload its page, then open the Nodewright tab in its sidebar.")
_REMOVED = msg("The sidebar is removed from {folder}. Reload ComfyUI's page.")
_NONE = msg("There is no sidebar in {folder}.")


class Place(NamedTuple):
    """A ComfyUI's folders of packs, the one for new packs first, and its address if that is known."""

    folders: Sequence[Path]
    url: str = ""

    @classmethod
    def of(cls, site: InstallTarget) -> Self:
        if not (folders := _folders_here(site)):
            raise InstallError(_ELSEWHERE.format(url=site.url, source=SOURCE, name=NAME))
        return cls(folders, site.url)

    @classmethod
    def named(cls, given: Path, site: InstallTarget) -> Self:
        """The user's folder is taken for the known ComfyUI's, unless that shows folders of its own."""
        folder, known = copies.packs_folder(given), _folders_here(site)
        others = [each for each in known if not each.samefile(folder)]
        return cls([folder]) if known and others == known else cls([folder, *others], site.url)

    @property
    def copies(self) -> list[Copy]:
        return copies.copies_in(self.folders)


def install(place: Place, user: str, address: str = "") -> list[Text]:
    """`address` is where the tab finds Nodewright. Without one, an earlier install's stays."""
    copy = next(iter(place.copies), None)
    path = copy.path if copy else place.folders[0] / NAME
    if copy and copy.is_off:
        raise InstallError(_IS_OFF.format(folder=path))
    if not copy and os.path.lexists(path):
        raise InstallError(_TAKEN.format(folder=path))
    origin = place.url and pairing.origin_of(place.url)
    notes = {
        "address": address or (copy and copy.note("address")) or USUAL_ADDRESS,
        "paired": origin or (copy and copy.note("paired")) or "",
    }
    with _changing(path):
        if copy and not copy.is_ours:
            copies.write_notes(path, **notes)
            lines = _left_alone(copy)
        else:
            copies.put(path, **notes)
            lines = [(_UPDATED if copy else _INSTALLED).format(folder=path)]
    if origin:
        pairing.pair(user, origin)
        lines.append(PAIRED.format(url=origin))
    return [*lines, _RESTART, *[_TO_PAIR] * (not notes["paired"])]


def remove(place: Place, user: str) -> list[Text]:
    found = place.copies
    # ComfyUI is often closed by now, and then only the copy knows its address.
    known = [place.url and pairing.origin_of(place.url), *(copy.note("paired") for copy in found)]
    lines = [] if found else [_NONE.format(folder=place.folders[0])]
    for copy in found:
        if copy.is_ours:
            with _changing(copy.path):
                copies.delete(copy.path)
            lines.append(_REMOVED.format(folder=copy.path.parent))
        else:
            lines.append(_NOT_OURS.format(folder=copy.path))
    for origin in filter(None, known):
        if pairing.is_paired(user, origin):
            pairing.unpair(user, origin)
            lines.append(UNPAIRED.format(url=origin))
    return lines


def _left_alone(copy: Copy) -> list[Text]:
    ours = (copies.copy_at(SOURCE) or copy).version
    versions = _OTHER_VERSION.format(theirs=copy.version, ours=ours)
    return [_NOT_OURS.format(folder=copy.path), *[versions] * (copy.version != ours)]


def _folders_here(site: InstallTarget) -> list[Path]:
    reported = map(Path, site.folders.get(PACKS_FOLDER, ()) if site.is_here else ())
    return [folder for folder in reported if folder.is_absolute() and folder.is_dir()]


@contextmanager
def _changing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InstallError(_UNWRITABLE.format(folder=path, cause=error.strerror or error)) from error
