from agents.understanding import understand
from nodewright import recipes as r


async def test_a_comma_in_one_value_is_a_decimal_point(recipes):
    cfg = r.SetSetting("cfg", 4.5)
    expected = {
        "set cfg to 4,5": [cfg],
        "cfg改成4,5": [cfg],
        "4,5 cfg": [cfg],
        "steps 20,cfg 4,5": [r.SetSetting("steps", 20), cfg],
        "set cfg to 4,8": [r.SetSetting("cfg", 4.8)],
        "upscale 1,5x": [r.Upscale(1.5)],
        "lora strength 1,2": [r.WeighLora(1.2)],
        "cfg 7,25 steps": [r.SetSetting("cfg", 7), r.SetSetting("steps", 25)],
    }
    assert {words: await recipes(words) for words in expected} == expected


async def test_what_may_be_a_list_is_asked_about(bench):
    expected = {"cfg 4,8": [4.8, 4, 8], "cfg 4, 5": [4, 5], "cfg 4,5,6": [4, 5, 6], "steps 20,25": [20, 25]}
    for words, values in expected.items():
        understood = await understand(words, bench)
        assert not understood.orders
        assert [each.orders[0].arguments["recipes"][0]["value"] for each in understood.nearest] == values
