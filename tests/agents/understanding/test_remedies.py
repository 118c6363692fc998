from agents.understanding import understand
from nodewright.text import Text
from tests.support.chatting import Chat
from tests.support.workflows import text_to_image
from tools.install.plan_card import PlanCard
from tools.runtime.conversation import Offer
from tools.runtime.orders import Choice, Order
from tools.runtime.services import Services

FIXES = ["put the fixes on my canvas but do not run it", "apply the fixes", "把修复放到画布上，但不要运行"]
CHANGES = ["put it on the canvas", "accept the changes", "应用修改", "放到画布上"]


def offer(bench, *tools):
    choices = [Choice(Text.same(f"Button {n}"), (Order(tool),)) for n, tool in enumerate(tools, 1)]
    conversation = bench.conversation
    conversation.last_offer = Offer(turn=conversation.turn - 1, question=Text.same("?"), choices=choices)


async def asked(bench, words):
    understood = await understand(words, bench)
    assert not understood.orders, words
    return [choice.orders[0].tool for choice in understood.nearest]


async def test_with_no_offer_fixes_are_the_repair_and_the_rest_is_asked_about(bench, orders):
    for words in FIXES:
        assert await orders(words) == [("repair_workflow", {})], words
    for words in CHANGES:
        assert await asked(bench, words) == ["repair_workflow", "send_to_comfyui"]


async def test_a_plan_is_shown_again_for_its_click(bench):
    document = text_to_image()
    document["1"]["inputs"]["ckpt_name"] = "gone_sd15.safetensors"
    async with Services(catalog=bench.catalog) as services:
        chat = Chat(services, name="planned")
        await chat.send("make it run here", document)
        for words in ("apply the changes", FIXES[0]):
            assert any(isinstance(part, PlanCard) for part in (await chat.send(words)).parts), words
            assert chat.document == document


async def test_what_waits_for_the_canvas_is_taken(bench, orders):
    offer(bench, "choose_fix", "apply_to_canvas", "run_workflow")
    for words in (*FIXES, *CHANGES, "apply it"):
        assert await orders(words) == [("pick", {"number": 2})], words
    for words in ("don't apply the fixes", "did you apply the fixes?", "不要应用修改", "change the plan"):
        assert "pick" not in dict(await orders(words)), words


async def test_of_two_ways_onto_the_canvas_the_user_picks(bench):
    offer(bench, "apply_to_canvas", "apply_to_canvas", "open_apart")
    assert await asked(bench, "apply the fixes") == ["apply_to_canvas"] * 2


async def test_only_a_word_for_a_fix_takes_a_fix(bench, orders):
    offer(bench, "choose_fix")
    assert await orders("apply the fix") == [("pick", {"number": 1})]
    assert "choose_fix" not in await asked(bench, "put it on the canvas")


async def test_words_about_the_tool_stay_out_of_the_prompt(recipes):
    for words in (
        "put the result on the canvas",
        "apply the fixes and run it",
        "apply the changes to the prompt",
        "put those repairs onto my canvas pronto dear",
        "put the settings on the canvas",
    ):
        assert await recipes(words) == [], words


async def test_a_picture_may_still_show_a_canvas_or_a_plan(recipes):
    for words in ("a canvas tent", "oil on canvas", "a floor plan", "falling leaves"):
        assert [each.text for each in await recipes(f"add {words}")] == [words]
    assert [each.text for each in await recipes('add "the canvas" to the prompt')] == ["the canvas"]
