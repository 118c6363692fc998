"""Reads a message clause by clause. Each clause leaves its subject for the next."""

from dataclasses import asdict, replace
from functools import partial
from typing import Any

from agents.understanding import follow_ups, parts, questions
from agents.understanding.amounts import without_old_values
from agents.understanding.batches import read_batch
from agents.understanding.clause import Clause, clauses_of
from agents.understanding.context import Focus, MessageContext, focus_of
from agents.understanding.decimals import with_decimal
from agents.understanding.frames import read_frame
from agents.understanding.intents import Either, Hold, Intent, MessageReading, add_intent, recipes_among
from agents.understanding.jobs import has_new_picture, read_job
from agents.understanding.narrowing import narrowed
from agents.understanding.new_workflow import describes_its_input, read_new_workflow
from agents.understanding.pointing import is_about_a_node, read_fault, read_pointing
from agents.understanding.prompts import prompt_guess, read_prompt, read_swap, with_texts
from agents.understanding.quotations import read_quoting
from agents.understanding.remedies import read_taking
from agents.understanding.running import read_running
from agents.understanding.settings import read_settings, roles_in, subjects_in
from agents.understanding.sweeps import read_sweep
from agents.understanding.targets import stage_in, without_counts
from agents.understanding.this_workflow import read_about_workflow, read_label
from agents.understanding.wish_words import find
from nodewright import recipes as r
from nodewright.recipes.matches import matching
from tools.runtime.orders import Order
from tools.search.recommendations import search
from tools.sweep.sweeps import propose_sweep
from tools.workflow.undo import undo

_MOST_CLAUSES = 60
_TOLD = "value|part|memory"
_VALUES = (r.SetSetting, r.SetSize, r.SetLength, r.WeighLora, r.WeighPart)
_FROM_A_PICTURE = (r.AddControlNet, r.AddReference, r.ImageToImage, r.Inpaint, r.Outpaint)
#: Recipes whose values a further clause may give, with the words that such a clause may have.
_AMENDED = {
    r.AddLora: "model",
    r.HiresFix: "upscale",
    r.Upscale: "upscale|upscale_file",
    **dict.fromkeys(_FROM_A_PICTURE, "img2img|reference"),
}


def read(context: MessageContext) -> MessageReading:
    if not context.is_just_changed:
        context.focus = _spoken_of(context.previous) or context.focus
    if picked := read_label(context):
        return MessageReading([*picked])
    if settled := read_about_workflow(context):
        return MessageReading([*settled], is_loose=True)
    return _read_message(context)


def _read_message(context: MessageContext) -> MessageReading:
    plain = clauses_of(context.said)
    if plain[_MOST_CLAUSES:]:
        return MessageReading(unread=[context.said])
    if quoting := read_quoting(context, lambda words: _read_clauses(words, replace(context))):
        return quoting
    if context.said.fits("pasted_advice"):
        # It may be anyone's words, so what it says is only offered.
        advised = recipes_among(_read_clauses(context.said, context).intents)
        return MessageReading([questions.advice(context.said)], guesses=advised, is_loose=True)
    if batch := read_batch(context):
        orders, rest = batch
        before = _read_clauses(rest, replace(context, said=rest))
        return replace(before, intents=[*before.intents, *orders])
    if running := read_running(context, lambda rest: _read_clauses(rest, context)):
        return running
    if job := _job_on_a_picture(context):
        return job
    if wished := read_new_workflow(context, partial(_read_alone, context)):
        return MessageReading(wished, is_loose=True)
    if not context.bench.has_workflow and plain[1:] and plain[-1].fits("a_workflow_for_that"):
        purpose = context.said.before(plain[-1].tokens[0]).trimmed("light want").words
        return MessageReading([search.order(kind="workflows", query=purpose)], is_loose=True)
    reading = _read_clauses(_without_label(context.said), context)
    is_swept = any(isinstance(intent, Order) and "sweep" in intent.tool for intent in reading.intents)
    seems_swept = recipes_among(reading.intents) and any(each.fits("meant_as_a_sweep") for each in plain)
    return MessageReading([propose_sweep.order()], is_loose=True) if seems_swept and not is_swept else reading


def _job_on_a_picture(context: MessageContext) -> MessageReading | None:
    """With no workflow, a job starts from the attached picture. A video is better made from a template."""
    if (
        context.bench.has_workflow
        or not has_new_picture(context)
        or describes_its_input(context.said.message)
    ):
        return None
    reading = _read_clauses(context.said, replace(context))
    starts = any(each.is_job and each.recipe != "animate" for each in recipes_among(reading.intents[:1]))
    return reading if starts and not any(each.fits("request") for each in reading.unread) else None


def _read_alone(context: MessageContext, words: Clause) -> list[Intent]:
    """As if there were no workflow and no conversation."""
    return _read_clauses(words, MessageContext(context.bench, context.names, words, words.of([]))).intents


def _read_clauses(whole: Clause, context: MessageContext) -> MessageReading:
    reading, hints, clauses = MessageReading(), list[Intent](), clauses_of(with_texts(whole, context))
    alone = {"alone"} if not any(each.fits("request technical|quantity !keep") for each in clauses) else set()
    earlier, loras = whole.of([]), context.loras
    while clauses:
        if not is_about_a_node(clauses[0], context) and (job := read_job(clauses, context)):
            earlier, clauses, reading.is_loose = clauses[0], clauses[job[0] :], True
            _note(reading, earlier, job[1], context)
            continue
        count, sweep = read_sweep(clauses, context)
        if not sweep and (rejoined := with_decimal(clauses)):
            clauses = rejoined
            continue
        clause = earlier = _after(earlier, replace(clauses[0], facts=context.facts | alone), reading)
        clauses = clauses[count:]
        reading.is_loose |= clause.fits("stray|unmarked")
        clause = follow_ups.with_references(without_counts(_without_purpose(clause)), context)
        clause = follow_ups.with_direction(clause, context)
        if not sweep and _amends(reading.intents, clause):
            continue
        if implied := clause.pick("complaints"):
            words = [*map(clause.tokens[0].becomes, implied.split(",")), *clause.all("bit")]
            hints += _change(clause.of(words), context) or []
            _note(reading, clause, None, context)
        elif clause.fits("complaint !action|question", "a_motive"):
            # "Too strong" asks for less only where the message does not go on to say what it wants.
            hints += (_change(clause.without("quantity"), context) or []) if clause.fits("!past|if") else []
            _note(reading, clause, None, context)
        else:
            found: list[Intent] | None = [sweep] if sweep else _pointed_at(reading, clause, context)
            found = found or read_pointing(clause, context, _read_clause) or _read_clause(clause, context)
            found = found and [narrowed(each, whole if sweep else clause, context) for each in found]
            is_unsure = clause.fits("only_implied") and any(isinstance(each, _VALUES) for each in found or ())
            _note(reading, clause, None if is_unsure else found, context)
    if hints and not (reading.intents or any(each.fits("overrules_a_hint") for each in reading.unread)):
        return MessageReading(hints, is_loose=True)
    reading.intents = [
        _filled(w, reading, whole) for w in reading.intents if not _is_a_goal(w, reading, whole)
    ]
    for clause in [each for each in reading.unread if loras and each.fits("in_its_place")][:1]:
        _swap_loras(reading, clause, loras)
    return reading


def _is_a_goal(intent: Intent, reading: MessageReading, whole: Clause) -> bool:
    """As in "faster, 12 steps" and "bigger, add an upscaler", where another clause says how."""
    others = [each for each in recipes_among(reading.intents) if each != intent]
    if isinstance(intent, r.SetSize) and intent == r.SetSize(scale=intent.scale):
        return any(isinstance(each, r.Upscale | r.HiresFix) for each in others)
    if isinstance(intent, r.EditPrompt) and any(isinstance(each, r.AddLora) for each in others):
        return whole.fits("!field|text|and") and any(
            each.text in intent.text for each in whole.all("art style")
        )
    is_lighter = any(getattr(each, "name", each.recipe) in ("steps", "length", "size") for each in others)
    return intent == r.GoFaster() and is_lighter and whole.fits("!speed_lora|lora")


def _swap_loras(reading: MessageReading, clause: Clause, loras: list[str]) -> None:
    """In "I prefer clay, swap them" the added LoRA replaces the only one there. In any doubt the user picks."""
    for place, intent in enumerate(reading.intents):
        if isinstance(intent, r.AddLora) and not intent.replaces:
            swaps = [replace(intent, replaces=each) for each in loras]
            is_sure = not loras[1:] and clause.fits("replace|instead ~0")
            reading.intents[place] = swaps[0] if is_sure else Either([*swaps, intent])
            reading.unread = [each for each in reading.unread if not (is_sure and each == clause)]


def _after(earlier: Clause, clause: Clause, reading: MessageReading) -> Clause:
    """Carries over from the clause before its "no, wait", or the verb of "add A to this and B to that"."""
    is_correction = earlier.first("correction") and not earlier.trimmed().tokens
    verb = earlier.which("add remove") if clause.fits("after_and text|lora_file !action") else ""
    # After a request, "512x896?" is a proposal.
    mood = "request" if recipes_among(reading.intents) and clause.fits("a_proposal") else clause.mood
    return replace(clause, mood=mood, facts=clause.facts | {verb, "correction" if is_correction else ""})


def _note(
    reading: MessageReading, clause: Clause, intents: list[Intent] | None, context: MessageContext
) -> None:
    if not intents and clause.trimmed().tokens and clause.fits("!handing_over"):
        # A value that follows belongs to what was not understood, not to what was changed before.
        context.focus = [] if clause.fits("request ^add|^use stray") else context.focus
        reading.unread.append(clause)
        known = clause.without("word-file machinery" if clause.fits("technical|only_implied") else "")
        is_no_change = clause.fits("negation") or find("own_computer", clause.words)
        guess = None if is_no_change else _change(known, context)
        reading.guesses += recipes_among(guess or prompt_guess(clause))
    is_listed = all(token.has("number") for token in clause.tokens) and clause.fits("!correction")
    for intent in intents or ():
        add_intent(reading.intents, intent, is_listed=is_listed)
    if undo.order() in (intents or ()):
        context.is_undone = True
        added = [each.name for each in context.changed if each.recipe.get("replaces") == ""]
        context.loras = [name for name in context.loras if not any(matching(each, [name]) for each in added)]
    context.loras = context.loras + [each.name for each in intents or () if isinstance(each, r.AddLora)]
    changed = [focus_of(asdict(each)) for each in recipes_among(intents or [])]
    # In "28 and 6", after a question about two settings, each has its own.
    waiting = [each for each in context.focus[1:] if clause.fits("+named in_turn")]
    named = [] if clause.fits("keep") else _spoken_of(clause)
    context.focus = waiting or changed or named or context.focus


def _spoken_of(clause: Clause) -> list[Focus]:
    lora = clause.first("lora_file") if clause.fits("lora|name|of_strength|strength") else None
    subjects = [*subjects_in(clause, "setting-strength field part-plain model"), *["lora"] * bool(lora)]
    subjects += ["batch"] * clause.fits("wh at_once|wh>picture") + ["memory"] * clause.fits("memory")
    return [Focus(each, lora.text if lora and each == "lora" else "") for each in dict.fromkeys(subjects)]


def _filled(intent: Intent, reading: MessageReading, whole: Clause) -> Intent:
    """Fills in what other clauses gave: a picture's name, a factor, the character that is to stay, or the pass."""
    if isinstance(intent, r.Upscale | r.HiresFix) and intent.scale == type(intent)().scale:
        spare = [token for each in reading.unread if each.fits("a_factor") for token in each.all("times")]
        spare += [token for token in whole.all("times") if r.SetSize(scale=token.value) in reading.intents]
        intent = replace(intent, scale=spare[0].value) if spare else intent
        reading.unread = [each for each in reading.unread if not each.fits("a_factor")]
    if isinstance(intent, r.Restyle) and Hold("character") in reading.intents:
        intent = replace(intent, keep="character")
    for each in (each for each in reading.unread if each.fits("only_a_pass")):
        stage = stage_in(each)
        if isinstance(intent, r.SetSetting) and intent.stage == "all" and not intent.node:
            other: Any = "second" if stage == "first" else "first"
            intent = replace(intent, stage=other if each.fits("not") else stage)
    named = next((token.value for each in reading.unread for token in each.all("image_file")), "")
    return replace(intent, picture=named) if getattr(intent, "picture", None) == "" else intent  # type: ignore[type-var]


def _pointed_at(reading: MessageReading, clause: Clause, context: MessageContext) -> list[Intent] | None:
    """As in "someone recommended heun, let's try it": the verb is here, and its object in a remark before."""
    remarks = reading.unread or clauses_of(context.previous) * (
        clause.fits("try|yes|use|add|set") and not context.is_just_changed
    )
    told = [each for each in remarks[::-1] if each.fits(f"{_TOLD} !complaint|negation", "memory")]
    found: list[Intent] = []
    for each in told if clause.fits("pointing_back !ordinal") else ():
        verb = clause.all("action-keep polite repair instead")
        words = [*without_old_values(each).all(f"{_TOLD} setting content direction"), *verb]
        frame = read_frame if each.fits("memory") else _change
        if clause.fits("!repair") or each.fits("memory"):
            intents = frame(replace(each.of(words), mood="request"), context) or []
            found, reading.unread = found + intents, [c for c in reading.unread if not intents or c != each]
        if clause.fits("!those"):
            break
    return found or _with_its_object(reading, clause, context)


def _with_its_object(reading: MessageReading, clause: Clause, context: MessageContext) -> list[Intent]:
    """As in "I keep getting cars, put them in the negative" and "I don't need the comparer, delete it"."""
    pronoun = clause.first("it") if clause.fits("object_said_before") else None
    if not pronoun or not (earlier := clauses_of(context.said.before(clause.tokens[0]))):
        return []
    named = earlier[-1].trimmed("light action too", "light action picture")
    if clause.fits("field") and named.fits("depicts !technical"):
        named = named.of([pronoun.becomes("text", named.words)])
    found = _change(clause.of([*clause.without("it-action-field").tokens, *named.tokens]), context) or []
    reading.unread = [each for each in reading.unread if not found or each.tokens != earlier[-1].tokens]
    return found


def _without_label(said: Clause) -> Clause:
    """Leaves off a heading such as "draft settings:"."""
    colon = said.first("colon")
    return said.after(colon) if colon and said.before(colon).fits("a_label") else said


def _without_purpose(clause: Clause) -> Clause:
    """Leaves off an ending such as "for my banner"."""
    for link in clause.all("for") if clause.fits("request") else ():
        front, tail = clause.before(link), clause.after(link)
        is_whole = front.fits("amount|shape", "direction|name !replace", "technical add !replace")
        if is_whole and front.fits("!find") and tail.fits("an_idle_purpose"):
            return front.of([*front.tokens, *tail.all("instead" + " for_a_phone" * front.fits("portrait"))])
    return clause


def _read_clause(clause: Clause, context: MessageContext) -> list[Intent] | None:
    if clause.fits("taking_a_remedy"):
        return read_taking(clause, context)
    frames = (
        read_fault,
        follow_ups.read_pick,
        questions.read_next_search,
        follow_ups.read_going_back,
        read_swap,
        read_frame,
        follow_ups.read_holding,
    )
    if found := next(filter(None, (frame(clause, context) for frame in frames)), None):
        return found
    if named := questions.read_naming(clause):
        return [*named]
    if order := questions.read_question(clause, context):
        return [order]
    if clause.fits("!negation"):
        return _change(clause, context) if clause.fits("request") else None
    # "I don't want the LoRA" takes out what is there, and leaves the rest be.
    present = clause.which(" ".join(context.parts - {"video", "question", "detailer"}))
    is_gone = clause.fits("not_wanted") and (present or clause.fits("!technical", "lora_file|field"))
    gone = (parts.read_part(clause, context) or read_prompt(clause, context)) if is_gone else None
    return gone or ([Hold()] if clause.fits("setting|part|shape|option|command|of_size") else None)


def _change(clause: Clause, context: MessageContext) -> list[Intent] | None:
    holds: list[Intent] = []
    rest = clause.first("not keep")
    if rest and clause.before(rest).fits("value|way") and clause.after(rest).fits("setting|field !value"):
        holds, clause = [Hold(each) for each in roles_in(clause.after(rest))], clause.before(rest)
    bare = without_old_values(clause).without("undo restore" if clause.fits("to value") else "")
    # A node's whole title says more than a word of it that names a part.
    switch = parts.read_switch(clause, context)
    found = (switch if clause.fits("stray|tiled|node") else None) or parts.read_chain(clause)
    found = found or parts.read_part(bare, context) or switch
    found = found or read_settings(bare, context) or read_prompt(clause, context)
    locks = follow_ups.read_holding(clause.without("amount"), context) if clause.fits("lock") else None
    return [*found, *holds, *(locks or ())] if found else None


def _amends(intents: list[Intent], clause: Clause) -> bool:
    """Takes "strength 0.7" or "denoise 0.4" into what the clause before it added, as it does "fog" after "add rain"."""
    for last in recipes_among(intents[-1:]):
        if isinstance(last, r.EditPrompt) and last.how == "append" and clause.fits("one_more_tag"):
            intents[-1] = replace(last, text=f"{last.text}, {clause.words}")
            return True
        if isinstance(last, r.EditPrompt) and last.how == "remove" and clause.fits("in_place_of_the_removed"):
            intents[-1] = replace(
                last, text=clause.trimmed("light action").words, how="replace", old=last.text
            )
            return True
        words = f"quantity|strength|denoise|image_file|{_AMENDED.get(type(last))}"
        is_detail = type(last) in _AMENDED and clause.fits(f"a_detail ={words}")
        if is_detail and clause.without("file").fits("~1") and (amended := parts.filled(last, clause)):
            intents[-1] = amended
            return True
    return False
