"""Every recipe's output before a real ComfyUI: `python -m benchmarks.rewrites_real URL CHECKPOINT LORA CONTROLNET`

The checkpoint is an SD1.5 one; random weights will do. Each result is run to a picture, at 64x64 with 2 steps.
With the URL alone, the other families' results are only submitted: to a spare server, whose models may be empty files.
"""

import argparse
import asyncio
import contextlib
import time
from collections import Counter
from itertools import product

import httpx

from benchmarks.rewrites import TEMPLATES, sd15
from ingest.templates import official_templates
from nodewright import recipes as r
from nodewright.errors import EditError
from nodewright.graph.catalog import Catalog
from nodewright.graph.edits import SetValue
from nodewright.graph.workflow import Workflow
from nodewright.rules.engine import find_errors

_PATIENCE_SECONDS = 1500


def cases(lora: str, controlnet: str, picture: str) -> dict[str, list[r.Recipe]]:
    return {
        "values, LoRA, text": [
            r.SetSetting("sampler", "Euler a"),
            r.SetSetting("clip_skip", 2),
            r.AddLora(lora, 0.5),
            r.AddText("Hi"),
        ],
        "image to image, tiled": [r.ImageToImage(picture=picture), r.UseLessMemory()],
        "ControlNet, upscale": [r.AddControlNet("edge", picture=picture, model=controlnet), r.Upscale(2)],
        "hires fix, restyle, tidy": [r.HiresFix(), r.Restyle("ink"), r.TidyLayout()],
        "inpaint": [r.Inpaint(picture, picture), r.SetSize(64, 64)],
        "outpaint": [r.Outpaint(left=8, picture=picture), r.SetSize(64, 64)],
        "clean-up, chain": [r.CleanUp(), r.Chain(first="this")],
    }


def every_recipe() -> list[r.Recipe]:
    return [
        *(
            r.SetSetting("steps", 12),
            r.SetSetting("batch", 2),
            r.SetSetting("guidance", 2),
            r.SetSeed(1),
            r.SetSize(aspect="16:9"),
        ),
        *(
            r.SetLength(3, "seconds"),
            r.EditPrompt("fog", "negative", "append"),
            r.AddLora("more_details"),
            r.WeighLora(0.5),
        ),
        *(
            r.RemoveLora(),
            r.AddControlNet("edge"),
            r.AddControlNet("depth"),
            r.AddControlNet("pose"),
            r.ImageToImage(),
        ),
        *(
            r.Inpaint(mask="example.png"),
            r.Outpaint(64),
            r.AddReference(),
            r.Restyle("ink", picture="example.png"),
            r.HiresFix(),
        ),
        *(
            r.Upscale(2),
            r.CleanUp(),
            r.AddText("Hi"),
            r.GoFaster(),
            r.UseLessMemory(),
            r.Chain(),
            r.TidyLayout(),
        ),
        *(r.RemoveDeadNodes(switched_off=True), r.UseVae("ft-mse"), r.SwitchNode("VAE Decode", "active")),
        *map(
            r.UseModel,
            (
                "SDXL",
                "SD1.5",
                "Flux schnell",
                "Flux.2",
                "Qwen-Image",
                "Z-Image",
                "HiDream",
                "Wan 2.1",
                "Wan 2.2",
            ),
        ),
    ]


async def submit_all(client: httpx.AsyncClient, catalog: Catalog) -> None:
    documents = [sd15(), *(t.document() for t in official_templates() if t.path.stem in TEMPLATES.values())]
    starts = [w for document in documents if not find_errors(w := Workflow(document, catalog))]
    supplies = r.Supplies(other=r.apply_recipe(r.ImageToImage(), starts[0]).workflow.graph)
    verdicts: Counter[str] = Counter()
    for start, recipe in product(starts, every_recipe()):
        with contextlib.suppress(EditError):
            verdicts[
                await verdict(client, r.apply_recipe(recipe, start, supplies).workflow, waits=False)
            ] += 1
    print(f"{len(starts)} workflows: {dict(verdicts)}")


async def verdict(client: httpx.AsyncClient, workflow: Workflow, *, waits: bool = True) -> str:
    reply = (await client.post("/prompt", json={"prompt": workflow.to_api()})).json()
    if reply.get("error") or reply.get("node_errors"):
        return f"refused: {reply}"
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while waits and time.monotonic() < deadline:
        if job := (await client.get(f"/history/{reply['prompt_id']}")).json().get(reply["prompt_id"]):
            pictures = sum(len(output.get("images", ())) for output in job["outputs"].values())
            return (
                f"ran, {pictures} saved"
                if job["status"]["completed"]
                else f"crashed: {job['status']['messages'][-1]}"[:400]
            )
        await asyncio.sleep(2)
    return "accepted"


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("url", "checkpoint", "lora", "controlnet"):
        parser.add_argument(name, nargs=None if name == "url" else "?")
    args = parser.parse_args()
    async with httpx.AsyncClient(base_url=args.url, timeout=120, trust_env=False) as client:
        catalog = Catalog((await client.get("/object_info")).json())
        if not args.checkpoint:
            await submit_all(client, catalog)
            return
        small = [
            ("1", "ckpt_name", args.checkpoint),
            ("4", "width", 64),
            ("4", "height", 64),
            ("5", "steps", 2),
        ]
        start = Workflow(sd15(), catalog).apply([SetValue(*each) for each in small])
        supplies = r.Supplies(other=r.apply_recipe(r.ImageToImage(), start).workflow.graph)
        for name, recipes in cases(args.lora, args.controlnet, "example.png").items():
            workflow = start
            try:
                for recipe in recipes:
                    workflow = r.apply_recipe(recipe, workflow, supplies).workflow
                print(f"{name}: {await verdict(client, workflow)}", flush=True)
            except EditError as error:
                print(f"{name}: not applied: {error}", flush=True)


if __name__ == "__main__":
    asyncio.run(main())
