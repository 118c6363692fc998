"""A name or an argument that one side expects and the other lacks: which of the two is the older?"""

import re
import sys
from functools import partial

from nodewright.diagnosis.comfyui_names import comfyui_has
from nodewright.diagnosis.explaining import explained
from nodewright.diagnosis.findings import quote
from nodewright.diagnosis.libraries import breaking_version, is_in, version_that
from nodewright.diagnosis.matching import version_fits
from nodewright.diagnosis.remedies import Explanation, Remedy, say
from nodewright.diagnosis.scene import Scene
from nodewright.diagnosis.workflow_fixes import pack_patches
from nodewright.rules.base import Finding, Fix, Problem
from nodewright.rules.models.common_fixes import bypass
from nodewright.text import Text, msg

_CODE, _BROKEN_PACK = "library-version", "broken-pack"
_NO_NAME = (
    r"cannot import name ['\"‘]?(?P<name>\w{1,100})['\"’]? "
    r"from (?:partially initialized module )?['\"‘]?(?P<module>[\w.]{1,150})",
    r"module ['\"‘]?(?P<module>[\w.]{1,150})['\"’]? has no attribute ['\"‘]?(?P<name>\w{1,100})",
    r"(?<![\w.'])(?!object )(?P<module>[a-z][\w.]{1,150}) has no attribute ['\"‘]?(?P<name>\w{1,100})",
    r"`np\.(?P<name>\w{1,40})` was removed in the (?P<module>NumPy)",
)
_CHANGED_CALL = (
    r"(?P<function>[\w.<>]{1,150})\(\) (?:got (?:an unexpected keyword|multiple values for) argument ['\"‘]?(?P<name>\w+)"
    r"|takes .{1,40} positional arguments? but|missing \d+ required)"
)
_NO_ATTRIBUTE = r"'(?P<type>[A-Z]\w{1,80})' object has no attribute '(?P<name>\w{1,80})"
_IN_SAMPLING = re.compile(r"forward|sampl|patch|calc_cond|get_control|load_lora", re.I)

_A_PACK = msg("a node pack")
_OLD_COMFYUI = msg(
    "Your ComfyUI is older than {user} needs: {name} exists only in later versions of ComfyUI."
)
_HALF_UPDATED = msg(
    "ComfyUI's own files do not fit together ({name} is missing): an update was left half done, or a file was changed."
)
_NAMESAKE = msg(
    "A pack may have installed an unrelated Python package called comfy, which hides ComfyUI's own."
)
_OLD_PACK = msg(
    "{user} is outdated, and incompatible with this ComfyUI: it uses {name}, which an update of ComfyUI removed."
)
_WRONG_PLACE = msg(
    "{user} imports {name}, but ComfyUI's module is called {real}. That is a mistake in the pack, or it was "
    "written for a fork of ComfyUI."
)
_NO_SUCH_MODULE = msg(
    "{user} imports {name}, which this ComfyUI lacks. The pack may be outdated, so that an update of ComfyUI has "
    "removed the module, or be newer than your ComfyUI, or have a mistake in it."
)
_REMOVED = msg(
    "{name} was removed in {library} {version}, but {user} still uses it: your {library} is too new for it."
)
_ADDED = msg("Your {library} is too old for {user}: {name} came with version {version}.")
_MISMATCH = msg("The installed version of {library} has no {name}, which {user} expects.")
_LIKELY_OLD = msg("Most likely {library} is too old, though a very new one may have removed it.")
_LIKELY_NEW = msg("Most likely a newer {library} removed it.")
_OTHERS_TOO = msg("Upgrade the libraries that build on it too, such as diffusers and peft.")
_UNMAINTAINED = msg(
    "If both are current, look for a fix or a fork in the pack's issues, go back to an older ComfyUI, or do without."
)
_OTHER_PYTHON = msg(
    "Python's own module {module} has no {name}: {user} was written for another version of Python."
)
_PACKS_PYTHON = msg("Or use the Python version that its README names.")
_OR_TOO_OLD = msg("If the pack is recent, the library may be too old instead.")
_PIN = msg("If that is not enough, downgrade.")
_OTHER_WAY = msg(
    "If that is not enough, install the version of {library} that the pack's requirements.txt names, which may mean a downgrade."
)
_DAMAGED = msg("{library} is installed but incomplete, or a namesake hides it: it lacks {name}.")
_HIDDEN = msg(
    "{user} imports its own {module} by that bare name, and gets a namesake that belongs to ComfyUI or to a "
    "library. The pack's import has to change."
)
_PATCH = msg(
    "{user} replaces a part of ComfyUI with code for an older version, and an update of ComfyUI changed that part ({error})."
)
_SUSPECTS = msg(
    "Update the custom nodes that patch the model or the sampler (caches, PuLID, ControlNet helpers), or "
    "disable them and restart."
)
_OUT_OF_STEP = msg("{user} does not fit the installed version of ComfyUI or of a library ({error}).")
_LIBRARIES = msg(
    "{library} is called in a way that its installed version does not know, or itself calls a library of another "
    "version ({error})."
)
_STALE_NODE = msg(
    "The node was saved by another version of its pack, so its inputs are not those that its code takes ({error})."
)
_RECREATE = msg(
    'Restart ComfyUI, reload the page, and recreate the node (right-click > "Fix node", or add it again). Connect all its inputs.'
)


def missing_name(scene: Scene) -> list[Problem]:
    found = next(filter(None, map(scene.says, _NO_NAME)), None)
    if found is None:
        return []
    return explained(scene, lacking_name(scene, found["module"].replace("NumPy", "numpy"), found["name"]))


def lacking_name(scene: Scene, module: str, name: str) -> Explanation:
    """`name` is a function, a class or a submodule that `module` turned out not to have."""
    library = module.partition(".")[0]
    if is_in("comfyui", library):
        return _in_comfyui(scene, module, name)
    if library in sys.stdlib_module_names:
        cause = _OTHER_PYTHON.format(user=scene.pack or _A_PACK, module=module, name=name)
        return Explanation(_CODE, cause, (Remedy("update", "pack"), say(_PACKS_PYTHON)), is_certain=False)
    if is_in("local", library) and scene.says(r"from '\w+' \((?![^)\n]*custom_nodes)[^)\n]*\.py\)"):
        cause = _HIDDEN.format(user=scene.pack or _A_PACK, module=library)
        return Explanation(
            _BROKEN_PACK, cause, (Remedy("update", "pack"), Remedy("disable", "pack", _UNMAINTAINED)), False
        )
    if is_in("local", library) or scene.says(r"\([^)\n]*custom_nodes") or library == scene.pack:
        cause = _OUT_OF_STEP.format(user=scene.pack or _A_PACK, error=quote(scene.failure.message))
        return Explanation(
            _BROKEN_PACK, cause, (Remedy("update", "pack"), Remedy("disable", "pack")), is_certain=False
        )
    return _in_library(scene, library, name, is_public=module == library)


def _in_comfyui(scene: Scene, module: str, name: str) -> Explanation:
    full, update = f"{module}.{name}".strip("."), Remedy("update", "comfyui")
    words = {"user": scene.pack or _A_PACK, "name": full}
    frames = scene.evidence.frames
    if not scene.pack and (len(frames) > 1 or scene.passed_through(r"main\.py")):
        namesake = [Remedy("uninstall", "comfy", _NAMESAKE)] * bool(scene.says(r"No module named .?comfy\."))
        return Explanation(
            "newer-comfyui", _HALF_UPDATED.format(name=full), (update, *namesake), not namesake
        )
    # Names are added to the API for nodes, and hardly ever removed.
    if comfyui_has(full) or module.startswith("comfy_api."):
        return Explanation("newer-comfyui", _OLD_COMFYUI.format(**words), (update,), comfyui_has(full))
    is_module = scene.says("No module named")
    if is_module and module == "comfy" and comfyui_has(name):
        cause = _WRONG_PLACE.format(real=name, **words)
        return Explanation(_BROKEN_PACK, cause, (Remedy("update", "pack"), Remedy("disable", "pack")))
    # A name that the bundled list lacks may also be newer than the list, and ComfyUI seldom drops a whole module.
    remedies = (Remedy("update", "pack"), update, Remedy("disable", "pack", _UNMAINTAINED))
    if is_module:
        return Explanation(_BROKEN_PACK, _NO_SUCH_MODULE.format(**words), remedies, is_certain=False)
    return Explanation(_BROKEN_PACK, _OLD_PACK.format(**words), remedies, is_certain=comfyui_has(module))


def _in_library(scene: Scene, library: str, name: str, *, is_public: bool) -> Explanation:
    package, caller = scene.evidence.package_of(library), _calling_library(scene, library)
    words = {"library": package or library, "name": name, "user": caller or scene.pack or _A_PACK}
    renew_caller = _upgrade(scene, caller) if caller else Remedy("update", "pack")
    upgrade = Remedy("torch", "auto") if library == "torch" else _upgrade(scene, library)
    if version := version_that("removed", library, name):
        pin = [Remedy("install", f"{package}<{version}", _PIN)] * (not is_in("built_for_torch", library))
        return Explanation(_CODE, _REMOVED.format(version=version, **words), (renew_caller, *pin))
    if version := version_that("added", library, name):
        return Explanation(_CODE, _ADDED.format(version=version, **words), (upgrade,))
    if scene.says(r"unknown location|partially initialized"):
        again = Remedy("reinstall", package) if package else Remedy("requirements", "pack")
        return Explanation(_CODE, _DAMAGED.format(**words), (again,), is_certain=False)
    breaking, installed = breaking_version(library), scene.evidence.version_of(library)
    pin = [Remedy("install", f"{package}<{breaking}", _PIN)] if breaking else []
    if breaking and installed and version_fits(installed, f">={breaking}"):
        cause = Text.join([_MISMATCH.format(**words), _LIKELY_NEW.format(**words)], Text.same(" "))
        return Explanation(_CODE, cause, (renew_caller, say(_OTHERS_TOO), *pin), is_certain=False)
    # Libraries add to their top level, and move or remove what lies deeper.
    is_old = is_public or is_in("only_grow", library)
    guess = (_LIKELY_OLD if is_old else _LIKELY_NEW).format(**words)
    remedies = (upgrade, renew_caller) if is_old else (renew_caller,)
    cause = Text.join([_MISMATCH.format(**words), guess], Text.same(" "))
    otherwise = pin if pin and not installed else [say(_OTHER_WAY.format(**words))] * (library != "torch")
    last_try = [upgrade._replace(note=_OR_TOO_OLD)] * (not is_old)
    return Explanation(_CODE, cause, (*remedies, *otherwise, *last_try), is_certain=False)


def _upgrade(scene: Scene, library: str) -> Remedy:
    package = scene.evidence.package_of(library)
    return Remedy("upgrade", package) if package else Remedy("requirements", "pack")


def _calling_library(scene: Scene, other_than: str = "") -> str | None:
    """The library whose code asked, where that was not a pack or ComfyUI."""
    callers = (
        f for f in scene.evidence.frames[::-1] if f.library != other_than and "importlib" not in f.path
    )
    return next((frame.library for frame in callers), None)


def changed_call(scene: Scene) -> list[Problem]:
    """A bad call is raised in the caller's frame, so the last frame shows whose expectation failed."""
    call, attribute = scene.says(_CHANGED_CALL), scene.says(_NO_ATTRIBUTE)
    if attribute and attribute["type"] in ("NoneType", "Tensor", "Image"):
        attribute = None
    found = call or attribute or (scene.says("values to unpack") if scene.pack else None)
    if found is None:
        return []
    explanation = _who_changed(scene, found)
    patches = pack_patches(scene) if explanation.code == _BROKEN_PACK else []
    places = [Finding(node.id, None, explanation.cause, partial(_bypass, scene, node.id)) for node in patches]
    return explained(scene, explanation, places)


def _who_changed(scene: Scene, found: re.Match[str]) -> Explanation:
    parts, last = found.groupdict(), next(reversed(scene.evidence.frames), None)
    function, name = parts.get("function") or "", parts.get("name") or ""
    words = {"user": scene.pack or _A_PACK, "error": quote(scene.failure.message)}
    library = last.library if last and last.library != "torch" else None
    if function and last and last.path.endswith("execution.py"):
        # An argument is also missing where ComfyUI is too old to supply it.
        renewals = (say(_RECREATE), Remedy("update", "pack"), Remedy("update", "comfyui"))
        return Explanation(_BROKEN_PACK, _STALE_NODE.format(**words), renewals, is_certain=bool(name))
    if comfyui_has(method := f"{parts.get('type')}.{name}"):
        cause = _OLD_COMFYUI.format(user=words["user"], name=method)
        return Explanation("newer-comfyui", cause, (Remedy("update", "comfyui"),), is_certain=False)
    if version_that("added", "torch", name) and function:
        return _in_library(scene, "torch", name, is_public=True)
    if library:
        remedies = (
            Remedy("update", "pack"),
            _upgrade(scene, library),
            say(_OTHER_WAY.format(library=library)),
        )
        return Explanation(_CODE, _LIBRARIES.format(library=library, **words), remedies, is_certain=False)
    updates = (Remedy("update", "pack") if scene.pack else say(_SUSPECTS), Remedy("update", "comfyui"))
    if _IN_SAMPLING.search(function) and not (
        last and last.pack and "unexpected" in found[0] and not scene.passed_through("samplers")
    ):
        # With no pack in sight, a bare function's name could be ComfyUI's own.
        is_certain = bool(scene.pack) or "." in function
        remedies = (*updates, Remedy("workflow", "bypass-patch"))
        return Explanation(_BROKEN_PACK, _PATCH.format(**words), remedies, is_certain)
    remedies = (Remedy("update", "pack"), Remedy("update", "comfyui"), say(_RECREATE))
    return Explanation(
        _BROKEN_PACK, _OUT_OF_STEP.format(**words), remedies, is_certain=bool(function and scene.pack)
    )


def _bypass(scene: Scene, node_id: str) -> list[Fix]:
    return [bypass(scene.case, scene.graph.nodes[node_id])]
