"""The recipes by name, and in the fewest words that let a model call them."""

import dataclasses
import inspect
from typing import Any, Literal, get_args, get_origin, get_type_hints

from nodewright.recipes import Recipe
from nodewright.recipes.base import Step

RECIPES: dict[str, type[Step]] = {kind.recipe: kind for kind in get_args(Recipe)}


def signatures() -> str:
    """A line each. Their JSON Schema would take three times the tokens."""
    return "\n".join(_signature(name, kind) for name, kind in RECIPES.items())


def _signature(name: str, kind: Any) -> str:
    hints = get_type_hints(kind)
    fields = (
        _field(field, hints[field.name]) for field in dataclasses.fields(kind) if field.name != "recipe"
    )
    return f"{name}({', '.join(fields)}): {' '.join((inspect.getdoc(kind) or '').replace('`', '').split())}"


def _field(field: "dataclasses.Field[Any]", hint: Any) -> str:
    name = field.name if field.default is dataclasses.MISSING else f"{field.name}?"
    return f"{name}={'|'.join(get_args(hint))}" if get_origin(hint) is Literal else name
