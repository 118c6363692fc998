"""The `nodewright` command's entry point, in a checkout and in an installed wheel."""

import gc
import importlib
import sys
from pathlib import Path

# Imports and JSON make many objects and few cycles, and at the default of 700 the collector keeps searching them.
_OBJECTS_PER_COLLECTION = 50_000


def app_folder() -> Path:
    """Where app.py and the packages beside it are: inside a wheel's package, or at a checkout's top."""
    package = Path(__file__).resolve().parent
    return package / "_app" if (package / "_app").is_dir() else package.parent


def main() -> int:
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    sys.path.insert(0, str(app_folder()))
    status: int = importlib.import_module("cli.main").main()
    gc.freeze()  # Spares the collections at exit.
    return status
