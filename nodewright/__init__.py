"""Nodewright repairs, rewrites and runs ComfyUI workflows."""

from nodewright.api import check, convert, fix, load
from nodewright.errors import ComfyUIError, EditError, InputError, NodewrightError
from nodewright.graph.catalog import Catalog
from nodewright.graph.edits import AddNode, Connect, Disconnect, RemoveNode, ReplaceNode, SetMode, SetValue
from nodewright.graph.workflow import Workflow
from nodewright.rules.base import Fix, Problem
from nodewright.rules.engine import Repair
from nodewright.text import Text

__all__ = [
    "AddNode",
    "Catalog",
    "ComfyUIError",
    "Connect",
    "Disconnect",
    "EditError",
    "Fix",
    "InputError",
    "NodewrightError",
    "Problem",
    "RemoveNode",
    "Repair",
    "ReplaceNode",
    "SetMode",
    "SetValue",
    "Text",
    "Workflow",
    "check",
    "convert",
    "fix",
    "load",
]
