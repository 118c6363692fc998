"""One module per kind of problem. Every rule declared here is found and run."""

import importlib
import pkgutil
from functools import cache

from nodewright.rules.base import Rule


@cache
def all_rules() -> tuple[Rule, ...]:
    modules = (importlib.import_module(f"{__name__}.{m.name}") for m in pkgutil.iter_modules(__path__))
    rules = {value for module in modules for value in vars(module).values() if isinstance(value, Rule)}
    return tuple(sorted(rules, key=lambda rule: rule.code))
