import pytest

from indexes.glossary import Glossary
from indexes.query import parse_query, without_kind
from indexes.words import tokens

GLOSSARY = Glossary()


def ideas(words):
    return {idea.name.en for idea in parse_query(words, GLOSSARY).ideas}


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("ImageScaleBy", ["imag", "scale", "by"]),
        ("video_wan2_2_14B_i2v", ["video", "wan", "2.2", "14b", "i2v"]),
        ("ComfyUI-LoRAs_fp8.safetensors", ["lora", "fp8"]),
        ("ＳＤＸＬ抠图", ["sdxl", "抠", "图"]),
    ],
)
def test_tokens(name, parts):
    assert tokens(name)[0] == parts


def test_every_name_that_the_glossary_refers_to_is_an_idea():
    paired = {term[1:] for first, seconds in GLOSSARY.pairs.items() for term in (first, *seconds)}
    related = {name for idea in GLOSSARY.ideas.values() for name in idea.related}
    assert (paired | related) <= GLOSSARY.ideas.keys()


@pytest.mark.parametrize("words", ["erase the backdrop", "background removal", "把背景去掉", "帮我抠图"])
def test_one_idea_in_any_wording(words):
    assert "remove background" in ideas(words)


def test_order_and_sentences_matter_to_pairs():
    assert "text to speech" in ideas("文字变成语音")
    assert "text to speech" not in ideas("语音变成文字")
    assert "remove background" not in ideas("remove it. Background")
    assert ideas("anime") != ideas("animation")


@pytest.mark.parametrize(
    ("words", "wants_local"),
    [
        ("upscale, no paid API", True),
        ("upscale for free", True),
        ("本地放大", True),
        ("放大，不想花钱", True),
        ("free up VRAM", False),
        ("free vram", False),
        ("FreeU", False),
        ("training-free style", False),
        ("local edit of a region", False),
        ("upscale through an API", False),
    ],
)
def test_limits(words, wants_local):
    assert parse_query(words, GLOSSARY).wants_local == wants_local


def test_what_is_refused_counts_for_less():
    weights = {
        clue.idea.name.en: clue.terms[clue.idea.term]
        for clue in parse_query("resize, no crop", GLOSSARY).clues
    }
    assert weights["crop"] < weights["resize"]


def test_chinese_is_put_into_english_for_the_embedder():
    assert parse_query("Flux 放大", GLOSSARY).in_english == "flux upscale Flux"


def test_a_workflow_is_not_searched_for_by_that_word():
    assert [without_kind(words) for words in ("upscale workflow", "放大工作流", "workflow")] == [
        "upscale",
        "放大",
        "workflow",
    ]
