import re
from pathlib import Path

from nodewright.rules.pages import pages

ROOT = Path(__file__).parents[3]


def test_each_rule_has_its_page_and_no_page_is_stale():
    written = {path.name: path.read_text(encoding="utf-8") for path in (ROOT / "docs" / "rules").iterdir()}
    assert written == pages(), "run: python -m nodewright.rules.pages docs/rules"


def test_the_table_of_failures_has_all_kinds():
    table = (ROOT / "docs" / "failures.md").read_text(encoding="utf-8")
    assert re.findall(r"^\| (\d+) \|", table, re.MULTILINE) == [str(number) for number in range(1, 36)]
