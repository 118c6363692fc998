"""The changes that make a workflow need less memory. The check, the diagnosis and the recipe all offer these."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal, NamedTuple, get_args

from nodewright.families import identify
from nodewright.families.memory import USUAL_BITS, bits_per_weight, model_parameters
from nodewright.families.names import words_of
from nodewright.graph.edits import AddNode, Connect, Edit, ReplaceNode, SetValue
from nodewright.graph.files import is_model_name
from nodewright.graph.install_facts import InstallFacts, ModelFile
from nodewright.graph.view import Link, Node, Socket
from nodewright.packs.roles import class_for, classes_with, has_trait, input_for
from nodewright.packs.signatures import signatures_of
from nodewright.rules.analyses import case_flows
from nodewright.rules.base import Case, Fix
from nodewright.rules.models.common_fixes import model_words, same_model
from nodewright.rules.models.sizes import (
    COMMON_FRAME_STEP,
    COMMON_GRID,
    SMALLEST_SIDE,
    on_frame_grid,
    on_grid,
)
from nodewright.semantics import memory
from nodewright.semantics.meaning import Meaning
from nodewright.semantics.model_files import FileUse, is_number
from nodewright.semantics.setting_edits import AmbiguousSetting, edits_for
from nodewright.semantics.settings import Setting, trace_setting
from nodewright.text import Text, msg

#: In the order of what they cost in quality.
Kind = Literal[
    "tiles", "text_on_cpu", "batch", "fp8", "smaller_copy", "gguf", "block_swap", "pixels", "frames"
]
KINDS: tuple[Kind, ...] = get_args(Kind)

#: Three quarters of each side is a little over half the pixels.
_SHRINK = 3 / 4
_TILES = (512, 256)
#: Below this many parameters, 8-bit weights cost more quality than they save memory.
_LARGE_MODEL = 5e9
#: The GGUF grades that are offered for download, best first.
_GRADES = ("Q8_0", "Q6_K", "Q5_K_M", "Q5_K_S", "Q4_K_M", "Q4_K_S", "Q4_0")
_VAGUE_WORDS = {"gguf", "model", "version", "file", "the", "a"}
_SWAP_ARGUMENTS = "BLOCKSWAPARGS"

_TILED = msg("Decode in tiles")
_ON_CPU = msg("Run the text encoder on the CPU")
_ONE_AT_A_TIME = msg("Make one at a time, not {count}")
_FP8 = msg("Load the weights in fp8")
_USE = msg("Use {files}")
_SWAP = msg("Swap {count} blocks to main memory")
_SMALLER = msg("Lower the size to {width} × {height}")
_SHORTER = msg("Lower the length to {frames} frames")


class MemoryStep(NamedTuple):
    kind: Kind
    label: Text
    edits: Sequence[Edit]
    #: The model files that it exchanges, old and new. That takes the user's click.
    swaps: Sequence[tuple[str, str]] = ()
    #: What it uses although it is not installed.
    absent_nodes: Sequence[str] = ()
    absent_files: Sequence[str] = ()


class MemorySteps:
    """Finds each kind of step in one workflow. With the `card`'s size, a step goes only as far as that needs."""

    def __init__(self, meaning: Meaning, install: InstallFacts, card: float | None = None) -> None:
        self.meaning, self.install, self.card = meaning, install, card
        self.graph = meaning.graph
        self.passes = [each for each in meaning.running_passes if not each.is_remote]
        self.models = list(dict.fromkeys(filter(None, map(memory.model_of, self.passes))))
        self.encoders = list(dict.fromkeys(use for each in self.passes for use in memory.encoders_of(each)))
        self.estimate = memory.estimate(meaning, install)
        # Apple's GPUs cannot calculate in 8 bits, and share their memory with the CPU.
        self.is_apple = install.device_type == "mps"

    def of(self, *kinds: Kind) -> Iterator[MemoryStep]:
        for kind in kinds:
            find: Callable[[], MemoryStep | None] = getattr(self, f"_{kind}")
            with suppress(AmbiguousSetting):
                if (step := find()) and step.edits:
                    yield step

    def _set(self, values: Mapping[Socket, Any]) -> list[Edit]:
        changes = {trace_setting(self.meaning.wires, s.input, s): value for s, value in values.items()}
        return edits_for(self.meaning, changes)

    def _options(self, node: Node, name: str) -> Sequence[Any]:
        spec = self.graph.input_specs(node).get(name)
        return (spec and spec.options) or ()

    def _tiles(self) -> MemoryStep:
        stages = {stage.node.id: stage for stage in self.estimate.stages if stage.kind == "decoding"}
        edits: list[Edit] = []
        for node in self.meaning.wires.running:
            stage, tiled = stages.get(node.id), f"{node.type}Tiled"
            tile = self._tile_for(stage)
            if has_trait(node.type, "decodes-image") and tiled in self.graph.catalog:
                edits.append(ReplaceNode(node.id, tiled, {"tile_size": tile}))
            elif stage:
                off = (name for name, value in node.values() if value is False)
                edits += [SetValue(node.id, name, True) for name in off if memory.TILING_INPUT.search(name)]
                if is_number(now := node.inputs.get("tile_size", 0)) and now > tile and self._is_short(stage):
                    edits.append(SetValue(node.id, "tile_size", tile))
        return MemoryStep("tiles", _TILED, edits)

    def _is_short(self, stage: memory.MemoryStage) -> bool:
        return self.card is not None and stage.need > self.card

    def _tile_for(self, stage: memory.MemoryStage | None) -> int:
        """The usual tile, or the small one where the usual one would still be too much."""
        usual, small = _TILES
        if not (stage and stage.shape and self.card and (family := self.meaning.family)):
            return usual
        return small if memory.decoding_need(family, stage.shape, usual) > self.card else usual

    def _text_on_cpu(self) -> MemoryStep | None:
        loaders = {use.node.id: use.node for use in self.encoders}.values()
        movable = (
            n for n in loaders if "cpu" in self._options(n, "device") and n.inputs.get("device") != "cpu"
        )
        edits = [SetValue(node.id, "device", "cpu") for node in movable]
        return None if self.is_apple else MemoryStep("text_on_cpu", _ON_CPU, edits)

    def _batch(self) -> MemoryStep | None:
        many = [s for s in self.meaning.settings("batch") if is_number(s.value) and s.value > 1]
        if not many:
            return None
        label = _ONE_AT_A_TIME.format(count=many[0].value)
        return MemoryStep("batch", label, edits_for(self.meaning, dict.fromkeys(many, 1)))

    def _fp8(self) -> MemoryStep | None:
        values = {}
        for use in (*self.models, *self.encoders):
            is_large = (model_parameters(use.identity) or _LARGE_MODEL) >= _LARGE_MODEL
            if is_large and bits_per_weight(use.name, use.identity) >= USUAL_BITS:
                for name in memory.CAST_INPUTS:
                    is_uncast = self.meaning.flows.value(use.node, name) in ("default", "disabled")
                    if is_uncast and "fp8_e4m3fn" in self._options(use.node, name):
                        values[Socket(use.node.id, name)] = "fp8_e4m3fn"
        return None if self.is_apple else MemoryStep("fp8", _FP8, self._set(values))

    def _smaller_copy(self) -> MemoryStep:
        """Installed copies in a lower precision, which the same loader reads. Of several, the most exact."""
        chosen = {}
        for use in dict.fromkeys((*self.models, *self.encoders)):
            listed = (name for name in self._options(use.node, use.input) if is_model_name(name))
            copies = (name for name in listed if not _is_gguf(name) and same_model(name, use.file.name))
            if smaller := self._smaller(use, copies):
                chosen[use] = smaller[0].file.name
        edits = self._set({Socket(use.node.id, use.input): name for use, name in chosen.items()})
        return self._swapping("smaller_copy", chosen, edits)

    def _others(self, use: FileUse, names: Iterable[str]) -> list[FileUse]:
        """These files in place of the one in use, those with the most bits for each weight first."""
        files = (ModelFile(use.file.folder, name) for name in names)
        others = (replace(use, file=file, identity=identify(file, self.install)) for file in files)
        usable = (o for o in others if not o.identity.damage and not (self.is_apple and o.identity.is_fp8))
        return sorted(usable, key=_bits, reverse=True)

    def _smaller(self, use: FileUse, names: Iterable[str]) -> list[FileUse]:
        return [other for other in self._others(use, names) if _bits(other) < _bits(use)]

    def _swapping(self, kind: Kind, chosen: Mapping[FileUse, str], edits: Sequence[Edit]) -> MemoryStep:
        swaps = list(dict.fromkeys((use.file.name, name) for use, name in chosen.items()))
        return MemoryStep(kind, _USE.format(files=Text.join(new for _, new in swaps)), edits, swaps)

    def _gguf(self) -> MemoryStep:
        def smaller(use: FileUse, names: Iterable[str]) -> list[FileUse]:
            return self._smaller(use, (name for name in names if _is_same_model(name, use.name)))

        return self._to_gguf(smaller)

    def named_gguf(self, wanted: str) -> MemoryStep:
        """The GGUF file that the user's words pick, smaller or not. With only "GGUF", a copy of the same model."""
        words = set(words_of(wanted).split()) - _VAGUE_WORDS

        def named(use: FileUse, names: Iterable[str]) -> list[FileUse]:
            others = self._others(use, (name for name in names if all(w in words_of(name) for w in words)))
            same = [other for other in others if _is_same_model(other.name, use.name)]
            kind = (use.identity.family, use.identity.variants)
            is_by_name = bool(model_words(" ".join(words)))
            return same or [
                o for o in others if is_by_name and (o.identity.family, o.identity.variants) == kind
            ]

        return self._to_gguf(named)

    def _to_gguf(self, suiting: Callable[[FileUse, Iterable[str]], list[FileUse]]) -> MemoryStep:
        installed = class_for("loads-gguf-model", self.graph.catalog)
        loader = installed or classes_with("loads-gguf-model")[0]
        spec = self.graph.catalog[loader] if installed else signatures_of(loader)[0].spec
        name_input = next(iter(spec.inputs.values()))
        chosen, absent, edits = {}, [], list[Edit]()
        for use in self.models:
            # Only a loader that reads GGUF lists such files, so the folders' own lists do not have them.
            own = [name for name in self._options(use.node, use.input) if _is_gguf(name)]
            is_replaceable = self.graph.output_type(Link(use.node.id, 0)) == "MODEL"
            listed = own or [name for name in name_input.options or () if is_replaceable and _is_gguf(name)]
            copies = suiting(use, listed)
            to_fetch = [] if copies else suiting(use, self._downloadable(use))
            if not (copies or to_fetch):
                continue
            name = chosen[use] = self._best_that_fits(use, copies or to_fetch).file.name
            absent += [name] * (not copies)
            if own or not is_replaceable or has_trait(use.node.type, "loads-gguf-model"):
                edits.append(use.set_to(name))
                edits += [SetValue(use.node.id, "quantization", "disabled")] * (
                    "quantization" in use.node.inputs
                )
            else:
                edits += self._with_loader(use, loader, {name_input.name: name})
        is_loader_new = any(isinstance(edit, AddNode | ReplaceNode) for edit in edits)
        step = self._swapping("gguf", chosen, edits)
        return step._replace(absent_nodes=[loader] * (is_loader_new and not installed), absent_files=absent)

    def _with_loader(self, use: FileUse, loader: str, values: dict[str, str]) -> list[Edit]:
        if use.file.folder != "checkpoints":
            return [ReplaceNode(use.node.id, loader, values)]
        # The checkpoint stays, for its text encoder and VAE.
        alias, takers = f"gguf{use.node.id}", self.graph.consumers.get(Link(use.node.id, 0), ())
        return [AddNode(alias, loader, values, use.node.id), *(Connect(*taker, alias) for taker in takers)]

    def _downloadable(self, use: FileUse) -> list[str]:
        """The GGUF copies that have a known source, tried under the names that such files usually have."""
        words, stem = model_words(use.name), use.name.rpartition(".")[0]
        # The name as it is written, up to the end of its last word that is not a precision.
        stem = stem[: stem.lower().rfind(words[-1]) + len(words[-1])] if words else stem
        stems = dict.fromkeys((stem, stem.replace("_", "-")))
        names = (f"{each}{joint}{grade}.gguf" for each in stems for joint in "-_" for grade in _GRADES)
        return [name for name in names if name.lower() in self.install.downloads]

    def _best_that_fits(self, use: FileUse, copies: Sequence[FileUse]) -> FileUse:
        stages = [s for s in self.estimate.stages if s.kind == "sampling" and s.weights[0].use is use]
        room = min(((self.card or 0) - stage.need + stage.weights[0].size for stage in stages), default=0)
        parameters = model_parameters(use.identity)
        fitting = (each for each in copies if memory.weights_of(each, parameters, self.install).size <= room)
        return next(fitting, copies[-1])

    def _block_swap(self) -> MemoryStep | None:
        """Only for a pack that loads its model whole. ComfyUI does the like for its own models unasked."""
        stages = {stage.node.id: stage for stage in self.estimate.stages if stage.kind == "sampling"}
        kind = class_for("swaps-blocks", self.graph.catalog)
        edits: dict[str, list[Edit]] = {}
        counts = []
        for each in self.passes:
            stage, model = stages.get(each.sampler.id), memory.model_of(each)
            if not (stage and model and stage.weights[0].size and memory.is_loaded_whole(each, model)):
                continue
            blocks, swapper = memory.blocks_in(model), memory.block_swapper(each)
            now = each.flows.value(swapper, memory.SWAP_INPUT) if swapper else 0
            excess = (stage.need - self.card) / stage.weights[0].size if self.card else 0.5
            if not is_number(now) or (count := min(blocks, int(now) + math.ceil(excess * blocks))) <= now:
                continue
            counts.append(count)
            spec = self.graph.spec(model.node)
            if swapper:
                edits[swapper.id] = self._set({Socket(swapper.id, memory.SWAP_INPUT): count})
            elif kind and spec and (into := input_for(spec, _SWAP_ARGUMENTS)):
                added = AddNode(f"swap{model.node.id}", kind, {memory.SWAP_INPUT: count}, model.node.id)
                edits[model.node.id] = [added, Connect(model.node.id, into, added.alias)]
        label = _SWAP.format(count=max(counts, default=0))
        return MemoryStep("block_swap", label, [edit for each in edits.values() for edit in each])

    def _numbers(self, role: str) -> list[Setting]:
        return [s for s in self.meaning.settings(role) if is_number(s.value) and s.value > 0]

    def _pixels(self) -> MemoryStep | None:
        widths, heights, family = self._numbers("width"), self._numbers("height"), self.meaning.family
        if not (widths and heights):
            return None
        pixels = widths[0].value * heights[0].value
        usual = math.prod(family.size) if family and family.size else pixels
        scale, grid = min(_SHRINK, math.sqrt(usual / pixels)), family.grid if family else COMMON_GRID
        width, height = (on_grid(side[0].value * scale, grid) for side in (widths, heights))
        # Far below its usual size a model draws badly.
        if max(width, height) < SMALLEST_SIDE or width * height < usual / 4:
            return None
        edits = edits_for(self.meaning, dict.fromkeys(widths, width) | dict.fromkeys(heights, height))
        return MemoryStep("pixels", _SMALLER.format(width=width, height=height), edits)

    def _frames(self) -> MemoryStep | None:
        settings, family = self._numbers("frames"), self.meaning.family
        step = family.frames.step if family and family.frames else COMMON_FRAME_STEP
        if not (settings and 1 < (frames := on_frame_grid(settings[0].value / 2, step)) < settings[0].value):
            return None
        edits = edits_for(self.meaning, dict.fromkeys(settings, frames))
        return MemoryStep("frames", _SHORTER.format(frames=frames), edits)


def case_steps(case: Case) -> MemorySteps:
    """An analysis for `Case.derive`. It knows no downloads, since looking them up would slow every check."""
    install = replace(case.install, downloads={})
    return MemorySteps(Meaning(case.graph, flows=case.derive(case_flows)), install, install.vram_bytes)


def memory_fixes(case: Case, *kinds: Kind) -> Iterator[Fix]:
    for step in case.derive(case_steps).of(*kinds):
        yield Fix(step.label, list(step.edits), "ask", step.swaps[0] if step.swaps else None)


def _bits(use: FileUse) -> float:
    return bits_per_weight(use.name, use.identity)


def _is_gguf(name: object) -> bool:
    return isinstance(name, str) and name.lower().endswith(".gguf")


def _is_same_model(first: str, second: str) -> bool:
    """Those who make GGUF files often reorder a name's words, and write Wan's "14B" as "A14B"."""
    ours, theirs = (sorted(w.replace("a14b", "14b") for w in model_words(name)) for name in (first, second))
    return bool(ours) and ours == theirs
