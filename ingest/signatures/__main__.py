"""python -m ingest.signatures PACK [--module FOLDER] [--object-info FILE...]"""

import argparse
from pathlib import Path

from ingest.signatures.forms import Period, form_of, merged
from ingest.signatures.writing import as_toml
from nodewright.graph.catalog import Catalog
from nodewright.packs.signatures import FOLDER

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("pack")
    parser.add_argument("--module")
    parser.add_argument("--object-info", nargs="+", type=Path)
    args = parser.parse_args()
    classes: dict[str, list[Period]] = {}
    for path in args.object_info:
        for name, entry in Catalog.load(path).object_info.items():
            module = entry["python_module"]
            if module == f"custom_nodes.{args.module}" if args.module else "custom_nodes" not in module:
                period = Period(form_of(name, entry), is_current=path == args.object_info[-1])
                classes.setdefault(name, []).append(period)
    text = as_toml({name: merged(periods) for name, periods in classes.items()}, {}, {})
    (FOLDER / f"{args.pack}.toml").write_text(text, "utf-8")
