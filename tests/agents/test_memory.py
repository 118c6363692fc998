from tests.support.workflows import text_to_image
from tools.budget import tokens_in
from tools.conversation import Conversation
from tools.remembering import pick


def remembered(chat):
    conversation = Conversation.load(chat.store)
    conversation.turn += 1
    return conversation


async def test_the_last_change_is_kept_with_its_values_through_a_question_and_an_undo(chat):
    await chat.send("30 steps", text_to_image())
    assert remembered(chat).has_just_changed
    await chat.send("check it")
    await chat.send("undo")
    conversation = remembered(chat)
    change = conversation.last_change
    assert (change.is_undone, conversation.has_just_changed) == (True, False)
    assert change.orders[0].arguments["recipes"][0]["name"] == "steps"
    assert [(value.place, value.after) for value in change.values] == [("KSampler #5 steps", "30")]
    assert conversation.said == ["30 steps", "check it", "undo"]
    assert [file.name for file in conversation.attachments] == ["mine.json"]


def test_the_brief_has_whole_messages_within_its_budget():
    long = "a fox in the snow, " * 40
    conversation = Conversation(messages=[("user", "old " * 900), ("user", long), ("assistant", "Done.")])
    assert conversation.brief(600).endswith(f"\nuser: {long}\nassistant: Done.")
    assert all(tokens_in(conversation.brief(budget)) <= budget for budget in (0, 5, 100, 3000))


async def test_a_pick_with_no_offer_says_so(chat):
    answer = await chat.send(orders=[pick.order(number=2)])
    assert answer.plain().startswith("I have offered nothing")
