"""The fallback when no pattern fits: ranks tools by how similar their example sentences are to the message."""

import math
from collections import Counter
from contextlib import suppress
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from agents.understanding.clause import Clause
from agents.understanding.context import MessageContext
from agents.understanding.lexicon import lexicon
from agents.understanding.questions import KINDS, advice
from agents.understanding.tokens import Names, is_latin, tokenize
from nodewright.errors import ModelError
from tools.history.snapshots import show_history
from tools.install.plan_card import list_missing
from tools.run.runs import run_workflow
from tools.runtime.orders import Choice, Order
from tools.search.explanations import explain
from tools.search.recommendations import search
from tools.sweep.sweeps import propose_sweep
from tools.workflow.inspection import check_workflow
from tools.workflow.repairs import REPAIR, repair_workflow
from tools.workflow.undo import send_to_comfyui, undo

if TYPE_CHECKING:
    from indexes.embedders import Embedder

#: How like an example a message must be to be carried out, and to be offered.
_ALIKE, _NEAR = 0.5, 0.3
_FEW_WORDS = 5
_NO_QUOTES = str.maketrans(dict.fromkeys('"“”「」', " "))
_SHOWN = {"check": check_workflow, "explain": explain, "missing": list_missing, "sweep": propose_sweep}
_SHOWN |= {"history": show_history, "runs": show_history, "repair": repair_workflow}
#: Likeness is no proof, so these are only ever offered.
_TOOLS = _SHOWN | {"run": run_workflow, "undo": undo, "send": send_to_comfyui}
_embedded: dict[tuple[str, str], list[float]] = {}


def route(
    context: MessageContext, unread: list[Clause], *, is_held: bool
) -> tuple[list[Order], list[Choice]]:
    """What to do, or else what to offer."""
    said, bench, ranked = context.said, context.bench, _ranked(context)
    purpose, likeness = ranked[0]
    is_broken = any(each.fits("broken !supposition|find") for each in unread) and said.fits("!scope")
    if is_broken:
        purpose, likeness = "repair", 1
    # A repair changes the workflow, so it takes a word for something broken, or a workflow brought just now.
    is_brought = bench.is_as_opened and bench.wants_report
    if purpose == "repair" and (is_held or not (is_broken or (is_brought and likeness > 2 * _NEAR))):
        purpose = "check"
    is_alike = likeness >= _ALIKE
    if (is_alike and purpose == "advise") or (
        not is_broken and said.fits("symptom|slow|memory !action", "why|how_to")
    ):
        return [advice(said), *[REPAIR] * is_brought], []
    if is_alike and purpose == "search" and said.fits("!replace|add|remove"):
        return [search.order(kind=KINDS.get(said.which(" ".join(KINDS)), "nodes"), query=said.words)], []
    asked = said.of(tokenize(said.message.translate(_NO_QUOTES), context.names))
    if asked.fits("ask|particle setting-plain|option !^polite"):
        return [advice(asked)], []
    near = [purpose, *(name for name, score in ranked[1:3] if score >= _NEAR)] if likeness >= _NEAR else []
    orders = {n: _TOOLS[n].order(**({"of": n} if n == "runs" else {})) for n in near if n in _TOOLS}
    # A short message can be like an example by one word alone.
    if is_alike and purpose in _SHOWN and (is_broken or said.fits("!~1") or len(said.tokens) > _FEW_WORDS):
        return [orders[purpose]], []
    return [], [Choice(_TOOLS[name].title, (order,)) for name, order in orders.items()]


def _ranked(context: MessageContext) -> list[tuple[str, float]]:
    """Each purpose with its likeness from 0 to 1, the best first."""
    message, examples, services = context.said.message, lexicon().examples, context.bench.services
    asked = _by_words(message)
    scores = [sum(w * asked.get(term, 0) for term, w in _by_words(each).items()) for _, each in examples]
    with suppress(ModelError):
        embedder = services.knowledge.vectors.embedder() if services.may_use_vectors else None
        if embedder and (embedder.reads_chinese or is_latin(message)):
            scores = [
                max(a, (a + b) / 2) for a, b in zip(scores, _by_meaning(message, embedder), strict=True)
            ]
    best = {purpose: score for score, (purpose, _) in sorted(zip(scores, examples, strict=True))}
    return sorted(best.items(), key=lambda pair: -pair[1])


def _by_meaning(message: str, embedder: "Embedder") -> list[float]:
    keys = [(embedder.model_name, each) for _, each in lexicon().examples]
    new = [key for key in keys if key not in _embedded and (embedder.reads_chinese or is_latin(key[1]))]
    _embedded.update(zip(new, embedder.get_text_embedding_batch([text for _, text in new]), strict=True))
    asked = embedder.get_query_embedding(message)
    return [embedder.similarity(asked, _embedded[key]) if key in _embedded else 0 for key in keys]


def _terms(message: str) -> Counter[str]:
    """A known word counts as its meanings, so that one language's examples serve the other too."""
    terms: Counter[str] = Counter()
    for token in (each for each in tokenize(message, Names()) if not each.has("chat break")):
        meanings = {token.text.lower()[:5]} if token.has("word") else token.tags - lexicon().meanings.keys()
        terms.update(dict.fromkeys(meanings, 1 / math.sqrt(len(meanings) or 1)))
    return terms


@cache
def _frequencies() -> Counter[str]:
    return Counter(term for _, example in lexicon().examples for term in _terms(example))


@lru_cache(maxsize=512)
def _by_words(message: str) -> dict[str, float]:
    total = len(lexicon().examples)
    weights = {term: n * math.log(total / (_frequencies()[term] or 1)) for term, n in _terms(message).items()}
    length = math.hypot(*weights.values()) or 1
    return {term: weight / length for term, weight in weights.items()}
