"""Runs the reference scorer, and fails where a figure has dropped below what was reached."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

# By suite: the fewest cases that must be right, and the most that may be wrong.
FLOORS = {"convert": (605, 0), "check": (1573, 0), "fix": (887, 3), "search": (112, 8)}
HANDS_OFF = ("healthy", "model-absent", "node-unknown")


def count(outcome: str, line: str) -> int:
    found = re.search(rf"{outcome} (\d+)/", line)
    return int(found[1]) if found else 0


def holds(bench: Path, suite: str) -> bool:
    with tempfile.TemporaryDirectory() as home:
        environment = {**os.environ, "NODEWRIGHT_HOME": home, "COMFYUI_URL": "off"}
        command = [sys.executable, str(bench / "score.py"), suite]
        *kinds, total = subprocess.check_output(command, env=environment, encoding="utf-8").splitlines()
    touched = [
        line for line in kinds if suite == "fix" and line.startswith(HANDS_OFF) and count("wrong", line)
    ]
    print(total, *touched, sep="\n")
    least_right, most_wrong = FLOORS[suite]
    return count("right", total) >= least_right and count("wrong", total) <= most_wrong and not touched


if __name__ == "__main__":
    failed = [suite for suite in FLOORS if not holds(Path(sys.argv[1]), suite)]
    sys.exit(f"Below the floor: {', '.join(failed)}" if failed else 0)
