"""Builds editor-format files, as the editor saves them, from a few lines.

top = Sheet()
loader = top.add("CheckpointLoaderSimple")
inner = top.subgraph("Encode", inputs={"clip": "CLIP", "text": "STRING"}, outputs={"out": "CONDITIONING"})
inner.give("out", inner.add("CLIPTextEncode", clip=inner.edge("clip"), text=inner.edge("text")))
top.use(inner, ["a cat"], clip=loader[1])
top.workflow()
"""

import copy
import itertools
import uuid
from typing import NamedTuple

from nodewright.graph.workflow import Workflow
from tests.support.workflows import catalog as core_catalog

MUTED, BYPASSED = 2, 4
_WIRE_FIELDS = ("id", "origin_id", "origin_slot", "target_id", "target_slot", "type")


class Outlet(NamedTuple):
    node: int
    slot: int
    type: str
    wire_ids: list


class Box:
    """A node. `box[1]` is its second output; the box itself stands for its first."""

    def __init__(self, raw):
        self.raw = raw
        self.id = str(raw["id"])

    def __getitem__(self, slot):
        output = self.raw["outputs"][slot]
        return Outlet(self.raw["id"], slot, output["type"], output["links"])

    def set(self, **fields):
        self.raw.update(fields)
        return self


class Sheet:
    """The top canvas, or a subgraph's. Node ids count up from 1 across the whole file."""

    def __init__(self, catalog=None, top=None):
        self.catalog = catalog or core_catalog()
        self.top = top or self
        self.raw = {"nodes": [], "links": [], "groups": [], "extra": {}}
        self._node_ids, self._wire_ids = itertools.count(1), itertools.count(1)

    def add(self, kind, /, **inputs):
        """A node of the catalog. Each input is a Box, an Outlet or a value."""
        spec = self.catalog[kind]
        wires = {name: given for name, given in inputs.items() if isinstance(given, Box | Outlet)}
        plain = {name: given for name, given in inputs.items() if name not in wires}
        specs = spec.inputs_for(plain)
        values = []
        for widget in (each for each in specs.values() if each.is_widget):
            values += [plain.get(widget.name, widget.default), *["fixed"] * widget.has_control]
        sockets = {
            s.name: s.type for s in specs.values() if not s.is_widget and (not s.group or s.name in wires)
        }
        widgets = {name: specs[name].type for name in wires if name in specs and specs[name].is_widget}
        outputs = [output.type for output in spec.outputs]
        return self.custom(kind, values, sockets=sockets, widgets=widgets, outputs=outputs, **wires)

    def custom(self, kind, saved=(), /, *, sockets=None, widgets=None, outputs=(), **wires):
        """Any node, with its saved values as given."""
        node_id = next(self.top._node_ids)
        inputs = [{"name": name, "type": t, "link": None} for name, t in (sockets or {}).items()]
        inputs += [
            {"name": n, "type": t, "widget": {"name": n}, "link": None} for n, t in (widgets or {}).items()
        ]
        raw = {
            "id": node_id,
            "type": kind,
            "pos": [node_id % 50 * 400, node_id // 50 * 400],
            "size": [300, 200],
            "flags": {},
            "order": node_id,
            "mode": 0,
            "inputs": inputs,
            "outputs": [{"name": t, "type": t, "links": []} for t in outputs],
            "properties": {},
            "widgets_values": saved if isinstance(saved, dict) else list(saved),
        }
        self.raw["nodes"].append(raw)
        for name, source in wires.items():
            self.wire(source, Box(raw), name)
        return Box(raw)

    def wire(self, source, box, name):
        inputs = box.raw["inputs"]
        if name not in [slot["name"] for slot in inputs]:
            inputs.append({"name": name, "type": _outlet(source).type})
        index = [slot["name"] for slot in inputs].index(name)
        inputs[index]["link"] = self._draw(source, box.raw["id"], index)

    def reroute(self, source=None, kind="Reroute"):
        carried = _outlet(source).type if source else "*"
        return self.custom(kind, sockets={"": "*"}, outputs=[carried], **({"": source} if source else {}))

    def primitive(self, value, kind="INT", control="fixed"):
        return self.custom("PrimitiveNode", [value, control], outputs=[kind])

    def setter(self, name, source):
        return self.custom("SetNode", [name], outputs=["*"], **{_outlet(source).type: source})

    def getter(self, name, kind):
        return self.custom("GetNode", [name], outputs=[kind])

    def subgraph(self, name, *, inputs=None, outputs=None):
        inner = Sheet(self.catalog, self.top)
        inner.raw |= {
            "id": _uuid(name),
            "version": 1,
            "name": name,
            "state": {"lastGroupId": 0, "lastNodeId": 0, "lastLinkId": 0, "lastRerouteId": 0},
            "inputNode": {"id": -10, "bounding": [-200, 0, 120, 60]},
            "outputNode": {"id": -20, "bounding": [2000, 0, 120, 60]},
            "widgets": [],
        }
        for side, slots in (("inputs", inputs), ("outputs", outputs)):
            inner.raw[side] = [
                {"id": _uuid(name + side + n), "name": n, "type": t, "linkIds": []}
                for n, t in (slots or {}).items()
            ]
        self.top.raw.setdefault("definitions", {"subgraphs": []})["subgraphs"].append(inner.raw)
        return inner

    def edge(self, name):
        """One of this subgraph's inputs, as seen from inside."""
        index, slot = self._edge_slot("inputs", name)
        return Outlet(-10, index, slot["type"], slot["linkIds"])

    def give(self, name, source):
        """Feed one of this subgraph's outputs."""
        index, slot = self._edge_slot("outputs", name)
        slot["linkIds"].append(self._draw(source, -20, index))

    def use(self, inner, saved=(), /, **wires):
        """A node that stands for a subgraph, with the values of its promoted widgets."""
        slots = {slot["name"]: slot["type"] for slot in inner.raw["inputs"]}
        widgets = {n: t for n, t in slots.items() if t in ("INT", "FLOAT", "STRING", "BOOLEAN", "COMBO")}
        sockets = {n: t for n, t in slots.items() if n not in widgets}
        outputs = [slot["type"] for slot in inner.raw["outputs"]]
        return self.custom(inner.raw["id"], saved, sockets=sockets, widgets=widgets, outputs=outputs, **wires)

    def document(self, version=0.4):
        document = copy.deepcopy(self.raw) | {"version": version}
        sheets = [document, *document.get("definitions", {}).get("subgraphs", ())]
        last_node, last_link = (
            max((item["id"] for sheet in sheets for item in sheet[key]), default=0)
            for key in ("nodes", "links")
        )
        if version == 1:
            return document | {"state": {"lastNodeId": last_node, "lastLinkId": last_link}}
        links = [list(wire.values()) for wire in document["links"]]
        return document | {"links": links, "last_node_id": last_node, "last_link_id": last_link}

    def workflow(self, version=0.4):
        return Workflow(self.document(version), self.catalog)

    def _edge_slot(self, side, name):
        return next((index, slot) for index, slot in enumerate(self.raw[side]) if slot["name"] == name)

    def _draw(self, source, target, target_slot):
        outlet, wire_id = _outlet(source), next(self.top._wire_ids)
        outlet.wire_ids.append(wire_id)
        fields = (wire_id, outlet.node, outlet.slot, target, target_slot, outlet.type)
        self.raw["links"].append(dict(zip(_WIRE_FIELDS, fields, strict=True)))
        return wire_id


def _outlet(source):
    return source[0] if isinstance(source, Box) else source


def _uuid(name):
    return str(uuid.uuid5(uuid.NAMESPACE_OID, name))


def text_to_image_with_subgraph(catalog=None, ckpt_name="sd15/dreamy_v1.safetensors"):
    """A healthy file. Loader 1, prompts 2 and 3, latent 4; subgraph node 7, whose `steps` is promoted,
    holds sampler 7:5 and decoder 7:6; Save Image is 8."""
    top = Sheet(catalog)
    loader = top.add("CheckpointLoaderSimple", ckpt_name=ckpt_name)
    wires = {
        "model": loader[0],
        "positive": top.add("CLIPTextEncode", text="a lighthouse at dawn", clip=loader[1])[0],
        "negative": top.add("CLIPTextEncode", text="blurry, watermark", clip=loader[1])[0],
        "latent_image": top.add("EmptyLatentImage", width=512, height=512)[0],
        "vae": loader[2],
    }
    inputs = {name: outlet.type for name, outlet in wires.items()} | {"steps": "INT"}
    inner = top.subgraph("Render", inputs=inputs, outputs={"IMAGE": "IMAGE"})
    sampler = inner.add("KSampler", seed=7, cfg=7.0, **{n: inner.edge(n) for n in inputs if n != "vae"})
    inner.give("IMAGE", inner.add("VAEDecode", samples=sampler, vae=inner.edge("vae")))
    top.add("SaveImage", images=top.use(inner, [20], **wires), filename_prefix="test")
    return top
