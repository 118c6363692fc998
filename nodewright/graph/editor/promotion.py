"""Widgets shown on the outside of a subgraph node, and where their values are kept."""

from typing import Any, NamedTuple

from nodewright.graph.catalog import Catalog
from nodewright.graph.editor.canvas import INPUT_EDGE, Raw, id_text, properties_of
from nodewright.graph.editor.scopes import Scope
from nodewright.graph.editor.widgets import read_widgets
from nodewright.graph.specs import NodeSpec
from nodewright.graph.view import Control


class Held(NamedTuple):
    """A value, and the widget that keeps it."""

    value: Any
    scope: Scope
    node: str
    #: A widget's name on an ordinary node; an index into the saved values on a subgraph node or primitive.
    key: str | int
    control: Control | None = None


def spec_of(node: Raw, catalog: Catalog) -> NodeSpec | None:
    kind = node.get("type", "")
    return catalog[kind] if kind in catalog else None  # noqa: SIM401 (no KeyError: faster)


class Promotions:
    """Reads each scope once, so make a new one after a change."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._inputs: dict[Scope, dict[str, Held]] = {}
        self._proxies: dict[Scope, dict[tuple[str, str], Held]] = {}

    def inputs(self, scope: Scope) -> dict[str, Held]:
        """The subgraph's inputs that lead to a widget, in order, with the value of each when left unwired."""
        if scope not in self._inputs:
            inner = {slot["name"]: self._first_widget(scope, slot) for slot in scope.canvas.inputs}
            promoted = {name: held for name, held in inner.items() if held}
            self._inputs[scope] = {
                name: self._on_host(scope, index, name, held)
                for index, (name, held) in enumerate(promoted.items())
            }
        return self._inputs[scope]

    def proxies(self, scope: Scope) -> dict[tuple[str, str], Held]:
        """Older files list (inner node, widget) pairs instead, with the host's values in that order."""
        if scope not in self._proxies:
            pairs = zip(proxy_list(scope.host), host_values(scope.host), strict=False)
            self._proxies[scope] = {
                (id_text(entry[0]), entry[1]): Held(value, scope.parent, scope.host_id, index)
                for index, (entry, value) in enumerate(pairs)
                if value is not None and scope.parent
            }
        return self._proxies[scope]

    def _on_host(self, scope: Scope, index: int, name: str, inner: Held) -> Held:
        values = host_values(scope.host)
        if proxy_list(scope.host):
            proxies = self.proxies(scope)
            held = proxies.get(("-1", name)) or proxies.get((inner.node, str(inner.key)))
            return held._replace(control=inner.control) if held else inner
        if index < len(values) and scope.parent:
            value = next((entry["hostValue"] for entry in set_aside(scope.host, name)), values[index])
            return Held(value, scope.parent, scope.host_id, index, inner.control)
        return inner

    def _first_widget(self, scope: Scope, slot: Raw) -> Held | None:
        canvas = scope.canvas
        for wire_id in slot.get("linkIds") or ():
            wire = canvas.wires.get(wire_id)
            name = canvas.target_name(wire) if wire and wire.origin == INPUT_EDGE else None
            if (
                wire
                and name
                and wire.target in canvas.nodes
                and (held := self._widget(scope, wire.target, name))
            ):
                return held
        return None

    def _widget(self, scope: Scope, node_id: str, name: str) -> Held | None:
        if child := scope.child(node_id):
            return self.inputs(child).get(name)
        node = scope.canvas.nodes[node_id]
        widget = read_widgets(node, spec_of(node, self._catalog)).get(name)
        if widget:
            return Held(widget.value, scope, node_id, name, widget.control)
        # A node that is not installed may have a widget that cannot be named; it still takes a place.
        marked = any(slot.get("name") == name and slot.get("widget") for slot in node.get("inputs") or ())
        return Held(None, scope, node_id, name) if marked and node.get("type") not in self._catalog else None


def proxy_list(host: Raw) -> list[list[Any]]:
    listed = properties_of(host).get("proxyWidgets")
    return listed if isinstance(listed, list) else []


def drop_proxy(host: Raw, node_id: str, name: str) -> None:
    """The editor promotes a listed widget on opening the file, and cuts any wire that it has inside."""
    entries, values = proxy_list(host), host_values(host)
    for index in reversed(range(len(entries))):
        if (id_text(entries[index][0]), entries[index][1]) == (node_id, name):
            del entries[index], values[index : index + 1]


def set_aside(host: Raw, name: str) -> list[Raw]:
    """The editor keeps old proxy entries that it could not convert, and their values outrank the saved ones."""
    entries = properties_of(host).get("proxyWidgetErrorQuarantine") or ()
    return [e for e in entries if e["originalEntry"][:2] == ["-1", name] and e.get("hostValue") is not None]


def host_values(host: Raw) -> list[Any]:
    values = host.get("widgets_values")
    return values if isinstance(values, list) else []
