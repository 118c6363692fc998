"""With COMFYUI_URL and COMFYUI_TEST_CHECKPOINT set, the first test runs on that real ComfyUI."""

import json
import os

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support.browser import ChatPage, chromium, free_port, running_app
from tests.support.comfyui_standin import StandIn
from tests.support.workflows import FILES, node, object_info, text_to_image

CHECKPOINT = os.environ.get("COMFYUI_TEST_CHECKPOINT")
REAL_URL = os.environ.get("COMFYUI_URL") if CHECKPOINT else None
REAL_PATIENCE_MS = 900_000
SEED = 2**63 + 1


@pytest.fixture(scope="module")
def server():
    with StandIn(object_info()) as standin:
        yield standin


@pytest.fixture(scope="module")
def app(server, tmp_path_factory):
    with (
        chromium() as browser,
        running_app(tmp_path_factory.mktemp("home"), COMFYUI_URL=REAL_URL or server.url) as url,
    ):
        if REAL_URL:
            expect.set_options(timeout=REAL_PATIENCE_MS)
        yield browser, url


@pytest.fixture
def chat(app):
    opened = ChatPage(*app)
    yield opened
    opened.context.close()
    assert opened.foreign == []


def attachment(tmp_path, document):
    (path := tmp_path / "mine.json").write_text(json.dumps(document), encoding="utf-8")
    return path


def small(**sampler):
    loader = {"ckpt_name": CHECKPOINT if REAL_URL else FILES["checkpoints"][0]}
    return text_to_image(loader=loader, latent={"width": 64, "height": 64}, sampler={"steps": 2, **sampler})


def test_a_sweep_is_rated_and_its_winner_adopted_and_reproduced(chat, tmp_path):
    page = chat.page
    chat.send("try cfg 4 and 8 against three samplers", attachment(tmp_path, small(seed=SEED)))
    expect(page.locator(".nodewright-sweep [data-status=done] img")).to_have_count(6)
    chat.shows(f"seed {SEED}")

    chat.button("Cell 2: 4 stars").click()
    chat.button("Cell 5: 4 stars").click()
    chat.button("Side by side").click()
    page.get_by_label("Left", exact=True).select_option("2")
    page.get_by_label("Right", exact=True).select_option("5")
    chat.button("Right is better").click()
    chat.button("Grid").click()
    expect(page.locator("[data-cell='5']")).to_contain_text("Won–lost 1–0")
    page.reload()
    expect(page.locator("[data-cell]", has_text="best")).to_have_attribute("data-cell", "5")

    chat.press("Adopt #5")
    chat.shows("Adopted cell 5: cfg: 8 · sampler_name: dpmpp_2m")
    chat.press("Reproduce")
    chat.shows("Identical, pixel for pixel")


@pytest.mark.skipif(bool(REAL_URL), reason="It needs the stand-in's knobs")
def test_a_form_starts_a_grid_that_fills_in(chat, server, tmp_path):
    page = chat.page
    chat.send("sweep", attachment(tmp_path, small()))
    page.get_by_label("Input to vary").first.select_option("5.seed")
    page.get_by_label("Values: seed").fill(f"7, {SEED}")
    page.get_by_label("Input to vary").last.select_option("2.text")
    page.get_by_label("Values: text").fill("<b>a</b>, cat")
    chat.shows("Cells: 2")
    server.fail_when = lambda prompt: setattr(server, "hold", prompt["5"]["inputs"]["seed"] == SEED)
    with chat.answering():
        chat.button("Run the sweep").click()
        expect(page.locator("[data-status=done] img")).to_have_count(1)
        expect(page.locator("[data-status=waiting]")).to_contain_text(str(SEED))
        server.fail_when, server.hold = lambda prompt: None, False
    expect(page.locator("[data-status=done] img")).to_have_count(2)
    chat.shows("prompt: <b>a</b>, cat")
    assert server.posted[-1]["prompt"]["5"]["inputs"]["seed"] == SEED


@pytest.mark.skipif(bool(REAL_URL), reason="It would leave files on the server")
def test_pictures_are_uploaded_as_an_axis_and_as_the_reference(chat, tmp_path):
    page, pictures = chat.page, [tmp_path / "red.png", tmp_path / "blue.png"]
    for path in pictures:
        Image.new("RGB", (16, 16), path.stem).save(path)
    document = {
        "1": node("LoadImage", image="photo.png"),
        "2": node("SaveImage", images=["1", 0], filename_prefix="a"),
    }
    chat.send("sweep", attachment(tmp_path, document))
    page.get_by_label("Add an axis…").select_option("1.image")
    page.get_by_label("Upload…").set_input_files(pictures)
    chat.shows("Cells: 3")
    chat.press("Run the sweep")
    expect(page.locator("[data-status=done]").last).to_contain_text("image: blue.png")
    with chat.answering():
        page.get_by_label("Reference picture…").set_input_files(pictures[0])
    chat.shows("Measured against red.png")


needs_the_stand_in = pytest.mark.skipif(bool(REAL_URL), reason="It needs the stand-in's knobs")


def fill_form(chat, tmp_path, cfg, document=None):
    chat.send("sweep", attachment(tmp_path, document or small()))
    chat.page.get_by_label("Values: cfg").fill(cfg)
    chat.page.get_by_label("Values: steps").fill("2")


def test_a_form_opens_in_a_second_chat(chat, tmp_path):
    fill_form(chat, tmp_path, "1, 2")
    chat.page.locator("#new-chat-button").click()
    expect(chat.page.locator(".nodewright-sweep-form")).to_have_count(0)
    document = small()
    document["50"] = document.pop("5")
    document["6"]["inputs"]["samples"] = ["50", 0]
    fill_form(chat, tmp_path, "7, 8", document)
    chat.press("Run the sweep")
    chat.shows("2 of 2 cells done")


def test_the_form_asks_about_a_decimal_comma(chat, tmp_path):
    fill_form(chat, tmp_path, "0,5")
    chat.press("Run the sweep")
    chat.shows("may be a decimal point")


@needs_the_stand_in
def test_a_double_click_starts_one_sweep(chat, server, tmp_path):
    fill_form(chat, tmp_path, "5, 6")
    posted = len(server.posted)
    chat.button("Run the sweep").dblclick()
    chat.shows("2 of 2 cells done")
    # A chat's turns wait for one another, so a second sweep would end before this is answered.
    chat.page.locator("#chat-input").fill("set steps to 3")
    chat.page.locator("#chat-submit").click()
    chat.shows("Made 1 change")
    assert len(server.posted) - posted == 2


def test_the_export_buttons_outlast_adoption(chat, tmp_path):
    chat.send("try cfg 3 and 4", attachment(tmp_path, small()))
    chat.press("Adopt #2")
    chat.press("Export the sweep")
    chat.shows("as one archive")


@needs_the_stand_in
def test_a_running_or_stopped_sweep_outlasts_a_reload(chat, server, tmp_path):
    fill_form(chat, tmp_path, "7, 8", small(seed=19))  # A cell that the server has cached cannot be held.
    page, posted = chat.page, len(server.posted)
    server.fail_when = lambda prompt: setattr(server, "hold", prompt["5"]["inputs"]["cfg"] == 8)
    chat.button("Run the sweep").click()
    chat.shows("1 of 2 cells done")
    page.reload()
    chat.shows("1 of 2 cells done")
    page.locator("#stop-button").click()
    expect(chat.button("Resume")).to_be_visible()
    page.reload()
    expect(chat.button("Resume")).to_be_visible()
    expect(page.locator(".nodewright-sweep")).to_have_count(1)
    server.fail_when, server.hold = lambda prompt: None, False
    chat.press("Resume")
    assert [body["prompt"]["5"]["inputs"]["cfg"] for body in server.posted[posted:]] == [7, 8, 8]


def test_a_sweep_that_a_kill_cut_short_is_shown_with_resume(app, comfyui, tmp_path):
    comfyui.hold, options = True, {"port": free_port(), "COMFYUI_URL": comfyui.url}
    with running_app(tmp_path / "home", **options) as url:
        chat = ChatPage(app[0], url)
        chat.send("", attachment(tmp_path, small()))
        chat.page.locator("#chat-input").fill("try cfg 1, 2")
        chat.page.locator("#chat-submit").click()
        chat.shows("0 of 2 cells done")
        address = chat.page.url
        chat.page.goto("about:blank")
    comfyui.hold = False
    with running_app(tmp_path / "home", **options):
        for _ in range(2):
            chat.page.goto(address)
            expect(chat.button("Resume")).to_be_visible()
        expect(chat.page.locator(".nodewright-sweep")).to_have_count(1)
        chat.press("Resume")
        chat.shows("2 of 2 cells done")
    chat.context.close()
