from agents.understanding import understand
from nodewright.recipes import EditPrompt, SetSetting, WeighLora


async def test_a_value_goes_where_its_qualifier_says_or_nowhere(recipes):
    expected = {
        "detailer denoise 0.3": [SetSetting("denoise", 0.3, stage="face")],
        "修脸那一步的降噪改成0.4": [SetSetting("denoise", 0.4, stage="face")],
        "cfg 6, only on the detailer": [SetSetting("cfg", 6, stage="face")],
        "两个 lora 都调成 0.8": [WeighLora(0.8)],
        "add falling leaves": [EditPrompt("falling leaves", how="append")],
        "提示词加上 holding an umbrella": [EditPrompt("holding an umbrella", how="append")],
        "tile size 768": [],
        "set the ZorbSampler steps to 9": [],
        "going to try this at 4k tomorrow": [],
    }
    assert {words: await recipes(words) for words in expected} == expected


async def test_structure_and_qualifiers_are_left_to_a_model(bench):
    for words in ("add a hires fix", "first pass steps 30"):
        understood = await understand(words, bench)
        assert understood.orders, words
        assert not understood.is_complete, words
