"""Opens workflows in ComfyUI's real editor, and compares what it would queue with our flat graph.

python -m benchmarks.editor_agreement URL FOLDER... [--edits N] [--from-api] [--reopen] [--saved-by URL]

Nothing is queued or saved: the page may only read from that server, and may reach no other."""

import argparse
import hashlib
import json
import random
import tempfile
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import httpx
from playwright.sync_api import Error as BrowserError
from playwright.sync_api import Page, Playwright, Route, sync_playwright

from benchmarks.random_edits import random_edits
from nodewright.errors import NodewrightError
from nodewright.graph.api_format import read_graph
from nodewright.graph.catalog import Catalog
from nodewright.graph.editor.export import editor_ids
from nodewright.graph.view import Graph, Link, Node
from nodewright.graph.workflow import Workflow

START_MILLISECONDS = 180_000
SHOWN_DIFFERENCES = 4
# Widgets that show something, or that the browser fills with a picture or a recording as it queues.
BROWSER_FILLED = {"IMAGECOMPARE", "LOAD_3D", "PAINTER", "WEBCAM", "AUDIO_RECORD", "AUDIO_UI"}

# Queues as the Run button does, because extensions hook into that, and catches the prompt on its way out.
# Wildcards and dates are left as written.
EXPORT = """async ([workflow, reopen, save]) => {
  const { app } = window
  const work = async () => {
    app.canvas.pause_rendering = true
    let failure  // The editor shows a failed load in a dialog, and goes on with half a graph.
    const { configure } = app.rootGraph
    app.rootGraph.configure = function (...given) {
      try { return configure.apply(this, given) } catch (error) { throw (failure = error) }
    }
    await app.loadGraphData(JSON.parse(workflow), true, false, null, { skipAssetScans: true })
    app.rootGraph.configure = configure
    if (failure) throw failure
    if (reopen) await app.loadGraphData(app.rootGraph.serialize(), true, false, null, { skipAssetScans: true })
    await new Promise((resolve) => setTimeout(resolve, 150))
    if (save) return JSON.stringify(app.rootGraph.serialize())
    for (const graph of [app.rootGraph, ...app.rootGraph.subgraphs.values()])
      for (const node of graph.nodes) {
        node.updateArea()  // Drawing would do this, and it decides which group a node is in.
        for (const widget of node.widgets ?? [])
          if (widget.dynamicPrompts || widget.name === 'filename_prefix') widget.serializeValue = undefined
      }
    let caught
    app.api.queuePrompt = async (_, prompt) => {
      caught = JSON.stringify(prompt.output)
      return { node_errors: {} }
    }
    await app.queuePrompt(0)
    return caught ?? JSON.stringify((await app.graphToPrompt()).output)
  }
  const late = new Promise((_, reject) => setTimeout(() => reject(new Error('no answer')), 60000))
  return Promise.race([work(), late])
}"""


class Editor:
    def __init__(self, playwright: Playwright, url: str, *, browser: str, cache: Path) -> None:
        self._playwright, self._url, self._browser, self._cache = playwright, url, browser, cache
        cache.mkdir(parents=True, exist_ok=True)

    def export(self, document: dict[str, Any], *, reopen: bool = False, save: bool = False) -> dict[str, Any]:
        """What it would queue or, with `save`, the file that it would save."""
        text = json.dumps(document)
        digest = hashlib.sha256((self._url + text + "+" * reopen + "=" * save).encode()).hexdigest()
        path = self._cache / f"{digest[:24]}.json"
        if not path.exists():
            try:
                path.write_text(self._page.evaluate(EXPORT, [text, reopen, save]), encoding="utf-8")
            except BrowserError:
                self.close()  # What a failed load leaves behind is unknown.
                raise
        exported: dict[str, Any] = json.loads(path.read_text(encoding="utf-8"))
        return exported

    def close(self) -> None:
        if page := self.__dict__.pop("_page", None):
            page.goto("about:blank")
            page.context.browser.close()

    @cached_property
    def _page(self) -> Page:
        browser = self._playwright.chromium.launch(executable_path=self._browser)
        page = browser.new_page(viewport={"width": 640, "height": 480}, service_workers="block")
        page.route("**/*", self._guard)
        page.goto(self._url, timeout=START_MILLISECONDS)
        page.wait_for_function("window.app?.vueAppReady && window.graph", timeout=START_MILLISECONDS)
        page.wait_for_timeout(3000)
        page.add_style_tag(content="body { display: none }")  # Drawing takes most of the time.
        return page

    def _guard(self, route: Route) -> None:
        if not route.request.url.startswith(f"{self._url}/"):
            route.abort()
        elif route.request.method == "GET":
            route.continue_()
        else:
            route.fulfill(json={})


def with_our_ids(ours: Graph, theirs: Graph) -> Graph:
    """The editor numbers the insides of group nodes and copied subgraphs anew: pair them by type, in order."""
    spare = [node for node in ours if node.id not in theirs.nodes]
    ids = {}
    for node_id in sorted(theirs.nodes.keys() - ours.nodes.keys(), key=lambda key: (len(key), key)):
        node = theirs.nodes[node_id]
        alike = [each for each in spare if node.type == (each.type if ours.spec(each) else "")]
        if twin := max(alike, key=lambda each: _likeness(each, node), default=None):
            spare.remove(twin)
            ids[node_id] = twin.id
    return renamed(theirs, ids)


def renamed(graph: Graph, ids: Mapping[str, str]) -> Graph:
    nodes = {}
    for node in graph:
        links = {name: Link(ids.get(link.node, link.node), link.slot) for name, link in node.links()}
        nodes[ids.get(node.id, node.id)] = Node(ids.get(node.id, node.id), node.type, node.inputs | links)
    return Graph(nodes, graph.catalog)


def _likeness(one: Node, other: Node) -> tuple[bool, int]:
    return one.scope == other.scope, sum(other.inputs.get(name) == v for name, v in one.inputs.items())


def differences(ours: Graph, theirs: Graph) -> Iterator[str]:
    theirs = with_our_ids(ours, theirs)
    for node_id in sorted(ours.nodes.keys() ^ theirs.nodes.keys()):
        side, graph = ("we have", ours) if node_id in ours.nodes else ("the editor has", theirs)
        yield f"only {side} #{node_id} {graph.nodes[node_id].type}"
    for node in ours:
        if other := theirs.nodes.get(node.id):
            for name in _compared_inputs(ours, node, other):
                mine, real = node.inputs.get(name), other.inputs.get(name)
                if not _same(mine, real):
                    yield f"#{node.id} {node.type}.{name}: ours {mine!r:.60}, the editor's {real!r:.60}"


def _compared_inputs(graph: Graph, node: Node, other: Node) -> list[str]:
    """Links, declared inputs, and whatever else both send. A node that is not installed has only links."""
    names = {name for each in (node, other) for name, _ in each.links()}
    specs = graph.input_specs(node)
    if graph.spec(node):
        names |= specs.keys() | (node.inputs.keys() & other.inputs.keys())
    return sorted(name for name in names if name not in specs or specs[name].type not in BROWSER_FILLED)


def _same(mine: Any, real: Any) -> bool:
    """JavaScript has one kind of number, so it rounds a seed above 2**53."""
    if type(mine) is int and type(real) in (int, float):
        return float(mine) == float(real)
    return isinstance(mine, Link) == isinstance(real, Link) and bool(mine == real)


def compare(editor: Editor, workflow: Workflow, options: argparse.Namespace, seed: str) -> list[str]:
    dice = random.Random(seed)
    for _ in range(options.edits):
        workflow = workflow.apply(random_edits(workflow.graph, dice))
    if options.from_api:
        workflow = Workflow(workflow.to_api(), workflow.catalog)
    exported = editor.export(workflow.to_editor(), reopen=options.reopen)
    theirs = read_graph(exported, workflow.catalog)
    if options.from_api:
        theirs = renamed(theirs, {str(number): key for key, number in editor_ids(workflow.graph).items()})
    return list(differences(workflow.graph, theirs))


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("paths", nargs="+", type=Path, help="workflow files, or folders of them")
    parser.add_argument("--edits", type=int, default=0, help="make this many random changes first")
    parser.add_argument("--from-api", action="store_true", help="go through the API format and back first")
    parser.add_argument("--reopen", action="store_true", help="have the editor save it and open it again")
    parser.add_argument("--saved-by", metavar="URL", help="start from each file as this editor saves it")
    parser.add_argument("--sample", type=int, help="take only this many of the files")
    parser.add_argument("--seed", default="0")
    parser.add_argument("--browser", default="/usr/bin/chromium")
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "editor-exports"))
    return parser.parse_args()


def main(options: argparse.Namespace) -> None:
    url = options.url.rstrip("/")
    catalog = Catalog(httpx.get(f"{url}/object_info", timeout=120, trust_env=False).json())
    files = [f for path in options.paths for f in (sorted(path.rglob("*.json")) if path.is_dir() else [path])]
    files = random.Random(options.seed).sample(files, min(options.sample or len(files), len(files)))
    agreed = refused = 0
    with sync_playwright() as playwright:
        editor = Editor(playwright, url, browser=options.browser, cache=options.cache)
        other = (options.saved_by or url).rstrip("/")
        saver = (
            editor
            if other == url
            else Editor(playwright, other, browser=options.browser, cache=options.cache)
        )
        for file in files:
            try:
                document = json.loads(file.read_text(encoding="utf-8-sig"))
                workflow = Workflow(
                    saver.export(document, save=True) if options.saved_by else document, catalog
                )
                found = compare(editor, workflow, options, options.seed + file.name)
            except NodewrightError as error:
                found = [f"we refuse it: {error}"]
            except BrowserError as error:
                print(f"{file}: the editor fails: {error.message:.250}", flush=True)
                refused += 1
                continue
            agreed += not found
            if found:
                print(f"{file}: {len(found)}", *found[:SHOWN_DIFFERENCES], sep="\n    ", flush=True)
        editor.close()
        saver.close()
    print(f"{agreed} of {len(files) - refused} agree; the editor fails on {refused} more")


if __name__ == "__main__":
    main(read_options())
