"""Reads requests about LoRAs, and finds the model file that some words name."""

import re
from collections.abc import Callable

from agents.understanding.amounts import Quantity, amount_in
from agents.understanding.clause import Clause
from agents.understanding.context import MessageContext
from agents.understanding.intents import Either, Intent
from agents.understanding.tokens import is_latin
from indexes.query import parse_query
from nodewright.recipes import AddLora, GoFaster, Recipe, RemoveLora, WeighLora
from nodewright.recipes.matches import matching

_NOISE_HALF = re.compile("high|low", re.IGNORECASE)
_STRONGEST = _STEM = 5


def file_in(clause: Clause, context: MessageContext, part: str, tag: str) -> tuple[str, Clause]:
    """The file that the words name, and the clause without them."""
    if part == "lora" and (half := clause.which("high_noise low_noise")) and clause.fits("!add|name"):
        return half.removesuffix("_noise"), clause.without(f"{half} speed_lora file")
    if tokens := clause.all(f"{tag} text model_file"):
        sets = [set(token.value[tag]) for token in tokens if token.has(tag)]
        files, rest = set.intersection(*sets or [set()]), clause.without(tokens)
        words = " ".join(clause.of([token]).said for token in tokens)
        return files.pop() if len(files) == 1 else words, rest.without([rest.first("unknown")])
    # Else whatever describes it: the words between the verb and "LoRA", or the unknown ones.
    front = clause.before(anchor) if (anchor := clause.first(part)) else clause.of([])
    starts = front.all("add use try replace remove want set object the article to for with")
    span = (front.after(starts[-1]) if starts else front).trimmed("light action way-degree", "light style")
    span = span if span.fits("unknown|speed_lora|thing") else clause.of(clause.all("word content speed_lora"))
    if is_latin(span.words):
        return span.words, clause.without(span.tokens)
    english = parse_query(span.words, context.bench.services.knowledge.keywords.glossary).in_english
    # By its stem, "realistic" finds a file called "realism".
    names = (span.words, english, *(word[:_STEM] for word in english.split()[:1]))
    installed = (name for name in names if matching(name, context.bench.catalog.files.get("loras", ())))
    return next(installed, english or span.words), clause.without(span.tokens)


def sides_of(clause: Clause) -> tuple[Clause, Clause]:
    """What goes and what comes, in "swap A for B", "B instead of A" and "B, not A". Else nothing goes."""
    if pivot := clause.first("rather") or (clause.first("not") if clause.fits("request") else None):
        return clause.after(pivot), clause.before(pivot)
    links = [*clause.all("for with to"), *clause.all("replace")[::-1]] if clause.fits("replace") else []
    later = (
        each for each in map(clause.after, links) if each.fits("file|unknown|text|family|speed_lora|upscaler")
    )
    new = next(later, clause)
    return clause.without(new.tokens), new


def strength_in(clause: Clause) -> Quantity | None:
    amount = amount_in(clause)
    is_share = amount and amount.value < 1 and clause.fits("times add|use|times>strength !direction")
    return Quantity(amount.value) if amount and is_share else amount


def is_in_use(clause: Clause, context: MessageContext) -> bool:
    return any(name in context.loras for t in clause.all("lora_file") for name in t.value["lora_file"])


def read_lora(clause: Clause, context: MessageContext) -> Intent | None:
    old, new = sides_of(clause)
    name, rest = file_in(new, context, "lora", "lora_file")
    amount = strength_in(rest.without("add") if name and not is_in_use(new, context) else rest)
    strength = amount.value if amount and amount.how == "to" else None
    if not clause.fits("plain_lora") or rest.strays > (2 if name else 1) or abs(strength or 0) > _STRONGEST:
        return None
    is_there = is_in_use(new, context) or (
        new.fits("!lora_file") and bool(name and matching(name, context.loras))
    )
    if name and not is_there and (old.tokens or clause.fits("another_lora")):
        going = file_in(old, context, "lora", "lora_file")[0]
        swap = _for_one(going, old, context, lambda each: AddLora(name, strength, each or "*"))
        return swap if context.loras else AddLora(name, strength)
    if clause.fits("removal"):
        return _for_one(name, clause, context, lambda each: RemoveLora(each, clause.fits("kept_for_later")))
    if clause.fits("speed_lora faster|enabling !file"):
        return GoFaster(needs_lora=True)
    if clause.fits("enabling") and not amount:
        return AddLora(name or _last_named(context) or next(iter(context.loras_off), ""))
    is_new = clause.fits("add|use|try|want") and (name or clause.fits("!direction"))
    is_another = not is_there and (name or (is_new and not context.loras))
    if amount and is_another and context.loras and clause.fits("set|way !add|use|try|want"):
        # A value is given to what is there. These words name none of those, so the user says which.
        return Either(
            [*(WeighLora(amount.value, each, amount.how) for each in context.loras), AddLora(name, strength)]
        )
    if amount and not (name or context.loras or is_new or clause.fits("lora")):
        return None
    if amount and not (is_another and (strength is not None or clause.fits("add"))):
        return _for_one(name, clause, context, lambda each: WeighLora(amount.value, each, amount.how))
    if is_new or (
        name
        and rest.fits("~0")
        and (clause.fits("file|snake_case|^the|called|after_and|after_comma") or amount)
    ):
        return AddLora(name or _last_named(context) * clause.fits("it !article"), strength)
    return AddLora("", replaces="*") if clause.fits("replace") and not name else None


def _last_named(context: MessageContext) -> str:
    return next(
        (each.name for each in context.focus + context.changed if each.subject == "lora" and each.name), ""
    )


def _for_one(name: str, clause: Clause, context: MessageContext, recipe: Callable[[str], Recipe]) -> Intent:
    """The LoRA that is named, counted or was just spoken of. Of several, the user must pick."""
    if (nth := clause.first("ordinal")) and not name:
        name = next(iter(context.loras[nth.value - (nth.value > 0) :]), nth.text)
    if clause.fits("all") or any(token.has("plural") for token in clause.all("lora")):
        return recipe(name)
    if clause.fits("other") and not name and context.loras:
        rest = [each for each in context.loras if each not in matching(_last_named(context), context.loras)]
        return recipe(rest[0]) if len(rest) == 1 else Either([*map(recipe, rest or context.loras)])
    # One that could not be added is still the one that is meant.
    is_meant = matching(_last_named(context), context.loras) or clause.fits("+question +named")
    is_talked_of = context.is_just_changed and clause.fits("@lora") and not context.pointed_at
    name = name or context.selected_lora * bool(context.loras[1:] and not is_talked_of)
    name = name or _last_named(context) * bool(is_meant)
    is_clear = name or len({_NOISE_HALF.sub("", each) for each in context.loras}) < 2
    return recipe(name) if is_clear else Either([recipe(each) for each in context.loras])
