import csv
import io
import json
import zipfile
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from PIL import Image

from nodewright.errors import InputError
from nodewright.genlab.archive import MANIFEST, export_sweep, import_sweep, is_archive
from nodewright.genlab.contact_sheet import contact_sheet, label_font
from nodewright.genlab.plot import plot
from nodewright.genlab.report import csv_table, html_report
from nodewright.genlab.sweep import Sweep
from nodewright.genlab.wording import FIGURES

PROMPTS = ['</td><script>alert(1)</script><img src="x">', '=HYPERLINK("x")', " @SUM(1)", "雪中的灯塔\x00"]


@pytest.fixture
async def sweep(lab, comfyui):
    return await lab.sweep(comfyui, {"prompt": PROMPTS, "seed": [1, 2**64 - 1]})


class Page(HTMLParser):
    def __init__(self, content):
        super().__init__()
        self.tags, self.sources, self.words = set(), [], []
        self.feed(content.decode())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.sources += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.words.append(data)


def test_the_report_stands_alone_and_a_prompt_stays_text(sweep):
    page = Page(html_report(sweep, "en"))
    assert "script" not in page.tags and "svg" in page.tags
    assert [source[:16] for source in page.sources] == ["data:image/jpeg;"] * 8
    assert PROMPTS[0] in page.words
    assert "Similarity is not quality" in "".join(page.words)


def test_a_plot_is_valid_svg_with_a_point_for_each_cell(sweep):
    for dimension in (0, 1):
        picture = ElementTree.fromstring(plot(sweep, FIGURES["ssim"], dimension, "en"))
        lines = [line.get("points").split() for line in picture.findall("{*}polyline")]
        assert sum(len(points) for points in lines if points[1:]) == 8


def test_the_csv_holds_no_formula_and_exact_seeds(sweep):
    rows = list(csv.DictReader(io.StringIO(csv_table(sweep, "en").decode("utf-8-sig"))))
    assert [row["prompt"] for row in rows[::2]] == [
        PROMPTS[0],
        f"'{PROMPTS[1]}",
        f"'{PROMPTS[2]}",
        PROMPTS[3],
    ]
    assert (rows[1]["seed"], rows[0]["ssim"]) == ("18446744073709551615", "1.0")


def test_the_contact_sheet_has_a_row_for_each_prompt(sweep):
    sheet = Image.open(io.BytesIO(contact_sheet(sweep, "zh")))
    assert (sheet.width // 384, sheet.height // 384) == (2, 4)


def test_chinese_labels_are_drawn_where_the_system_has_a_font():
    font = label_font()
    if font.getname()[0].startswith(("DejaVu", "Segoe", "Aileron")):
        pytest.skip("This system has no Chinese font")
    assert bytes(font.getmask("雪")) != bytes(font.getmask("塔"))


def test_the_best_is_by_stars_then_picks_and_never_by_similarity(sweep):
    assert sweep.leaders() == []
    sweep.rate(1, 1)
    assert sweep.leaders() == []
    sweep.rate(2, 4)
    sweep.rate(3, 4)
    assert [cell.number for cell in sweep.leaders()] == [2, 3]
    sweep.pick(2, 3)
    sweep.pick(3, 2)
    assert [(cell.number, cell.wins, cell.losses) for cell in Sweep.load(sweep.chat).leaders()] == [(3, 1, 0)]
    with pytest.raises(InputError, match="cells 1 to 8"):
        sweep.rate(0, 3)


def test_an_archive_carries_a_sweep_to_a_colleague(sweep, store, comfyui, tmp_path):
    sweep.rate(2, 5)
    sweep.pick(4, 1)
    (path := tmp_path / "a.zip").write_bytes(export_sweep(sweep, "en"))
    theirs = store.chat("bo", "other")
    theirs.save_file("earlier.txt", b"so that the ids differ")
    theirs.add_snapshot({}, label="earlier", file_name="earlier.json")
    copy = Sweep.load(theirs, import_sweep(theirs, path))

    def essence(each):
        return [
            (each.values(c), c.run.prompt, c.pictures[0].file.sha256, c.rating, c.wins) for c in each.cells
        ]

    assert is_archive(path)
    assert essence(copy) == essence(sweep)
    assert theirs.current().document == sweep.chat.current().document
    assert comfyui.url.encode() not in zipfile.ZipFile(path).read(MANIFEST)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda manifest, members: members.update({min(members): b"changed"}),
        lambda manifest, members: members.pop(min(members)),
        lambda manifest, members: manifest.update(format=2),
        lambda manifest, members: manifest["results"].pop(),
        lambda manifest, members: manifest.update(picks=[[1, 99]]),
        lambda manifest, members: manifest["plan"].update(baseline=0),
        lambda manifest, members: manifest["snapshots"]["1"].update(document={"no": "workflow"}),
    ],
)
def test_a_damaged_archive_adds_nothing(sweep, store, tmp_path, spoil):
    whole = zipfile.ZipFile(io.BytesIO(export_sweep(sweep, "en")))
    members = {name: whole.read(name) for name in whole.namelist()}
    manifest = json.loads(members.pop(MANIFEST))
    spoil(manifest, members)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name, content in {**members, MANIFEST: json.dumps(manifest)}.items():
            archive.writestr(name, content)
    with pytest.raises(InputError):
        import_sweep(store.chat("bo", "other"), tmp_path / "a.zip")
    assert store.chats("bo") == []
