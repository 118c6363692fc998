"""Tools that rewrite the workflow by recipes."""

import asyncio
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Annotated, Any

from pydantic import Field

from nodewright.errors import NodewrightError
from nodewright.graph.edits import AddNode
from nodewright.graph.view import Socket
from nodewright.graph.workflow import Workflow
from nodewright.recipes import (
    AddLora,
    Inpaint,
    NeedsChoice,
    NeedsPicture,
    Recipe,
    RecipeError,
    Rewritten,
    apply_recipe,
)
from nodewright.recipes.errors import NeedsName
from nodewright.recipes.listing import AnyRecipe
from nodewright.recipes.locks import Lock
from nodewright.recipes.pictures import ATTACH
from nodewright.recipes.repaint import PAINT_A_MASK
from nodewright.semantics.meaning import Meaning
from nodewright.text import Text, msg
from tools.canvas.selection import selection, the_selected
from tools.runtime.attachments import MESSAGES_PER_TURN, last_message, remember
from tools.runtime.errors import ToolError
from tools.runtime.events import NEWLINE
from tools.runtime.orders import Choice, Order
from tools.runtime.tool import Reply, tool
from tools.runtime.workbench import Workbench
from tools.workflow.locks import locks_for
from tools.workflow.mask import offer_painter, painted_mask
from tools.workflow.recipe_inputs import (
    possible_logos,
    start_from_picture,
    supplies_for,
    swap_for_the_logo,
    with_logo,
    with_named_attachment,
)
from tools.workflow.undo import change_lines, undo

#: The chat's state that holds the recipes that wait for a picture or a mask.
_WAITING = "recipes_waiting"

_FAILED = msg("{title}: {why}")
_AS_IT_WAS = msg("{title}: the workflow was like that already.")
_DONE = msg("{title}: done.")
_TRIGGERS_ADDED = msg("The prompt's trigger words were updated.")
_NO_TRIGGERS_ADDED = msg("No trigger words were added to the prompt.")
_LEFT_ALONE = msg("Nothing was changed.")
_UNDO_LAST = Choice(msg("Undo the last change"), (undo.order(),), "undo-2")
_USE_MASK = msg("Use this mask")
_WHICH_LOGO = msg("Which picture is the logo?")
_CHOOSE = msg("You can choose one:")
_WOULD_HELP = msg(
    "A smaller copy of a model would help too. That changes the picture a little, so it waits for your click."
)
_MOST_RECIPES, _MOST_NAMES = 30, 6

Recipes = Annotated[
    list[Annotated[AnyRecipe, Field(discriminator="recipe")]], Field(max_length=_MOST_RECIPES)
]


@tool(msg("Change the workflow"))
async def apply_recipes(
    bench: Workbench, recipes: Recipes, keep: Sequence[str] = (), places: Sequence[Sequence[str]] = ()
) -> Reply:
    """Change the workflow by recipes, in order. One that fails changes nothing, and the rest go on. `keep`
    names what the user wants left as it is: prompt, seed, size, steps, ..."""
    # `places` is the user's answer to where a value belongs, each as [node, input]. A model is not shown it.
    logos = await asyncio.to_thread(possible_logos, bench, recipes)
    if logos[1:]:
        choices = (Choice(Text.same(name), (order_for(with_logo(recipes, name), keep),)) for name in logos)
        return bench.decline(_WHICH_LOGO, *choices)
    recipes = with_logo(recipes, logos[0]) if logos else recipes
    await swap_for_the_logo(bench, recipes)
    if recipes and recipes[0].is_job and not bench.has_workflow:
        await start_from_picture(bench, recipes)
        if not bench.has_workflow:
            bench.chat.set_state(_WAITING, {})
            for recipe in recipes:
                _wait(bench, recipe)
            return bench.decline(ATTACH)
    _ = bench.workflow
    bench.chat.set_state(_WAITING, {})
    if not recipes:
        bench.is_stuck = True
        # "Keep the LoRA after all" may mean the change just made.
        return bench.say(_LEFT_ALONE, *[_UNDO_LAST] * bench.conversation.has_just_changed)
    # A file that was asked for may have been installed a moment ago.
    await bench.confirm_catalog(every_folder=False)
    held = [lock for what in keep for lock in locks_for(bench, what)]
    chosen = [Socket(*place) for place in places if len(place) == len(Socket._fields)]
    replies = []
    for recipe in recipes:
        try:
            replies.append(await _apply(bench, recipe, held, chosen))
        except ToolError as error:
            if len(recipes) == 1:
                raise
            replies.append(bench.decline(error.text))
    return Text.join(replies, NEWLINE)


def order_for(recipes: Sequence[Recipe], keep: Sequence[str] = ()) -> Order:
    return apply_recipes.order(recipes=[asdict(recipe) for recipe in recipes], keep=list(keep))


async def _apply(bench: Workbench, recipe: Recipe, held: Sequence[Lock], places: Sequence[Socket]) -> Text:
    try:
        recipe = await with_named_attachment(bench, recipe)
        before, (recipe, result) = bench.workflow, await _settled(bench, recipe, held, places)
        is_changed = result.workflow.document != before.document
        if is_changed:
            await _keep(bench, recipe, result)
    except NeedsChoice as doubt:
        return _ask_where(bench, recipe, doubt)
    except NodewrightError as error:
        is_a_question = isinstance(error, NeedsPicture) or (isinstance(error, NeedsName) and error.labels)
        bench.is_stuck |= isinstance(error, RecipeError) and not is_a_question
        if isinstance(error, NeedsPicture):
            _wait(bench, recipe)
        elif isinstance(error, NeedsName) and error.names:
            _offer_names(bench, recipe, error)
        raise ToolError(_FAILED.format(title=recipe.title, why=error.text)) from error
    for note in result.notes:
        bench.say(note)
    if result.offers:
        bench.say(_WOULD_HELP, *(_offered(label, offer) for label, offer in result.offers))
    if PAINT_A_MASK in result.notes:
        await ask_for_mask(bench)
    elif not is_changed:
        return bench.say(_AS_IT_WAS.format(title=recipe.title))
    rows = await asyncio.to_thread(change_lines, before, result.workflow)
    rows += (
        [await asyncio.to_thread(_of_triggers, before, result.workflow)]
        if isinstance(recipe, AddLora)
        else []
    )
    return Text.join([_DONE.format(title=recipe.title), *rows, *result.notes], NEWLINE)


async def _settled(
    bench: Workbench, recipe: Recipe, held: Sequence[Lock], places: Sequence[Socket]
) -> tuple[Recipe, Rewritten]:
    """Where the recipe would ask which node, and just one of those is selected, that is the answer."""
    try:
        return recipe, await _rewritten(bench, recipe, held, places)
    except NeedsChoice as doubt:
        selected = selection(bench)
        fitting = [each for _, each in doubt.choices if all(the_selected([s.node], selected) for s in each)]
        if places or len(fitting) != 1:
            raise
        places = fitting[0]
    except NeedsName as doubt:
        node = the_selected((name[1:] for name in doubt.labels if name.startswith("#")), selection(bench))
        if node is None:
            raise
        recipe = replace(recipe, **{doubt.field: f"#{node}"})
    return recipe, await _rewritten(bench, recipe, held, places)


def _of_triggers(before: Workflow, after: Workflow) -> Text:
    old, new = ([each.value for each in Meaning(w.graph).settings("prompt")] for w in (before, after))
    return _NO_TRIGGERS_ADDED if old == new else _TRIGGERS_ADDED


async def ask_for_mask(bench: Workbench) -> None:
    """Offer the painter, and take the next picture that looks like a mask for one."""
    _wait(bench, Inpaint())
    await offer_painter(bench, Choice(_USE_MASK, (use_painted_mask.order(png=None),)))


async def _rewritten(
    bench: Workbench, recipe: Recipe, held: Sequence[Lock], places: Sequence[Socket]
) -> Rewritten:
    """Asks ComfyUI only as much as the outcome depends on, and tries again if the catalog was out of date."""
    supplies = replace(await supplies_for(bench, recipe), held=held, places=places)
    workflow, catalog = bench.workflow, bench.catalog
    try:
        result = await asyncio.to_thread(apply_recipe, recipe, workflow, supplies)
    except RecipeError as error:
        if isinstance(error, NeedsPicture | NeedsChoice) or not await bench.ensure_fresh_catalog():
            raise
        return await _rewritten(bench, recipe, held, places)
    if result.lacks:
        await bench.ensure_fresh_catalog()
    elif result.notes or any(isinstance(edit, AddNode) for edit in result.edits):
        await bench.confirm_catalog()
    return result if bench.catalog is catalog else await _rewritten(bench, recipe, held, places)


async def _keep(bench: Workbench, recipe: Recipe, result: Rewritten) -> None:
    for name, content in result.uploads.items():
        await bench.upload(name, content)
    await bench.commit(result.workflow, [(result.edits, recipe.title)])
    bench.changed_by.append(order_for([recipe]))
    if result.uploads:
        await bench.refresh_catalog()
    if result.lacks:
        bench.ledger.plan = "asked"


def _offered(label: Text, recipe: dict[str, Any]) -> Choice:
    return Choice(label, (replace(apply_recipes.order(recipes=[recipe], keep=[]), consented=True),))


def _ask_where(bench: Workbench, recipe: Recipe, doubt: NeedsChoice) -> Text:
    choices = (
        Choice(
            label, (apply_recipes.order(recipes=[asdict(recipe)], places=list(map(list, places))),), "pencil"
        )
        for label, places in doubt.choices
    )
    return bench.decline(_FAILED.format(title=recipe.title, why=doubt.text), *choices)


def _offer_names(bench: Workbench, recipe: Recipe, doubt: NeedsName) -> None:
    choices = (
        Choice(
            doubt.labels.get(name) or Text.same(name),
            (apply_recipes.order(recipes=[{**asdict(recipe), doubt.field: name}]),),
        )
        for name in doubt.names[:_MOST_NAMES]
    )
    bench.decline(_CHOOSE, *choices)


def _wait(bench: Workbench, recipe: Recipe) -> None:
    unnamed = {name: "" if name in ("picture", "mask") else value for name, value in asdict(recipe).items()}
    bench.chat.set_state(
        _WAITING, {"recipes": [*waiting_recipes(bench), unnamed], "message": last_message(bench)}
    )


def waiting_recipes(bench: Workbench) -> list[dict[str, Any]]:
    """The recipes that asked for a picture. They expire after the user's next message."""
    waiting = bench.chat.get_state(_WAITING, {})
    return (
        waiting["recipes"]
        if waiting and last_message(bench) - waiting["message"] <= MESSAGES_PER_TURN
        else []
    )


@tool(msg("Use the mask"))
async def use_painted_mask(bench: Workbench, png: str) -> Reply:
    """Repaint what the user has painted over."""
    content = await asyncio.to_thread(painted_mask, png)
    stored = await asyncio.to_thread(bench.chat.save_file, "painted_mask.png", content)
    remember(bench, stored.id, "mask")
    return await apply_recipes(bench, recipes=[Inpaint()])
