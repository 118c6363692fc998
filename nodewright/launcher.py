"""The `nodewright` command's entry point, in a checkout and in an installed wheel."""

import importlib
import sys
from pathlib import Path


def app_folder() -> Path:
    """Where app.py and the packages beside it are: inside a wheel's package, or at a checkout's top."""
    package = Path(__file__).resolve().parent
    return package / "_app" if (package / "_app").is_dir() else package.parent


def main() -> int:
    sys.path.insert(0, str(app_folder()))
    status: int = importlib.import_module("cli.main").main()
    return status
