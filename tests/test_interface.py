"""What later releases keep. Lines may be added to interface.txt, and none may leave it."""

import inspect
from pathlib import Path

import nodewright
from cli.main import COMMANDS, parser_for
from mcp_server.server import build_server
from nodewright.rules.checks import all_rules

PINNED = Path(__file__).with_name("interface.txt")


def python_lines():
    for name in nodewright.__all__:
        thing = getattr(nodewright, name)
        yield f"python {name}"
        methods = vars(thing).items() if inspect.isclass(thing) else ()
        members = [(f"{name}.{key}", getattr(thing, key)) for key, _ in methods if not key.startswith("_")]
        for path, member in [(name, thing), *members]:
            yield f"python {path}"
            for place, each in enumerate(
                inspect.signature(member).parameters.values() if callable(member) else ()
            ):
                position = "keyword" if each.kind is each.KEYWORD_ONLY else place
                yield f"python {path}({each.name}) {position}{' required' if each.default is each.empty else ''}"


def command_lines():
    for name in COMMANDS:
        [commands] = parser_for(name)._subparsers._group_actions
        yield from option_lines(name, commands.choices[name])


def option_lines(name, parser):
    for action in parser._actions:
        for word in action.option_strings or [action.dest]:
            yield f"command {name} {word}{' required' if action.required else ''}"
        for word, inner in action.choices.items() if isinstance(action.choices, dict) else ():
            yield from option_lines(f"{name} {word}", inner)


async def interface(services):
    tools = await build_server(services).list_tools()
    served = (
        f"mcp {tool.name}({name}){' required' if name in tool.inputSchema.get('required', ()) else ''}"
        for tool in tools
        for name in tool.inputSchema["properties"]
    )
    return {*python_lines(), *command_lines(), *served, *(f"rule {rule.code}" for rule in all_rules())}


async def test_the_interface_is_the_pinned_one(services):
    present, pinned = await interface(services), set(PINNED.read_text(encoding="utf-8").splitlines())
    assert sorted(pinned - present) == [], "these were promised"
    assert sorted(present - pinned) == [], "add these to interface.txt"
