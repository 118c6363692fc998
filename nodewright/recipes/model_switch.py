"""Recipes that change the model, within its family or to another, and the VAE."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

from nodewright.families import FAMILIES, Family, Identity, family_of_name
from nodewright.families.names import says, variants_of_name
from nodewright.families.parts import TEXT_ENCODERS
from nodewright.graph.files import is_model_name
from nodewright.graph.view import Link, Socket
from nodewright.packs.roles import has_trait
from nodewright.recipes.base import Recipe
from nodewright.recipes.draft import Draft, with_slot
from nodewright.recipes.errors import RecipeError
from nodewright.recipes.family_switch import LoadedModels, rebuild
from nodewright.recipes.matches import letters, listed, matching, most_like
from nodewright.recipes.memory import use_gguf
from nodewright.recipes.values import use_settings
from nodewright.semantics.passes import Pass
from nodewright.text import msg

_NO_MODEL = msg(
    "No {name} model is installed. Put one in ComfyUI's models/checkpoints or models/diffusion_models folder."
)
_MISSING_PART = msg("{family} also needs {file} in ComfyUI's models/{folder} folder, and it is not there.")
_CANNOT = msg(
    "This workflow cannot be carried over to {family}: they are built too differently. Ask for a new {family} workflow."
)
_PACKS_OWN = msg(
    "{node} is a pack's own sampler, or is fed by a pipe, so I cannot rebuild it for {family}. "
    "Ask for a new {family} workflow."
)
_SAME_SIZE = msg("The size was left as it is. {family} works best near {size}.")
_ALREADY = msg("It already uses {name}.")
_NO_VAE = msg("No installed VAE called {name} suits this model. These do: {names}.")
_NO_VAE_AT_ALL = msg("No VAE that suits this model is installed. Put one in ComfyUI's models/vae folder.")
_HOLDS_NO_VAE = msg(
    "This workflow's model has no VAE of its own that I could connect, so it needs a VAE file."
)
_ALREADY_OWN = msg("It already uses the checkpoint's own VAE.")
_FOLDERS = ("checkpoints", "diffusion_models")
#: Models for one special task, which are chosen only by name.
SPECIAL = (
    r"\w*inpaint\w*|edit|kontext|fill|canny|depth|layered|control|refiner|unclip|cosxl|vace|fun|flf2v|s2v|animate|"
    r"scail|ati|move|dancer|bernini|humo|forcing|kv|e1|low( noise)?|krea"
)
#: These trade quality for speed, which nobody asked for.
_DISTILLED = r"turbo|lightning|schnell|dmd2|hyper|lcm"
_OFFICIAL = "sd xl base 1 0 v1 5 pruned emaonly flux1 dev fp8 fp16 scaled large turbo full"


class InstalledModel(NamedTuple):
    folder: str
    name: str
    identity: Identity


@dataclass(frozen=True)
class UseModel(Recipe):
    """Move to another model, keeping the prompts. `name` is a family ("SDXL", "Flux schnell", "Wan 2.2") or
    part of an installed file's name."""

    name: str
    recipe: Literal["model"] = "model"
    title = msg("Change the model")

    def write(self, draft: Draft) -> None:
        if re.search(r"(?i)gguf|(?<![a-z])q\d", self.name) and use_gguf(draft, self.name):
            return
        stage, model = draft.first, self._find(draft)
        old, family = stage.pipeline.model, model.identity.family
        if old and old.file.name == model.name:
            raise RecipeError(_ALREADY.format(name=old.name))
        is_alike = family is None or stage.family is None or _is_interchangeable(draft, model)
        if old and is_alike and old.file.folder == model.folder:
            self._swap(draft, old.file.name, model)
        elif family and _can_carry(draft, family):
            near = old.node.id if old else stage.sampler.id
            rebuild(draft, family, model.identity.variants, load_models(draft, family, model, near))
        elif family and old and old.file.folder == model.folder and _takes_either(draft, family):
            self._swap(draft, old.file.name, model)
            draft.notes.append(
                _SAME_SIZE.format(family=family.name, size="×".join(map(str, family.size or ())))
            )
        elif family and (own := [each for each in draft.stages if not _can_be_rebuilt(draft, each)]):
            raise RecipeError(
                _PACKS_OWN.format(family=family.name, node=draft.graph.label(own[0].sampler.id))
            )
        else:
            raise RecipeError(_CANNOT.format(family=family.name if family else model.name))

    def _find(self, draft: Draft) -> InstalledModel:
        models = installed_models(draft)
        family, rest = _family_in(self.name)
        current = draft.first.pipeline.model
        if family is None:
            names = matching(self.name, (model.name for model in models))
            found = [model for name in names for model in models if model.name == name]
            found.sort(
                key=lambda m: (
                    m.identity.family is not draft.family,
                    bool(current) and m.folder != (current and current.file.folder),
                )
            )
        elif family is draft.family and not rest:
            raise RecipeError(_ALREADY.format(name=family.name))
        else:
            found = _of_family(draft, family, rest, [m for m in models if m.identity.family is family])
        if not found:
            raise RecipeError(_NO_MODEL.format(name=self.name))
        return found[0]

    def _swap(self, draft: Draft, old: str, model: InstalledModel) -> None:
        settings = draft.first.pipeline.settings
        nodes = {each.id: each for each in (*draft.running, *draft.flows.wires.running)}.values()
        for use in draft.files_used(model.folder, by=nodes):
            if use.file.name == old:
                draft.set(Socket(use.node.id, use.input), model.name)
        draft.refresh()
        if (new := draft.first.pipeline.settings) and settings and new.steps_range != settings.steps_range:
            use_settings(draft, new)


def installed_models(draft: Draft) -> list[InstalledModel]:
    return [InstalledModel(f, name, draft.identity(f, name)) for f in _FOLDERS for name in draft.files(f)]


def _family_in(words: str) -> tuple[Family | None, str]:
    """The family that some words name, and the remaining words, which pick one of its models."""
    if re.search(r"\.[a-z]{3,11}$", words):
        return None, ""
    spelt = re.sub(r"(?i)stable[ -]?diffusion ?", "sd", words)
    wanted = letters(spelt)
    exact = next((f for f in FAMILIES.values() if wanted in (letters(f.id), letters(f.name))), None)
    short = FAMILIES.get({"wan": "wan22", "klein": "flux2"}.get(wanted, ""))
    family = exact or short or family_of_name(spelt, hints=False)
    own = r"sd ?(xl|1\.?5|2\.?1?|3(\.?5)?)?|flux[ .]?[12]?|qwen|z[ -]?image|wan ?(2\.?[12])?|image|model"
    return family, "" if exact else " ".join(re.sub(rf"(?i)\b(?:{own})\b|[-_]", " ", spelt).split())


def _of_family(draft: Draft, family: Family, rest: str, models: list[InstalledModel]) -> list[InstalledModel]:
    task = "i2v" if any("start_image" in node.inputs for node in draft.first.latents) else "t2v"
    names = matching(rest, (m.name for m in models)) if rest else [m.name for m in models]
    names = [name for name in names if not {"t2v", "i2v"} - {task} & variants_of_name(name, family)]
    plain = [name for name in names if not says(name, SPECIAL)]
    ranked = most_like(_OFFICIAL, plain or (names if rest else []))
    found = [model for name in ranked for model in models if model.name == name]
    return sorted(
        found, key=lambda m: (not is_complete(draft, family, m), not rest and says(m.name, _DISTILLED))
    )


def _is_interchangeable(draft: Draft, model: InstalledModel) -> bool:
    family, variants = model.identity.family, draft.first.pipeline.variants
    if family is None or family is not draft.family:
        return False
    return family.encoders_for(variants) == family.encoders_for(model.identity.variants)


def _takes_either(draft: Draft, family: Family) -> bool:
    """Whether the checkpoint can simply be swapped between SD1.5 and SDXL: no other node or file is tied to
    one."""
    nodes = draft.flows.wires.running
    files = {value for node in nodes for _, value in node.values() if is_model_name(value)}
    is_bound = any(has_trait(node.type, "fits-one-family") for node in nodes)
    return (
        {family.id, draft.family and draft.family.id} == {"sd15", "sdxl"} and len(files) == 1 and not is_bound
    )


def _can_carry(draft: Draft, family: Family) -> bool:
    source, stage = draft.family, draft.first
    if "own-graph" in family.traits or family.media not in ("image", "video") or stage.edits_picture:
        return False
    if not all(_can_be_rebuilt(draft, each) for each in draft.meaning.running_passes if not each.is_remote):
        return False
    is_plain_video = all(
        n.id in draft.flows.samplers or has_trait(n.type, "starts-plain-video") for n in stage.latents
    )
    return (source.media if source else "image") == family.media and (
        family.media == "image" or is_plain_video
    )


def _can_be_rebuilt(draft: Draft, stage: Pass) -> bool:
    """Whether a core sampler can replace this pass. A pipe would keep the old model, and a pack's sampler has
    more outputs."""
    wires, spec = draft.flows.wires, draft.graph.spec(stage.sampler)
    is_simple = spec and spec.is_core and all(o.kind == "LATENT" for o in wires.outputs[stage.sampler.id])
    is_piped = any(map(wires.takes_pipe, wires.upstream([stage.sampler])))
    return stage.is_plain and not is_piped and bool(is_simple or stage.retouches)


def _parts(draft: Draft, family: Family, model: InstalledModel) -> tuple[list[str], str | None]:
    """The text encoders and the VAE to load besides the model."""
    is_whole = model.folder == "checkpoints"
    encoders: list[str] = []
    if not is_whole or model.identity.has_clip is False:
        if not family.encoders:
            raise RecipeError(_CANNOT.format(family=family.name))
        encoders = [
            _encoder(draft, family, kind) for kind in family.encoders_for(model.identity.variants)[0].kinds
        ]
    if is_whole and model.identity.has_vae is not False:
        return encoders, None
    space = family.latent.id if family.latent else ""
    vaes = [name for name in draft.files("vae") if space in draft.identity("vae", name).latents]
    if not vaes and space != "pixels":
        raise RecipeError(
            _MISSING_PART.format(family=family.name, file=family.vae_file or "VAE", folder="vae")
        )
    return encoders, most_like(family.vae_file or "", vaes)[0] if vaes else "pixel_space"


def _encoder(draft: Draft, family: Family, kind: str) -> str:
    usual = TEXT_ENCODERS[kind]
    names = [n for n in draft.files("text_encoders") if draft.identity("text_encoders", n).encoder is usual]
    if not names:
        raise RecipeError(
            _MISSING_PART.format(family=family.name, file=usual.file or usual.name, folder="text_encoders")
        )
    return most_like(usual.file or "", [name for name in names if says(name, family.names)] or names)[0]


def is_complete(draft: Draft, family: Family, model: InstalledModel) -> bool:
    try:
        _parts(draft, family, model)
    except RecipeError:
        return False
    return True


def load_models(draft: Draft, family: Family, model: InstalledModel, near: str) -> LoadedModels:
    encoders, vae = _parts(draft, family, model)
    names = [model.name]
    if "high-noise" in model.identity.variants:
        low = re.sub("(?i)high", "low", model.name)
        names += [name for name in draft.files(model.folder) if name.lower() == low.lower()]
        if len(names) == 1:
            raise RecipeError(_MISSING_PART.format(family=family.name, file=low, folder=model.folder))
    kind, key = (
        ("CheckpointLoaderSimple", "ckpt_name")
        if model.folder == "checkpoints"
        else ("UNETLoader", "unet_name")
    )
    models = [draft.add(kind, near, **{key: name}) for name in names]
    clip: Link = with_slot(models[0], 1)
    if encoders:
        choice = family.encoders_for(model.identity.variants)[0]
        files = {f"clip_name{n if len(encoders) > 1 else ''}": name for n, name in enumerate(encoders, 1)}
        clip = draft.add(choice.loader, near, type=choice.type if len(encoders) < 3 else None, **files)
    return LoadedModels(
        models, clip, draft.add("VAELoader", near, vae_name=vae) if vae else with_slot(models[0], 2)
    )


@dataclass(frozen=True)
class UseVae(Recipe):
    """Use another installed VAE, by part of its file name. With no name, the checkpoint's own (baked) VAE."""

    name: str = ""
    recipe: Literal["vae"] = "vae"
    title = msg("Change the VAE")

    def write(self, draft: Draft) -> None:
        if not self.name:
            _use_own_vae(draft)
            return
        space = draft.family and draft.family.latent

        def suits(name: str) -> bool:
            spaces = draft.identity("vae", name).latents
            return not (space and spaces) or space.id in spaces

        fitting = [name for name in draft.files("vae") if suits(name)]
        found = most_like(self.name, matching(self.name, fitting))
        if not fitting:
            raise RecipeError(_NO_VAE_AT_ALL)
        if not found:
            raise RecipeError(_NO_VAE.format(name=self.name, names=listed(fitting)))
        if own := _vae_input(draft):
            draft.set(own, found[0])
        else:
            vae = draft.vae(draft.first)
            draft.divert(vae, draft.add("VAELoader", vae.node, vae_name=found[0]))


def _use_own_vae(draft: Draft) -> None:
    graph, model = draft.graph, draft.first.pipeline.model
    if not model or model.file.folder != "checkpoints" or model.identity.has_vae is False:
        raise RecipeError(_HOLDS_NO_VAE)
    own = next((each for each in graph.outputs_of(model.node) if graph.output_type(each) == "VAE"), None)
    # An all-in-one loader lists the checkpoint's VAE among the files.
    choice = graph.input_specs(model.node).get("vae_name")
    baked = next(
        (each for each in (choice and choice.options) or () if letters(str(each)) == "bakedvae"), None
    )
    if not baked and (choice or not own):
        raise RecipeError(_HOLDS_NO_VAE)
    is_chosen = not baked or draft.value(Socket(model.node.id, "vae_name")) == baked
    old = draft.first.vae if baked else draft.vae(draft.first)
    if is_chosen and (old == own or not (old and own)):
        raise RecipeError(_ALREADY_OWN)
    if not is_chosen:
        draft.set(Socket(model.node.id, "vae_name"), baked)
    if old and own and old != own:
        draft.divert(old, own)
        draft.drop_orphans()


def _vae_input(draft: Draft) -> Socket | None:
    """Where the VAE's file is chosen: on its own loader, or on an all-in-one."""
    link = draft.first.vae or next((load.link for load in draft.first.pipeline.models), None)
    if link is None:
        return None
    names = [use.input for use in draft.flows.files.get(link.node, ()) if use.file.folder == "vae"]
    inputs = draft.graph.nodes[link.node].inputs
    return next((Socket(link.node, name) for name in (*names, "vae_name") if name in inputs), None)
