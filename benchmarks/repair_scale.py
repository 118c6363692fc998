"""How the time to mend links grows with the size of a workflow, beside the time to check it.

python -m benchmarks.repair_scale"""

import time
from collections.abc import Callable
from typing import Any

from nodewright.graph.api_format import Document
from nodewright.graph.catalog import Catalog
from nodewright.graph.workflow import Workflow
from nodewright.rules.engine import find_errors, repair

SIZES = (500, 5000)


def _node(class_type: str, **inputs: Any) -> Document:
    return {"class_type": class_type, "inputs": inputs}


def chain(size: int) -> Document:
    """A picture that is inverted again and again."""
    document = {"0": _node("EmptyImage", width=64, height=64, batch_size=1, color=0)}
    document |= {str(n): _node("ImageInvert", image=[str(n - 1), 0]) for n in range(1, size - 1)}
    return document | {str(size - 1): _node("PreviewImage", images=[str(size - 2), 0])}


def one_gap_in_a_deep_chain(size: int) -> Document:
    return chain(size) | {str(size // 2): _node("ImageInvert")}


def one_long_loop(size: int) -> Document:
    return chain(size) | {"1": _node("ImageInvert", image=[str(size - 2), 0])}


def every_link_miswritten(size: int) -> Document:
    return chain(size) | {str(n): _node("ImageInvert", image=[n - 1, 0]) for n in range(1, size - 1)}


def a_fault_in_every_branch(size: int) -> Document:
    """One checkpoint serves a branch of five nodes for each fault: a gap, a wrong slot, or no decode."""
    document = {"0": _node("CheckpointLoaderSimple", ckpt_name="model.safetensors")}
    settings = {"steps": 1, "cfg": 1.0, "sampler_name": "euler", "scheduler": "simple", "denoise": 1.0}
    for branch in range(size // 5):
        prompt, latent, sampler, decode, save = (str(5 * branch + n) for n in range(1, 6))
        links = {
            "model": ["0", 0],
            "positive": [prompt, 0],
            "negative": [prompt, 0],
            "latent_image": [latent, 0],
        }
        document |= {
            prompt: _node("CLIPTextEncode", text="a fox", clip=["0", 2 if branch % 3 == 0 else 1]),
            latent: _node("EmptyLatentImage", width=64, height=64, batch_size=1),
            sampler: _node("KSampler", seed=branch, **settings, **links),
            decode: _node(
                "VAEDecode", samples=[sampler, 0], **({} if branch % 3 == 1 else {"vae": ["0", 2]})
            ),
            save: _node("PreviewImage", images=[sampler if branch % 3 == 2 else decode, 0]),
        }
        if branch % 3 == 2:
            del document[decode]
    return document


def a_loop_in_every_subgraph(size: int) -> Document:
    document: Document = {}
    for host in range(size // 4):
        source, invert, scale, preview = (f"{host}:{n}" for n in range(4))
        document |= {
            source: _node("EmptyImage", width=64, height=64, batch_size=1, color=0),
            invert: _node("ImageInvert", image=[scale, 0]),
            scale: _node("ImageScaleBy", image=[invert, 0], upscale_method="area", scale_by=2),
            preview: _node("PreviewImage", images=[scale, 0]),
        }
    return document


SHAPES: tuple[Callable[[int], Document], ...] = (
    one_gap_in_a_deep_chain,
    one_long_loop,
    every_link_miswritten,
    a_fault_in_every_branch,
    a_loop_in_every_subgraph,
)


def main() -> None:
    catalog = Catalog.bundled()
    repair(Workflow(a_fault_in_every_branch(15), catalog))  # Reads the data files.
    for shape in SHAPES:
        for size in SIZES:
            document = shape(size)
            started = time.process_time()
            found = find_errors(Workflow(document, catalog))
            checked = time.process_time()
            left = repair(Workflow(document, catalog)).remaining
            times = f"check {checked - started:5.2f} s  fix {time.process_time() - checked:6.2f} s"
            print(
                f"{shape.__name__:26}{size:6} nodes  {times}  errors {len(found)} -> {len(left)}", flush=True
            )


if __name__ == "__main__":
    main()
