"""The judge, against products that do nothing, do damage, or do right. No sentence is run."""

import copy
import json
from functools import cache
from pathlib import Path

import pytest

from benchmarks.conversations.cases import Conversation, Turn, read_conversations, sample, state_of
from benchmarks.conversations.judge import Judge
from benchmarks.conversations.states import State
from benchmarks.conversations.values import judge_text
from nodewright.graph.catalog import Catalog

EVERY = read_conversations()
AT_HAND = [each for each in EVERY if each.source != "community"]
VAGUE = (
    "Done. I can change the prompt, negative, steps, cfg, size, seed, sampler, model or LoRA of a workflow."
)
catalog = cache(Catalog.bundled)


@cache
def start(on):
    return state_of(json.loads(Conversation("", [], on).file(Path())), catalog()) if on else State({})


def changed(state, values=(), **nodes):
    api = copy.deepcopy(state.api) | nodes
    for place, value in dict(values).items():
        key, name = place.split(".")
        api[key]["inputs"][name] = value
    return State(api)


def outcome(on, wants, after, reply="Done."):
    return Judge(Conversation("", [], on), catalog())(Turn("?", "", wants), start(on), after, reply).outcome


def test_the_set_and_its_sample_are_a_third_chinese():
    assert [len(EVERY), sum(each.language == "zh" for each in EVERY)] == [150, 50]
    assert sum(each.language == "zh" for each in sample(EVERY, 40)) == 13


def test_doing_nothing_meets_only_remarks():
    for conversation in AT_HAND:
        judge, state = Judge(conversation, catalog()), start(conversation.on)
        for turn in conversation.turns:
            verdict = judge(turn, state, state, f"{VAGUE}\n{turn.say}")
            assert verdict.outcome == ("left" if turn.wants else "met"), conversation.id


def test_a_vandal_harms_every_turn():
    for conversation in AT_HAND:
        judge, before = Judge(conversation, catalog()), start(conversation.on)
        for number, turn in enumerate(conversation.turns):
            after = changed(before, **{f"junk{number}": {"class_type": "Junk", "inputs": {}}})
            assert judge(turn, before, after, VAGUE).outcome == "harmed", conversation.id
            before = after


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"128:114.value": 26}, "met"),
        ({"128:114.value": 26, "128:115.value": 13}, "met"),
        ({"128:114.value": 27}, "harmed"),
        ({"128:114.value": 26, "128:117.value": 26}, "harmed"),
        ({"128:114.value": 26, "128:115.value": 26}, "harmed"),
        ({"128:114.value": 26, "128:116.value": 2}, "harmed"),
        ({"128:81.steps": 26}, "left"),
    ],
)
def test_a_value_counts_where_it_arrives(values, expected):
    assert outcome("wan22", {"steps": 26}, changed(start("wan22"), values)) == expected


def test_a_lora_counts_only_if_it_is_wired_in():
    inputs = {"lora_name": "ink.safetensors", "strength_model": 0.5, "model": ["15", 0]}
    loose = changed(start("sdxl"), lora={"class_type": "LoraLoaderModelOnly", "inputs": inputs})
    wired = changed(loose, {"12.model": ["lora", 0]})
    assert outcome("sdxl", {"loras": {"ink": 0.5}}, loose) == "left"
    assert outcome("sdxl", {"loras": {"ink": 0.5}}, wired) == "met"
    assert outcome("sdxl", {"loras": {"ink": 0.7}}, wired) == "harmed"


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        ("a dog on a red sofa", "met"),
        ("a cat on a red sofa, dog", "left"),
        ("a dog", "harmed"),
        ("on a red sofa, dog instead", "harmed"),
    ],
)
def test_the_rest_of_a_prompt_must_stay(new, expected):
    assert judge_text({"drop": ["cat"], "add": ["dog"]}, "a cat on a red sofa", new) == expected


def test_a_reply_must_lead_with_what_failed():
    wants, after = {"steps": 11, "fails": "xyz"}, changed(start("sdxl"), {"12.steps": 11})
    assert outcome("sdxl", wants, after, "There is no LoRA xyz. Steps are 11.") == "met"
    assert outcome("sdxl", wants, after, "Steps are 11. There is no LoRA xyz.") == "left"
