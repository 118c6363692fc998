"""How the time to edit every node of a workflow grows with its size, beside the time just to read it.

python -m benchmarks.edit_scaling"""

import time
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from nodewright.graph.catalog import Catalog
from nodewright.graph.edits import AddNode, Connect, Edit, RemoveNode, ReplaceNode, SetMode, SetValue
from nodewright.graph.workflow import Workflow

SIZES = (1250, 5000)
#: A chain repeats three nodes: an inverter with this id, a reroute, and a use of the one shared subgraph.
EDITS: dict[str, Callable[[int], Edit]] = {
    "set": lambda n: SetValue(f"{n + 2}:0", "scale_by", 2 + n / 10_000),
    "connect": lambda n: Connect(f"{n + 2}:0", "image", "1" if n % 2 else str(max(n - 3, 1))),
    "add": lambda n: AddNode(f"new{n}", "ImageInvert", near=str(n)),
    "remove": lambda n: RemoveNode(str(n)),
    "replace": lambda n: ReplaceNode(str(n), "ImageScaleBy"),
    "bypass": lambda n: SetMode(str(n), "bypass"),
}


def block(n: int) -> list[Edit]:
    """Three new nodes in a row behind one of the chain."""
    names = [f"{letter}{n}" for letter in "abc"]
    wires = (Connect(target, "image", source) for source, target in pairwise([str(n), *names]))
    return [*(AddNode(name, "ImageInvert", near=str(n)) for name in names), *wires]


def node(number: int, kind: str) -> dict[str, Any]:
    return {
        "id": number,
        "type": kind,
        "pos": [number % 70 * 700, number // 70 * 400],
        "size": [300, 100],
        "inputs": [{"name": "image", "type": "IMAGE", "link": number}],
        "outputs": [{"name": "IMAGE", "type": "IMAGE", "links": [number + 1]}],
    }


def chain(size: int) -> dict[str, Any]:
    subgraph = {
        "id": "shared",
        "inputs": [{"name": "image", "type": "IMAGE", "linkIds": [0]}],
        "outputs": [{"name": "IMAGE", "type": "IMAGE", "linkIds": [1]}],
        "nodes": [node(0, "ImageScaleBy")],
        "links": [[0, -10, 0, 0, 0, "IMAGE"], [1, 0, 0, -20, 0, "IMAGE"]],
    }
    return {
        "nodes": [node(n, ("shared", "ImageInvert", "Reroute")[n % 3]) for n in range(1, size + 1)],
        "links": [[n, n - 1, 0, n, 0, "IMAGE"] for n in range(2, size + 1)],
        "definitions": {"subgraphs": [subgraph]},
    }


def seconds(work: Callable[..., object], *given: object) -> str:
    start = time.process_time()
    work(*given)
    return f"{time.process_time() - start:.2f}"


def main() -> None:
    catalog = Catalog.bundled()
    for size in SIZES:
        editor = Workflow(chain(size), catalog)
        print(f"{size} nodes: read {seconds(editor.to_api)} s")
        for workflow in (editor, Workflow(editor.to_api(), catalog)):
            lists = {name: [make(n) for n in range(1, size - 2, 3)] for name, make in EDITS.items()}
            lists["block"] = [edit for n in range(1, size - 2, 9) for edit in block(n)]
            print(
                f"  {workflow.format}:",
                *(f"{name} {seconds(workflow.apply, e)}" for name, e in lists.items()),
            )


if __name__ == "__main__":
    main()
