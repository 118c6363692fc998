"""The way from a loader through LoRAs and patches to a sampler."""

from nodewright.graph.view import Link
from nodewright.rules.linking.evidence.base import evidence
from nodewright.rules.linking.evidence.leftovers import unused_output
from nodewright.rules.linking.lineage import gives, line_of
from nodewright.rules.linking.opening import Opening
from nodewright.text import Text

_SAME_LOADER = Text("the sampler's other parts come from there too", "采样器的其他部分也来自那里")
_LAST_LORA = Text("it comes after the last LoRA", "它位于最后一个 LoRA 之后")


@evidence(_SAME_LOADER)
def same_checkpoint(at: Opening, link: Link) -> float:
    """1 if it comes from the same loader as the sampler's other parts, -1 if from another checkpoint."""
    if not at.partner_line:
        return 0
    *_, loader = line_of(at.draft, link)
    if loader in at.partner_line:
        return 1
    is_whole = all(
        gives(at.draft, i, kind) for i in (loader, at.partner_line[-1]) for kind in ("MODEL", "CLIP")
    )
    is_spare = at.is_dead_end(link.node) or (at.kind == "MODEL" and unused_output(at, link))
    return -(is_whole and not is_spare)


@evidence(_LAST_LORA)
def same_last_lora(at: Opening, link: Link) -> float:
    """A LoRA changes model and text encoder together, so both are taken from after the last one."""
    if at.kind not in ("MODEL", "CLIP"):
        return 0
    last = next((node_id for node_id in at.partner_line if gives(at.draft, node_id, at.kind)), None)
    if last is None or at.draft.is_behind(last, at.node.id):
        return 0
    line = list(line_of(at.draft, link))
    is_one_chain = line[-1] in at.partner_line and last != line[-1]
    return is_one_chain and (1 if last in line else -1)


@evidence()
def passed_over_part(at: Opening, link: Link) -> float:
    """A checkpoint's own VAE or text encoder that nothing uses, while one is loaded separately."""
    if at.kind not in ("VAE", "CLIP") or at.draft.users[link] or not gives(at.draft, link.node, "MODEL"):
        return 0
    loaders = (other.node for other in at.candidates if not at.draft.feeds[other.node])
    return not at.draft.feeds[link.node] and any(not gives(at.draft, loader, "MODEL") for loader in loaders)


@evidence()
def mid_chain(at: Opening, link: Link) -> float:
    """A LoRA, patch or other step goes on from it, and the input could take that step's result."""
    draft, kind = at.draft, at.draft.kinds[link]
    if kind not in ("MODEL", "CLIP"):
        return 0
    steps = (draft.nodes[user.node] for user in at.users(link) if not draft.is_behind(user.node, at.node.id))
    return any(draft.kinds[out] == kind for step in steps for out in draft.graph.outputs_of(step))
