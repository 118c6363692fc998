"""Reads changes to the prompts. The user's words go in exactly as written."""

import re
from dataclasses import replace
from itertools import dropwhile, takewhile

from agents.understanding.clause import Clause, pieces_of, with_mood
from agents.understanding.context import MessageContext
from agents.understanding.grammar import grammar
from agents.understanding.intents import Intent
from agents.understanding.tokens import NOTHING, Token, is_latin, joined
from agents.understanding.wish_words import find
from nodewright.recipes import EditPrompt, Restyle
from nodewright.recipes.prompts import mentions
from nodewright.semantics.names import Side

#: What may stand between "prompt" and its words.
_LEADING = "chat action-symptom to in of with for object back also instead is words polite me correction own-the it all"
_LIST = re.compile("[,，、和]| (?:and|with|in|on) ")


def with_texts(whole: Clause, context: MessageContext) -> Clause:
    """Makes one token of a prompt that has no quotes around it, so that its commas and words are only its own."""
    whole = _with_plain_words(whole)
    if replace(whole, facts=context.facts).fits("of_the_prompt_just_shown"):
        verb = whole.all("replace set clear")[0]
        named = verb.becomes(" ".join([*verb.tags, "field", context.focus[0].subject]))
        whole = whole.of(named if token == verb else token for token in whole.tokens)
    for anchor in whole.all("field draw rewrite"):
        piece = next((each for each in pieces_of(whole) if anchor in each.tokens), None)
        if piece is None or with_mood(piece.before(anchor)).fits("wh|^aux-polite-can|supposition|negation"):
            continue
        if span := _text_before(whole, anchor) or _text_after(whole, piece, anchor, context):
            whole = _with_text(whole, span)
    return whole


def _with_plain_words(whole: Clause) -> Clause:
    """Marks what follows "add" as prompt words: "leaves" in "add falling leaves", or English after a Chinese verb."""
    for piece in pieces_of(whole):
        if not (verb := piece.first("add")):
            continue
        rest = piece.after(verb)
        span = rest.of(dropwhile(lambda t: t.has("light") and not is_latin(t.text), rest.tokens))
        span = span.trimmed("", "spoken")
        if is_latin(verb.text) and piece.fits("^add"):
            nouns = [token for token in rest.all("action-proposed") if token.has("plural inflected")]
            whole = whole.of(t.becomes("word") if t in nouns else t for t in whole.tokens)
        elif not is_latin(verb.text) and piece.fits("!field|technical") and span.fits("an_english_phrase"):
            whole = _with_text(whole, span)
    return whole


def _with_text(whole: Clause, span: Clause) -> Clause:
    tags = "text" if whole.beside(span.tokens[0], -1, "").has("colon") else "text unmarked"
    text = joined(whole.message, span.tokens[0], span.tokens[-1], tags, span.words)
    return whole.of([*whole.before(text).tokens, text, *whole.after(text).tokens])


def _text_before(whole: Clause, anchor: Token) -> Clause | None:
    """As in "add fog, rain and snow to the negative"."""
    link = whole.beside(anchor, -1, "the chat words own of")
    start = [NOTHING, *whole.before(link).all("add remove object stop ask text field replace take")][-1]
    if not (anchor.has("field") and link.has("to in from add") and start.has("add remove object take")):
        return None
    named = whole.before(link).after(start)
    if start.has("add") and named.fits("the_remedy ~0"):
        return None
    span = named.trimmed("chat words it also the in", "light-praise add")
    is_mixed = span.fits("break") and any(each.fits("no_more_prompt") for each in pieces_of(span))
    return span if span.fits("depicts|thing|praise") and not is_mixed else None


def _text_after(whole: Clause, piece: Clause, anchor: Token, context: MessageContext) -> Clause | None:
    """As in "change the prompt to a fox, golden hour, and use 25 steps"."""
    lead = whole.of(_lead(whole.after(anchor)))
    rest, front = whole.after([anchor, *lead.tokens][-1]), piece.before(anchor)
    if not rest.tokens or rest.tokens[0].has("text break vague field"):
        return None
    first, *others = pieces_of(rest)
    if anchor.has("rewrite"):
        is_led = lead.fits("colon") and first.fits("!technical")
    elif anchor.has("draw"):
        is_one_thing = first.fits("stray") if anchor.has("of") else (lead + first).fits("one_thing")
        is_led = is_one_thing and front.fits("~1") and first.fits("!technical")
        is_led &= piece.fits("!field|workflow")
    else:
        is_bare = front.fits("~0 !in|from|keep|lock") and first.fits("stray !is|past|broken")
        is_swap = lead.fits("!colon") and _replacement(piece.after(anchor), context)
        is_led = (lead.fits("leads_to_a_prompt") if lead.tokens else is_bare) and not is_swap
    ends = "no_more_prompt" if lead.fits("colon") else "no_more_prompt|after_stop|after_ask|the..is|past"

    def is_more(piece: Clause) -> bool:
        """Whether the prompt goes on. Chinese after an English prompt is addressed to us."""
        return not piece.fits(ends) and (piece.fits("latin") or not first.fits("latin"))

    last = [first, *takewhile(is_more, others)][-1].tokens[-1]
    # The measure word is the start of the phrase in "改成一只猫".
    start = [token for token in lead.tokens[-1:] if token.has("article") and lead.fits("!add")]
    span = rest.of([*start, *rest.before(last).tokens, last]).trimmed("", "spoken")
    is_prompt = span.fits("depicts|thing|praise !^broken") and (lead.fits("to") or span.fits("depicts"))
    return span if is_led and is_prompt else None


def _lead(rest: Clause) -> list[Token]:
    lead: list[Token] = []
    for token in rest.tokens:
        is_pause = token.has("comma") and (
            token.text.isspace() or rest.beside(token, 1).has("add-lead set-lead")
        )
        is_leading = token.has(_LEADING) or is_pause or (token.has("article") and not is_latin(token.text))
        # After "to" or a colon the prompt has begun, though it begin with "the" or "on".
        is_begun = any(each.has("colon") or (each.has("to") and is_latin(each.text)) for each in lead)
        if token.text.isascii() and token.text[0].isalpha() and not all(is_latin(t.text) for t in lead):
            break
        is_also_add = token.has("also") and rest.beside(token, 1).has("add-thing")
        if not (token.has("colon chat add-thing set-thing") or is_also_add if is_begun else is_leading):
            break
        lead.append(token)
    return lead


def read_prompt(clause: Clause, context: MessageContext) -> list[Intent] | None:
    """Where a workflow has several prompts, "the zebra prompt" or "node 17" says which."""
    node, field = clause.first("node_id"), clause.first("field")
    named = clause.before(field).trimmed("light action", "light") if field else clause.of([])
    is_named = named.fits("stray ~1.5 !text|action|link") and mentions(
        " ".join(context.prompts.values()), named.words
    )
    if clause.fits("text") and (node or is_named):
        rest = clause.of(t.becomes("field prompt") if t.has("overlay") else t for t in clause.tokens)
        edits = _read(rest.without([node, *named.tokens * is_named]), context) or []
        return [
            replace(e, which=node.value if node else named.words) for e in edits if isinstance(e, EditPrompt)
        ]
    return _read(clause, context)


def _read(clause: Clause, context: MessageContext) -> list[Intent] | None:
    side: Side = "negative" if clause.fits("of_the_negative") else "positive"
    texts, body = [token.value for token in clause.all("text")], clause.without("field")
    if texts and not body.without("text").fits("!technical|elsewhere ~3"):
        return None
    if (texts or body.fits("about_a_picture !style")) and (swap := _replaced(clause, context)):
        return swap
    if not texts:
        return _unquoted(clause, context, side)
    if clause.fits("taken_out"):
        held = ((text, None if clause.fits("negative") else _holder(text, side, context)) for text in texts)
        return [EditPrompt(text, holder or side, "remove") for text, holder in held]
    if context.added and clause.fits("in_place_of_the_added"):
        return [EditPrompt(texts[0], context.added.recipe["side"], "replace", context.added.name)]
    if clause.fits("put_in"):
        return [EditPrompt(text, side, "prepend" if clause.fits("front") else "append") for text in texts]
    is_set = clause.fits("field|draw|rewrite", "@prompt|@negative set|use|try|instead") and not texts[1:]
    return [EditPrompt(texts[0], side)] if is_set else None


def _holder(words: str, side: Side, context: MessageContext) -> Side | None:
    sides: tuple[Side, ...] = (side, "positive")
    return next((each for each in sides if mentions(context.prompts[each], words)), None)


def read_swap(clause: Clause, context: MessageContext) -> list[Intent] | None:
    """As in "he plays violin now, not guitar". That the prompt has the old words makes even a remark a request."""
    return _replaced(clause, context) if clause.fits("a_swap") else None


def _replaced(clause: Clause, context: MessageContext) -> list[Intent] | None:
    old, new = _replacement(clause, context) or ("", "")
    side: Side = "negative" if clause.fits("of_the_negative") else "positive"
    return [EditPrompt(new, _holder(old, side, context) or side, "replace", old)] if old else None


def _replacement(clause: Clause, context: MessageContext) -> tuple[str, str] | None:
    """The old words, which the prompt has, and the new ones."""
    side: Side = "negative" if clause.fits("negative|@negative") else "positive"
    body = clause.without("field")
    sides = [(body.after(token), _last_phrase(body.before(token))) for token in body.all("rather not")]
    links = "to for with by replace article" if body.fits("replace|make") else "arrow should"
    body = body.after(body.all("from")[0]) if body.fits("replace..from from..to") else body
    pivots = body.all("comma use make want add" if body.fits("^rather|^not") else links)
    for old, new in [*sides, *((body.before(token), body.after(token)) for token in pivots)]:
        going = _phrase_in(old, side, context) or old.said * (old.fits("text") and new.fits("text"))
        coming = new.trimmed("light-front action", "light replace remove").said
        # "Make her hair red" does not put "red" in place of "hair".
        if new.fits("color") and not new.without("light action color").tokens and old.fits("!color|text"):
            continue
        if going and coming:
            # In "curly hair, not wavy" the hair goes too.
            longer = f"{going} {coming.split()[-1]}"
            return longer if _holder(longer, side, context) else going, coming
    return None


def _last_phrase(clause: Clause) -> Clause:
    """What follows the last verb: "bronze" in "the statue ought to be bronze"."""
    verbs = clause.trimmed("", "light action").all("action-inflected copula is wearing")
    return clause.after(verbs[-1]) if verbs else clause


def _phrase_in(clause: Clause, side: Side, context: MessageContext) -> str:
    """The clause's words less its verbs and filler, if a prompt has them. As few as possible are left off."""
    phrases = (clause.trimmed(*ends) for ends in grammar()["trims"])
    meaningful = (each.said for each in phrases if each.fits("depicts|thing|command|text|setting|overlay"))
    return next((each for each in meaningful if _holder(each, side, context)), "")


def _unquoted(clause: Clause, context: MessageContext, side: Side) -> list[Intent] | None:
    body, added = clause.without("field"), context.added
    if clause.fits("field clear !is ~0"):
        return [EditPrompt("", side)]
    if (
        added
        and body.fits("request @prompt|@negative remove it|words")
        and not body.without("light remove further").tokens
    ):
        return [EditPrompt(added.name, added.recipe["side"], "remove")]
    if clause.fits("field taken_out") and (held := _phrase_in(body, side, context)):
        return [EditPrompt(held, _holder(held, side, context) or side, "remove")]
    if not body.fits("about_a_picture"):
        return None
    verb = body.first("add") or body.first("action")
    after = body.after(verb) if verb and body.fits("!object") and body.after(verb).fits("depicts") else body
    wanted = after.trimmed("spoken it in to of with action object own-the", "spoken action")
    # "To it" and "in the picture" are no part of what is added.
    end = "light placed" + " picture" * wanted.fits("the>picture|it>picture")
    wanted = wanted.trimmed(*(("", end) if wanted.fits("latin") else ("article", "of")))
    if body.fits("remove|off|negation|take..from"):
        side = "positive" if clause.fits("negation") else side
        named = _phrase_in(body, side, context)
        # "No glasses" takes back all of "round glasses".
        if added and mentions(added.name, named) and not _LIST.search(added.name):
            named = added.name
        holder = _holder(named, side, context)
        return [EditPrompt(named, holder, "remove")] if holder else _instruction(clause)
    if body.fits("restyled") and (style := wanted.trimmed("light style action picture", "light style").words):
        return [Restyle(style)]
    if added and wanted.tokens and clause.fits("in_place_of_the_added"):
        return [EditPrompt(wanted.words, added.recipe["side"], "replace", added.name)]
    is_added = body.fits("added") and wanted.fits("depicts") and (not verb or body.before(verb).fits("~2"))
    if body.fits("!add") and find("own_computer", clause.words):
        return None
    return _instruction(clause) or ([EditPrompt(wanted.words, side, "append")] if is_added else None)


def _instruction(clause: Clause) -> list[Intent] | None:
    """An edit model takes "change her hair to blonde" as it stands."""
    edit = EditPrompt(clause.trimmed("spoken praise", "spoken").words)
    edit = replace(edit, how="append") if clause.fits("add|also") else edit
    return [edit] if clause.fits("an_instruction") else None


def prompt_guess(clause: Clause) -> list[Intent]:
    """For a wish in everyday words that no frame took: the prompt might gain them, or the negative."""
    side: Side = "negative" if clause.fits("not|remove") else "positive"
    words = clause.trimmed("light action", "light action").words
    is_wish = clause.fits("a_wish") and not find("own_computer", clause.words)
    return [EditPrompt(words, side, "append")] if is_wish else []
