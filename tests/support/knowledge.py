"""A small world for search: a catalog, data packages and Manager's lists of our own, and a fake embedder."""

import json
import zlib

from pydantic import Field

from indexes.embedders import Embedder
from ingest import templates
from nodewright.graph.catalog import Catalog

PLAIN_WORKFLOW = {"1": {"class_type": "ImageFlip", "inputs": {}, "_meta": {"title": "Flip"}}}


class WordEmbedder(Embedder):
    """A bag of hashed words, in which "zorblax" means "lighthouse"."""

    seen: list[str] = Field(default_factory=list)

    def _get_text_embeddings(self, texts):
        self.seen.extend(texts)
        return [self._get_query_embedding(text) for text in texts]

    def _get_query_embedding(self, query):
        vector = [0.001] * 997
        for word in query.lower().replace("zorblax", "lighthouse").replace(".", " ").split():
            vector[zlib.crc32(word.encode()) % len(vector)] += 1
        return vector


def node(description="", *, inputs=None, module="nodes", **more):
    return {"input": {"required": inputs or {}}, "description": description, "python_module": module, **more}


def small_catalog(**more):
    loras = ["styles/ink_sdxl.safetensors", "ink_sd15.safetensors", "ink_unknown.safetensors"]
    nodes = {
        "ImageFlip": node(),
        "ImageBlur": node("Blurs an image."),
        "RemoveBackground": node(),
        "CloudCutout": node("Removes the background of an image.", api_node=True),
        "Beacon": node("Lighthouse", module="custom_nodes.ComfyUI-Harbour"),
        "LoraLoader": node(inputs={"lora_name": [loras]}),
        "UNETLoader": node(inputs={"unet_name": [["wan2.1_i2v_480p_14B_fp16.safetensors"]]}),
    }
    return Catalog({name: entry for name, entry in (nodes | more).items() if entry})


def write_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content), encoding="utf-8")


def manager_lists():
    def pack(name, description, **more):
        url = f"https://example.com/{name}"
        return {"reference": url, "files": [url], "title": name, "description": description, **more}

    def model(name, folder, /, **more):
        return {"filename": name, "save_path": folder, "url": f"https://example.com/{folder}/{name}", **more}

    return {
        "custom-node-list.json": {
            "custom_nodes": [
                pack("b/Faces-Small", "Face swap for pictures."),
                pack("a/Faces-Big", "<b>Face swap</b> for [a/pictures](https://example.com)."),
                pack("a/ComfyUI-Harbour", "Boats.", nodename_pattern=r"\(harbour\)$"),
                pack("c/Faces-Big", "A fork.", nodename_pattern="(unclosed"),
            ]
        },
        "extension-node-map.json": {
            "https://example.com/a/Faces-Big": [["Swapper", "ImageBlur", "QuuxMixer"], {}],
            "https://example.com/b/Faces-Small": [["Swapper"], {}],
        },
        "github-stats.json": {"https://example.com/a/Faces-Big": {"stars": 900}},
        "model-list.json": {
            "models": [
                model("4x-Crisp.pth", "default", type="upscale", size="67MB", description="An upscaler."),
                model("8x-Huge.pth", "default", type="upscale", size="9.5GB", description="An upscaler."),
                model("diffusion_pytorch_model.safetensors", "controlnet/pose", name="Pose ControlNet"),
                model("diffusion_pytorch_model.safetensors", "controlnet/depth", name="Depth ControlNet"),
            ]
        },
    }


def install_small_world(folder, monkeypatch):
    """Stands in for the three data packages and Manager's lists, and forbids downloads."""
    for name, content in manager_lists().items():
        write_json(folder / "manager" / name, content)
    monkeypatch.setenv("NODEWRIGHT_MANAGER_FOLDER", str(folder / "manager"))
    monkeypatch.setenv("NODEWRIGHT_DOWNLOADS", "off")
    _write_templates(folder / "comfyui_workflow_templates_json" / "templates")
    (folder / "comfyui_subgraph_blueprints" / "blueprints").mkdir(parents=True)
    manual = folder / "comfyui_embedded_docs" / "docs" / "Imageblur"
    manual.mkdir(parents=True)
    (manual / "en.md").write_text("# Blur\n\nSoftens it.\n\n## Inputs\n\nA radius.\n", encoding="utf-8")
    (manual / "zh.md").write_text("# 模糊\n\n## 概述\n\n毛玻璃效果。\n", encoding="utf-8")
    for package in folder.glob("comfyui_*"):
        (package / "__init__.py").touch()

    class Spec:
        def __init__(self, name):
            self.submodule_search_locations = [folder / name] if (folder / name).is_dir() else []

    monkeypatch.setattr(templates, "find_spec", Spec)


def _write_templates(folder):
    def loader(name):
        link = {"name": name, "url": f"https://example.com/{name}", "directory": "diffusion_models"}
        return {"id": 1, "type": "UNETLoader", "widgets_values": [name], "properties": {"models": [link]}}

    entries = {
        "animate": ("Image to Video", ["Video"], loader("wan2.1_i2v_480p_14B_fp16.safetensors")),
        "dream": ("Text to Video", ["Video"], loader("wan2.1_t2v_14B_fp16.safetensors")),
        "api_animate": ("Image to Video", ["Video", "API"], {"id": 1, "type": "CloudVideo"}),
    }
    listed = [{"name": name, "title": title, "tags": tags} for name, (title, tags, _) in entries.items()]
    write_json(folder / "index.json", [{"title": "Video", "templates": listed}])
    write_json(
        folder / "index.zh.json", [{"title": "视频", "templates": [{"name": "dream", "title": "文生视频"}]}]
    )
    for name, (_, _, only_node) in entries.items():
        write_json(folder / f"{name}.json", {"nodes": [only_node, {"id": 2, "type": "Note"}], "links": []})
