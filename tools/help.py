"""The help text, and the buttons offered when a message was not understood."""

from nodewright.text import Text, msg
from tools.files import open_workflow
from tools.install.sidebar import SIDEBAR, lacks_sidebar
from tools.run.runs import run_workflow
from tools.runtime.orders import Choice
from tools.runtime.tool import Reply, tool
from tools.runtime.workbench import Workbench
from tools.workflow.repairs import REPAIR

EXAMPLE = Choice(
    msg("Try a broken example"),
    (open_workflow.order(source="example"), REPAIR),
    "wand",
)
LAST_RUN = Choice(
    msg("Debug my last run"),
    (open_workflow.order(source="last_run"), REPAIR),
    "history",
)
SAVED = Choice(
    msg("Open a workflow saved in ComfyUI"),
    (open_workflow.order(source="saved"),),
    "folder-open",
)
STARTERS = (EXAMPLE, LAST_RUN, SAVED)

REPAIR_IT = Choice(msg("Repair"), (REPAIR,), "wrench")
RUN_IT = Choice(msg("Run"), (run_workflow.order(),), "play")

_BRING_ONE = msg(
    "Paste a workflow, or attach its file or a picture made by ComfyUI, and I will repair it. You can also paste an error, "
    'or ask for "a workflow for ...", a node or a model.'
)
_WITH_THIS_ONE = msg("This is what I can do with {name}:")
_NOT_UNDERSTOOD = msg('I did not understand "{words}".')
DID_YOU_MEAN = msg("Is one of these what you want?")
_QUOTED_LENGTH = 120


def not_understood(words: str) -> Text:
    return _NOT_UNDERSTOOD.format(words=words[:_QUOTED_LENGTH])


@tool(msg("Offer help"))
async def offer_help(bench: Workbench) -> Reply:
    """Show the user what they can do next."""
    sidebar = [SIDEBAR] if bench.editor is None and await lacks_sidebar(bench.connection) else []
    if bench.has_workflow:
        return bench.say(_WITH_THIS_ONE.format(name=bench.state["file_name"]), REPAIR_IT, RUN_IT, *sidebar)
    return bench.say(_BRING_ONE, *STARTERS, *sidebar)
