"""ComfyUI's real editor in a browser, with the sidebar's chat in it."""

from playwright.sync_api import expect

from tests.support.browser import PATIENCE_SECONDS, ChatPage

#: A name for this computer that is another site to the browser.
OTHER_SITE = "comfy.test"
#: The editor reports to its makers. No name but these is found.
OFFLINE = (
    "--no-proxy-server",
    f"--host-resolver-rules=MAP {OTHER_SITE} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
)
_WIDGET = "app.rootGraph.getNodeById(node)?.widgets.find((each) => each.name === name)"


class ChatView(ChatPage):
    """The chat in a frame or a window that something else has opened."""

    def __init__(self, page):
        self.page = page
        expect(page.locator("#upload-button")).to_be_enabled()

    def begin(self, words):
        self.page.locator("#chat-input").fill(words)
        self.page.locator("#chat-submit").click()


def linked_chat(page):
    expect(page.locator("html[data-editor]")).to_be_attached()
    return ChatView(page)


class EditorPage:
    def __init__(self, context, url):
        self.page = context.new_page()
        self.page.set_default_timeout(PATIENCE_SECONDS * 500)
        self.page.goto(url)
        self.tab = self.page.get_by_role("navigation").get_by_role("button", name="Nodewright")
        self.notice = self.page.locator("#nodewright-tab")
        expect(self.tab).to_be_visible()
        self.until("app.extensionManager.workflow.activeWorkflow && !app.extensionManager.spinner")

    def until(self, condition):
        self.page.wait_for_function(condition, polling=100)

    def open_chat(self):
        self.tab.click()
        return self.chat()

    def chat(self):
        return linked_chat(self.page.frame_locator("#nodewright-chat iframe"))

    def load(self, document, name="mine"):
        self.page.evaluate(
            "([document, name]) => app.loadGraphData(document, true, true, name)", [document, name]
        )

    def value(self, node, name):
        return self.page.evaluate(f"([node, name]) => {_WIDGET}?.value", [node, name])

    def await_value(self, node, name, value):
        condition = f"([node, name, value]) => {_WIDGET}?.value === value"
        self.page.wait_for_function(condition, arg=[node, name, value], polling=100)

    def edit(self, node, name, value):
        """As by hand: the editor records a step when the mouse comes up."""
        self.page.evaluate(f"([node, name, value]) => {{ ({_WIDGET}).value = value }}", [node, name, value])
        self.click_canvas()

    def click_canvas(self):
        self.page.mouse.click(self.page.viewport_size["width"] - 400, self.page.viewport_size["height"] - 20)
        self.page.wait_for_timeout(400)  # Or the next is a double click, which opens the node search.

    def workflows(self):
        """The names of the tabs, and that of the active one."""
        return self.page.evaluate("""() => {
            const { openWorkflows, activeWorkflow } = app.extensionManager.workflow
            return [openWorkflows.map((each) => each.filename), activeWorkflow.filename]
        }""")

    def run(self):
        """Gives whether ComfyUI took the job, and if so waits until the editor has noted it."""
        self.page.evaluate("app.api.addEventListener('promptQueued', () => { window.isQueued = true })")
        with self.page.expect_response("**/api/prompt") as answer:
            self.page.get_by_role("button", name="Run", exact=True).click()
        if answer.value.ok:
            self.until("window.isQueued")
        return answer.value.ok
