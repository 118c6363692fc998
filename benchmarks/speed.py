"""Nodewright's speed, beside comfy-cli's in the same run.

python -m benchmarks.speed --catalog OBJECT_INFO.json --comfy PATH/TO/comfy

`comfy` is comfy-cli 1.23, installed in an environment of its own. The chat is timed in `chromium`, against
COMFYUI_URL if that is set and else with no server."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks import repair_scale
from benchmarks.chat_speed import time_chat
from ingest.templates import official_templates

RUNS = 7
COLD_TEMPLATE = "image_z_image_turbo"

# Each reads the catalog once, then reads, converts and checks every file. comfy-cli has no command for many files.
_OURS = """
import sys, nodewright
catalog = nodewright.Catalog.load(sys.argv[1])
for path in sys.argv[2:]:
    workflow = nodewright.load(path, catalog=catalog)
    nodewright.convert(workflow), nodewright.check(workflow)
"""
_THEIRS = """
import contextlib, json, sys
from comfy_cli.cql.engine import Graph
from comfy_cli.workflow_to_api import WorkflowConversionError, convert_ui_to_api
info = json.load(open(sys.argv[1], encoding="utf-8"))
graph = Graph.from_object_info(info)
for path in sys.argv[2:]:
    with contextlib.suppress(WorkflowConversionError):
        graph.validate_workflow(convert_ui_to_api(json.load(open(path, encoding="utf-8")), info))
"""


def timer(command: Sequence[object], home: Path) -> Callable[[], float]:
    environment = {
        **{name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"},
        **dict.fromkeys(("NODEWRIGHT_HOME", "HOME", "USERPROFILE"), str(home)),
        "DO_NOT_TRACK": "1",
    }

    def run() -> float:
        started = time.perf_counter()
        done = subprocess.run(list(map(str, command)), env=environment, capture_output=True, check=False)
        if b"Traceback" in done.stderr or done.returncode > 1:
            sys.exit(f"{command[0]} failed: {done.stderr.decode(errors='replace')[-1000:]}")
        return time.perf_counter() - started

    return run


def compare(title: str, ours: Callable[[], float], theirs: Callable[[], float]) -> None:
    """Turn and turn about, after one run each to write the bytecode."""
    pairs = [(ours(), theirs()) for _ in range(RUNS + 1)][1:]
    mine, peer = (statistics.median(times) for times in zip(*pairs, strict=True))
    print(f"{title}: {mine:.2f} s against comfy-cli's {peer:.2f} s ({peer / mine:.1f} times as fast)")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--catalog", type=Path, required=True)
    parser.add_argument("--comfy", type=Path, required=True)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        files = {template.name: home / f"{template.name}.json" for template in official_templates()}
        for template in official_templates():
            files[template.name].write_text(json.dumps(template.document()), encoding="utf-8")
        nodewright, one = Path(sys.executable).with_name("nodewright"), files[COLD_TEMPLATE]
        compare(
            "A cold check of one workflow",
            timer([nodewright, "check", one, "--catalog", args.catalog], home),
            timer([args.comfy, "workflow", "validate", "--workflow", one, "--input", args.catalog], home),
        )
        compare(
            f"Converting and checking {len(files)} templates",
            timer([sys.executable, "-c", _OURS, args.catalog, *files.values()], home),
            timer([args.comfy.with_name("python"), "-c", _THEIRS, args.catalog, *files.values()], home),
        )
        repair_scale.main()
        time_chat(nodewright, home)


if __name__ == "__main__":
    main()
