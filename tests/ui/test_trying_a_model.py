import threading

from playwright.sync_api import expect

from tests.support.browser import ChatPage, chromium, running_app
from tests.support.scripted_model import ScriptedModel, calls, says


def test_the_chat_stays_usable_while_a_new_model_is_tried(tmp_path):
    may_answer = threading.Event()

    def held(request):
        may_answer.wait(120)
        return calls("read_seed", node="42")

    with ScriptedModel(held, says("7391")) as model, chromium() as browser, running_app(tmp_path) as url:
        page = ChatPage(browser, url).page
        page.locator("#chat-settings-open-modal").click()
        page.locator("#base_url").fill(model.url)
        page.locator("#model").fill("qwen3:8b")
        page.get_by_role("button", name="Confirm").click()
        expect(page.get_by_text("qwen3:8b").first).to_be_visible()
        page.locator("#chat-input").fill("hello")
        expect(page.locator("#chat-submit")).to_be_enabled()
        may_answer.set()
        expect(page.get_by_text("called a tool and used its result")).to_be_visible()
