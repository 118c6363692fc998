"""Merges the signatures from a pack's git history with those from /object_info replies."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ingest.signatures.forms import Form, Input, Period, form_of
from ingest.signatures.history import History
from nodewright.graph.catalog import Catalog
from nodewright.graph.specs import COMBO


def pack_forms(catalog: Catalog, module: str) -> dict[str, Form]:
    return {
        name: form_of(name, catalog.entries[name])
        for name, spec in catalog.items()
        if (spec.is_core if module == "core" else spec.module == f"custom_nodes.{module}")
    }


def derive(history: History, replies: Sequence[Mapping[str, Form]]) -> dict[str, list[Period]]:
    """Each class's signatures, newest first. The last reply, or else the last commit, says what is current."""
    classes: dict[str, list[Period]] = defaultdict(list)
    for name, periods in history.periods.items():
        classes[name] = sorted(periods.values(), key=lambda period: period.days[0])
    for reply in replies:
        for name, form in reply.items():
            _add_reply(classes[name], form, is_current=reply is replies[-1])
    replied = replies[-1].keys() if replies else set()
    # A server leaves out classes whose dependencies it lacks. A history that lacks some of its classes is older.
    for name, seen in history.head.items() if replied <= history.head.keys() else ():
        if seen.form and name not in replied:
            history.periods[name][seen.form.key].is_current = True
    return {name: kept for name, periods in classes.items() if (kept := _merged(_trusted(periods)))}


def _add_reply(periods: list[Period], form: Form, *, is_current: bool) -> None:
    """Adds a server's form. The server has the full option lists; the source tells which vary by install."""
    same = [period for period in periods if period.form.has_layout_of(form)]
    if not same:
        periods.append(Period(form, [], is_current))
        return
    twin = max(same, key=lambda period: period.days[::-1])
    form = replace(form, inputs=tuple(map(_with_source_facts, form.inputs, twin.form.inputs)))
    place = len(periods) if is_current or not twin.days else periods.index(twin) + 1
    periods.insert(place, Period(form, twin.days[1:] * 2, is_current))


def _with_source_facts(replied: Input, read: Input) -> Input:
    return replied._replace(
        config=replied.config | {k: read.config[k] for k in ("open", "folder") if k in read.config}
    )


def _trusted(periods: list[Period]) -> list[Period]:
    """Drops the periods that guessed an input to be a list of options, if it was only ever seen as another type."""
    types = defaultdict(set)
    for one in (one for period in periods for one in period.form.inputs if not one.config.get("unsure")):
        types[one.name].add(one.type)
    return [
        period
        for period in periods
        if all(
            COMBO in types.get(one.name, {COMBO}) for one in period.form.inputs if one.config.get("unsure")
        )
    ]


def _merged(periods: list[Period]) -> list[Period]:
    """Folds each period into a newer one that covers it. Takes them oldest first, and returns them newest first."""
    kept: list[Period] = []
    for period in reversed(sorted(periods, key=lambda period: period.is_current)):
        cover = next((newer for newer in kept if newer.form.covers(period.form)), None)
        if cover is None:
            kept.append(period)
        elif days := cover.days + period.days:
            cover.days = [min(days), max(days)]
    return kept
