"""Reads "this node", "these" and "its" as the nodes that are selected, or else the one last spoken of."""

from collections.abc import Callable, Sequence

from agents.understanding.clause import Clause
from agents.understanding.context import MessageContext
from agents.understanding.intents import Intent
from agents.understanding.settings import subjects_in
from agents.understanding.tokens import Token, joined, key_of
from nodewright.graph.view import Node
from nodewright.packs.roles import has_trait
from nodewright.semantics.model_files import is_number
from tools.search.explanations import explain
from tools.workflow.inspection import check_workflow
from tools.workflow.node_names import ask_for_node, is_of_kind
from tools.workflow.node_problems import check_node

Reader = Callable[[Clause, MessageContext], list[Intent] | None]

_KINDS = "sampler decoder latent prompt"


def read_pointing(clause: Clause, context: MessageContext, read: Reader) -> list[Intent] | None:
    """Reads the clause with the node's number in the pointer's place. None leaves it to be read as it stands."""
    if (pointer := pointer_in(clause, context)) is None:
        return None
    rest, nodes = clause.without(_spanned(clause, pointer)), meant_by(pointer, clause, context)
    if not (pointer.has("definite") or rest.fits("done_to_a_node|given_to_a_node")):
        return None
    if not nodes:
        return _with_no_node(pointer, rest, is_read=bool(read(clause, context)))
    if not (stand_ins := _stand_ins(pointer, rest, nodes, context)):
        return None
    before, context.pointed_at = context.pointed_at, nodes
    found = read(rest.of(sorted([*rest.tokens, *stand_ins], key=lambda token: token.start)), context)
    if not found and rest.fits("what_a_node_is"):
        found = [explain.order(subject=_ids(nodes))]
    context.pointed_at = nodes if found else before
    return found


def _with_no_node(pointer: Token, rest: Clause, *, is_read: bool) -> list[Intent] | None:
    """A change must wait for its node. A question about a fault is answered for all of them."""
    is_definite = pointer.has("definite")
    if (
        rest.fits("changing_a_node")
        if is_definite
        else rest.fits("switching_a_node|locking_a_node") and not is_read
    ):
        return [ask_for_node.order()]
    return [check_workflow.order()] if is_definite and rest.fits("why_red red") else None


def is_about_a_node(clause: Clause, context: MessageContext) -> bool:
    """In the sidebar, "delete this" takes nothing out of a picture."""
    pointer = pointer_in(clause, context) if context.bench.canvas else None
    rest = clause.without(_spanned(clause, pointer) if pointer else [])
    return pointer is not None and (pointer.has("definite") or rest.fits("switching_a_node"))


def read_fault(clause: Clause, context: MessageContext) -> list[Intent] | None:
    """As in "why is node 5 red?"."""
    node = clause.first("node_id")
    return [check_node.order(node=node.value)] if node and clause.fits("+workflow why_red") else None


def pointer_in(clause: Clause, context: MessageContext) -> Token | None:
    """The words that point, as one token. It is `definite` if they can mean nothing but a node."""
    if not context.bench.has_workflow or clause.fits("node_id"):
        return None
    for token in clause.all("this selected"):
        noun = clause.beside(token, 1, "chat number article of selected")
        is_noun = noun.has("node-broken") or _is_their_kind(noun, context)
        stands_alone = token.has("very_one") and context.selected
        if is_noun or stands_alone or (token.has("selected") and not noun.has("unknown technical")):
            last = noun if is_noun or noun.has("one") else token
            return joined(clause.message, token, last, "this definite")
    # Outside the editor, a bare "this" or "it" is the workflow or the last change.
    bare = clause.first("this") or clause.first("it its")
    is_bare = (
        bare and context.bench.canvas and not clause.beside(bare, 1, "").has("workflow picture video pack")
    )
    if not (bare and is_bare):
        return None
    return bare.becomes("this" if bare.has("this") else "it")


def _is_their_kind(noun: Token, context: MessageContext) -> bool:
    """As in "this sampler", where samplers are selected."""
    kind = next(filter(noun.has, _KINDS.split()), "")
    word = key_of(noun.text).removesuffix("s") if noun.has("word machinery") and noun.text[3:] else ""
    graph = context.bench.workflow.graph

    def fits(node: Node) -> bool:
        return (
            is_of_kind(node, kind)
            if kind
            else word in key_of(f"{node.type} {node.title or graph.title(node.id)}")
        )

    return bool(context.selected and (kind or word)) and all(map(fits, context.selected))


def _spanned(clause: Clause, pointer: Token) -> list[Token]:
    return [token for token in clause.tokens if pointer.start <= token.start < pointer.end]


def meant_by(pointer: Token, clause: Clause, context: MessageContext) -> Sequence[Node]:
    """ "This" is first of all the selection. "It" is first of all what was just said or done."""
    if pointer.has("this"):
        return context.selected or context.just_named or context.last_named * pointer.has("definite")
    if context.pointed_at or context.said.before(clause.tokens[0]).trimmed().tokens:
        return context.pointed_at
    ids = _ids(context.selected)
    is_of_the_talk = any(
        (context.is_just_changed or not each.recipe) and each.recipe.get("node") != ids
        for each in context.focus
    )
    # "Its cfg" is checked against the node, so it needs no such care.
    is_checked = clause.fits("setting-strength")
    return context.just_named or context.selected * (is_checked or not is_of_the_talk)


def _ids(nodes: Sequence[Node]) -> str:
    return ",".join(node.id for node in nodes)


def _stand_ins(pointer: Token, rest: Clause, nodes: Sequence[Node], context: MessageContext) -> list[Token]:
    """What the user would have said without pointing. Empty if these nodes cannot be what is meant."""
    number = pointer.becomes("name node_id", _ids(nodes))
    if rest.fits("done_to_a_node !value") or not rest.fits("request"):
        return [] if rest.fits("request undo") else [number]
    inside = context.inside(nodes)
    if rest.fits("text|depicts !setting|amount|option") and context.prompts_in(inside):
        return [pointer.becomes("field prompt")] if pointer.has("definite") or rest.fits("text !add") else []
    if rest.fits("quantity|way !setting-strength|part|shape|picture|at_once") and (
        what := _strength(pointer, inside)
    ):
        return [what, *[number] * what.has("input")]
    names = (
        subjects_in(rest, "setting")
        or ["sampler"] * rest.fits("a_sampler")
        or ["scheduler"] * rest.fits("option")
    )
    has_them = names and all(context.holders(name, inside) for name in names)
    return [number] if has_them or (names and pointer.has("definite")) else []


def _strength(pointer: Token, nodes: Sequence[Node]) -> Token | None:
    """What a bare number is for: a LoRA's or a ControlNet's strength, or a node's only number."""
    if len(nodes) != 1:
        return None
    if "lora_name" in nodes[0].inputs:
        return pointer.becomes("part lora")
    if has_trait(nodes[0].type, "adds-control"):
        return pointer.becomes("part controlnet")
    numbers = [name for name, value in nodes[0].values() if is_number(value)]
    return pointer.becomes("setting input", numbers[0]) if len(numbers) == 1 else None
