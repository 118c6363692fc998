"""Recipes that set numbers and options by role, and the seed."""

import random
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any, Literal

from nodewright.families.table import SamplerSettings
from nodewright.graph.edits import SetMode
from nodewright.graph.sampler_names import translate_sampler, translate_scheduler
from nodewright.graph.specs import InputSpec
from nodewright.graph.view import Node, Socket
from nodewright.packs.roles import role_facts
from nodewright.recipes.base import Recipe
from nodewright.recipes.draft import Draft, with_slot
from nodewright.recipes.errors import NeedsName, RecipeError
from nodewright.recipes.matches import listed, nodes_called
from nodewright.recipes.targets import hires_scripts, only_one, retouchers, script_input
from nodewright.rules.spelling import read_number, same_options
from nodewright.semantics.model_files import is_number
from nodewright.semantics.passes import Pass, value_inputs
from nodewright.semantics.settings import Setting
from nodewright.text import msg

How = Literal["to", "times", "plus"]

NO_SETTING = msg("This workflow has no {name} to set.")
COMPUTED = msg("{name} is worked out while the workflow runs. Name the exact value that you want.")
_NOT_THERE = msg("There is no {name} to set in {nodes}.")
_NO_OPTION = msg("{name} has no option {value}. It has: {options}.")
_NO_NUMBER = msg("{name} takes a number, not {value}.")
_NO_SUCH_PASS = msg("This workflow has no second pass.")
_NO_DETAILER = msg("This workflow has no detailer.")
_GUIDANCE_INSTEAD = msg("This workflow has no cfg, so its guidance was set.")
_STEP_MARKS = ("start_at_step", "end_at_step", "step")
#: An end step this high means "to the end".
_OPEN_END = 1000
#: A model with no cfg has guidance in its place, and the reverse.
STAND_INS = {"cfg": "guidance", "guidance": "cfg"}
_SEEDS = 2**32


@dataclass(frozen=True)
class SetSetting(Recipe):
    """Set a number or option. `name` is steps, cfg, guidance, denoise, sampler, scheduler, batch, fps,
    clip_skip, or any input's own name. `how` can multiply or add instead. `node` is an id or title, `stage`
    picks a pass (second is the hires fix, face a detailer); with neither, all main passes are set."""

    name: str
    value: bool | int | float | str
    how: How = "to"
    node: str = ""
    stage: Literal["all", "first", "second", "face", "upscale"] = "all"
    recipe: Literal["set"] = "set"
    title = msg("Set a value")

    def write(self, draft: Draft) -> None:
        if not self.node and (nodes := self._side_nodes(draft)):
            replace(self, node=f"#{only_one(draft, nodes, 'node').id}").write(draft)
            return
        named = nodes_called(draft.graph, self.node) if self.node else []
        if named and all(node.mode != "active" for node in named):
            # It stays switched off, and has the value when it is on again.
            awake = draft.attempt(SetMode(node.id, "active") for node in named)
            self.write(awake)
            draft.edits += awake.edits
            return
        stages = self._stages(draft)
        settings = self._settings(draft, None if self.stage == "all" or self.node else stages)
        if self.name == "denoise" and stages and not self.node:
            self._set_denoise(draft, stages)
            return
        if self.name == "guidance" and _lacks_guidance(draft, settings) and not self.node:
            self._add_guidance(draft, stages)
            return
        if not settings:
            self._add_what_holds_it(draft)
        changes = {setting: self._new_value(draft, setting) for setting in settings}
        draft.change(changes, control="fixed" if "seed" in self.name else None)
        _move_the_handover(draft, changes)
        if self.name == "cfg" and any(setting.role == "guidance" for setting in settings):
            draft.notes.append(_GUIDANCE_INSTEAD)

    def _side_nodes(self, draft: Draft) -> list[Node]:
        """The detailers, tiled upscalers or hires scripts, where they are meant rather than a main pass."""
        faces, tiles = ([each.sampler for each in retouchers(draft, kind)] for kind in ("face", "upscale"))
        scripts, has_second = hires_scripts(draft), any(stage.is_later for stage in draft.stages)
        match self.stage:
            case "face" if not faces:
                raise RecipeError(_NO_DETAILER)
            case "face":
                return faces
            case "upscale":
                return tiles or ([] if has_second else scripts)
            case "second":
                return [] if has_second else scripts or tiles
            case "all" if self.name == "denoise" and all(map(starts_from_noise, draft.stages)):
                return [*scripts, *tiles, *faces]
        return []

    def _stages(self, draft: Draft) -> list[Pass]:
        if self.stage == "all" or self.node:
            return draft.stages
        chosen = [stage for stage in draft.stages if stage.is_later == (self.stage != "first")]
        if not chosen:
            raise RecipeError(_NO_SUCH_PASS)
        return chosen

    def _settings(self, draft: Draft, stages: list[Pass] | None) -> list[Setting]:
        settings = draft.settings(self.name, stages) or draft.settings(
            STAND_INS.get(self.name, self.name), stages
        )
        if not self.node:
            return settings
        nodes = [node for node in nodes_called(draft.graph, self.node) if node.id in draft.graph.nodes]
        own = [socket for node in nodes for socket in value_inputs(draft.flows.wires, node, self.name)]
        own = own or [socket for node in nodes if (socket := script_input(node, self.name))]
        ids = {node.id for node in nodes}
        near = [s for s in settings if s.socket.node in ids or (s.place and s.place.node in ids)]
        return list(map(draft.setting_at, own)) or near

    def _new_value(self, draft: Draft, setting: Setting) -> Any:
        spec = draft.graph.input_spec(*setting.socket)
        if spec and spec.options is not None:
            return _option(spec, self.value)
        if spec is None and is_number(setting.value):
            spec = InputSpec(
                self.name, "INT" if self.name in ("steps", "batch", "seed") else "FLOAT", True, {}
            )
        if spec and spec.type in ("INT", "FLOAT"):
            return self._number(spec, setting.value)
        return str(self.value) if spec and spec.type == "STRING" else self.value

    def _number(self, spec: InputSpec, old: Any) -> float:
        given = self.value if is_number(self.value) else read_number(spec, self.value)
        if not isinstance(given, int | float) or not is_number(given):
            raise RecipeError(_NO_NUMBER.format(name=self.name, value=self.value))
        if self.name == "clip_skip":
            return -abs(round(given))
        number = new_number(self.name, old, given, self.how)
        if self.how != "to":
            number = max(number, spec.minimum or 0, 1 if self.name == "cfg" else 0)
            number = min(number, spec.maximum or number)
        if spec.type == "FLOAT":
            return round(number, 3)
        is_stuck = self.how == "times" and round(number) == old and number != old
        return int(old + (1 if number > old else -1)) if is_stuck else round(number)

    def _set_denoise(self, draft: Draft, stages: list[Pass]) -> None:
        """Set it on the passes that already denoise partly, if any, since one that starts from noise needs
        1."""
        if not isinstance(self.value, int | float):
            raise RecipeError(_NO_NUMBER.format(name=self.name, value=self.value))
        partial = [stage for stage in stages if stage.value("denoise") not in (None, 1)]
        for stage in partial or [stage for stage in stages if not stage.continues]:
            denoise = new_number(self.name, stage.value("denoise") or 1, self.value, self.how)
            set_denoise(draft, stage, round(denoise if self.how == "to" else min(denoise, 1), 3))

    def _add_guidance(self, draft: Draft, stages: list[Pass]) -> None:
        if not isinstance(self.value, int | float):
            raise RecipeError(_NO_NUMBER.format(name=self.name, value=self.value))
        guidance = new_number(self.name, draft.family and draft.family.guidance, self.value, self.how)
        for stage in stages:
            draft.insert("FluxGuidance", stage, stage.positive, "conditioning", "positive", guidance=guidance)

    def _add_what_holds_it(self, draft: Draft) -> None:
        amount = round(self.value) if isinstance(self.value, int | float) and not self.node else None
        clips = {load.link for stage in draft.stages for load in stage.pipeline.encoders}
        if amount and self.name == "batch" and draft.stages:
            for stage in draft.picture_stages():
                socket = stage.socket("latent_image")
                count = amount + (self.how == "plus")
                draft.insert("RepeatLatentBatch", stage, socket, "samples", "latent", amount=count)
        elif amount and self.name == "clip_skip" and clips:
            for clip in sorted(clips):
                draft.divert(
                    clip, draft.add("CLIPSetLastLayer", clip.node, clip=clip, stop_at_clip_layer=-abs(amount))
                )
        elif self.node and (nodes := nodes_called(draft.graph, self.node)):
            labels = listed(draft.graph.label(node.id) for node in nodes)
            raise RecipeError(_NOT_THERE.format(name=self.name, nodes=labels))
        else:
            raise RecipeError(NO_SETTING.format(name=self.name))


@dataclass(frozen=True)
class SetSeed(Recipe):
    """Set the seed to `value` and hold it there. With no value: `fixed` holds the present one, `new` draws
    another, `randomize` draws another on every run, `increment` counts up."""

    value: int | None = None
    mode: Literal["fixed", "new", "randomize", "increment"] = "fixed"
    recipe: Literal["seed"] = "seed"
    title = msg("Set the seed")

    def write(self, draft: Draft) -> None:
        settings = draft.settings("seed")
        if not settings:
            raise RecipeError(NO_SETTING.format(name="seed"))
        is_drawn = self.value is None and self.mode in ("new", "randomize")
        value = random.randrange(_SEEDS // 2) if is_drawn else self.value
        seeds = {setting: setting.value if value is None else value for setting in settings}
        if None in seeds.values():
            raise RecipeError(COMPUTED.format(name="seed"))
        draft.change(seeds, control=None if self.mode == "new" else self.mode)
        for node in (draft.graph.nodes[s.socket.node] for s in settings if self.mode == "fixed"):
            for name, option in role_facts(node.type).holds_seed.items():
                draft.suggest(Socket(node.id, name), option)


def starts_from_noise(stage: Pass) -> bool:
    is_given_a_picture = stage.retouches or any("Encode" in node.type for node in stage.own_latents)
    is_redrawing = is_given_a_picture or (stage.is_later and not stage.continues)
    return stage.value("denoise") in (None, 1) and not is_redrawing


def _lacks_guidance(draft: Draft, settings: list[Setting]) -> bool:
    """Whether the model takes a guidance value and runs on its default: raising cfg instead would spoil it."""
    takes_it = draft.family and draft.family.guidance and draft.first.value("cfg") in (1, None)
    return bool(takes_it) and all(setting.role != "guidance" for setting in settings)


def new_number(name: str, old: Any, given: float, how: How) -> float:
    if how == "to":
        return given
    if not is_number(old):
        raise RecipeError(COMPUTED.format(name=name))
    return float(old * given if how == "times" else old + given)


def _option(spec: InputSpec, value: Any) -> Any:
    options = spec.options or ()
    sampler = translate_sampler(str(value))
    spellings = (value, str(value), sampler and sampler[0], translate_scheduler(str(value)))
    found = [each for each in spellings if each in options] or same_options(spec, value)[:2]
    if not found or (len(set(found)) > 1 and found[0] not in spellings):
        alike = sorted((str(each) for each in options if str(value).lower() in str(each).lower()), key=len)
        shown = alike or get_close_matches(str(value).lower(), [*map(str, options)], len(options) or 1, 0)
        raise NeedsName(_NO_OPTION.format(name=spec.name, value=value, options=listed(shown)), "value", alike)
    return found[0]


def set_steps(draft: Draft, stages: Iterable[Pass], steps: int) -> None:
    changes = dict.fromkeys(draft.settings("steps", stages), steps)
    draft.change(changes)
    _move_the_handover(draft, changes)


def _move_the_handover(draft: Draft, changes: Mapping[Setting, Any]) -> None:
    """Where two samplers split the steps between them, move the split in proportion to the new count."""
    by_socket = {setting.socket: (setting, steps) for setting, steps in changes.items()}
    for stage in draft.meaning.every_pass:
        for setting, steps in [by_socket[socket] for socket in stage.inputs("steps") if socket in by_socket][
            :1
        ]:
            for mark in (draft.setting_at(socket) for name in _STEP_MARKS for socket in stage.inputs(name)):
                # One that is worked out follows by itself.
                if mark.place not in (None, setting.place) and not mark.sums:
                    _move_mark(draft, mark, setting.value, steps)


def _move_mark(draft: Draft, mark: Setting, old: Any, steps: int) -> None:
    at = mark.value
    if not (isinstance(old, int) and isinstance(at, int) and old > 0 and 0 < at < max(_OPEN_END, old + 1)):
        return
    if at < old:
        draft.change({mark: max(1, min(round(at * steps / old), steps - 1))})
    elif at == old or at < steps:
        draft.change({mark: steps})


def set_denoise(draft: Draft, stage: Pass, denoise: float) -> None:
    steps, start = stage.value("steps"), stage.socket("start_at_step")
    if settings := draft.settings("denoise", [stage]):
        draft.change({settings[0]: denoise})
    elif start and isinstance(steps, int):
        end = stage.value("end_at_step")
        last = min(end, steps) if isinstance(end, int) else steps
        draft.set(start, max(0, min(round(steps * (1 - denoise)), last - 1)))
    elif denoise != 1:
        sigmas = stage.socket("sigmas")
        split = draft.add(
            "SplitSigmasDenoise", stage.sampler.id, sigmas=draft.link(sigmas, "sigmas"), denoise=denoise
        )
        draft.feed(with_slot(split, 1), sigmas)


def use_settings(draft: Draft, settings: SamplerSettings) -> None:
    """Apply the sampler settings that suit a model or a speed LoRA, except those that are locked."""
    free = [s for s in draft.stages if not any(map(draft.is_locked, draft.settings("steps", [s])))]
    if free:
        set_steps(draft, free, settings.steps)
    for role, value in (
        ("cfg", settings.cfg),
        ("sampler", settings.sampler),
        ("scheduler", settings.scheduler),
    ):
        for setting in draft.settings(role):
            spec = draft.graph.input_spec(*setting.socket)
            if spec is None or spec.options is None or value in spec.options:
                draft.suggest(setting, value)
