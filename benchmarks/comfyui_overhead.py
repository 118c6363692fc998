"""What `ComfyUI.run` adds to a job, beside posting directly on one socket that stays open.

python -m benchmarks.comfyui_overhead URL"""

import asyncio
import json
import random
import statistics
import sys
import time
from typing import Any

import httpx
from websockets.asyncio.client import ClientConnection, connect

from nodewright.comfyui import ComfyUI

JOBS = 100
CLIENT_ID = "overhead-benchmark"


def new_prompt() -> dict[str, Any]:
    """Unseeded, so that the server's cache never answers."""
    picture = {"width": 512, "height": 512, "batch_size": 1, "color": random.randrange(2**24)}
    return {
        "1": {"class_type": "EmptyImage", "inputs": picture},
        "2": {"class_type": "PreviewImage", "inputs": {"images": ["1", 0]}},
    }


async def post_directly(http: httpx.AsyncClient, socket: ClientConnection) -> None:
    reply = await http.post("/prompt", json={"prompt": new_prompt(), "client_id": CLIENT_ID})
    job_id = reply.json()["prompt_id"]
    while json.loads(await socket.recv())["data"] != {"node": None, "prompt_id": job_id}:
        pass
    await http.get(f"/history/{job_id}")


async def main(url: str) -> None:
    direct, ours = [], []
    async with (
        ComfyUI(url) as comfy,
        httpx.AsyncClient(base_url=comfy.url, trust_env=False) as http,
        connect(f"ws{comfy.url.removeprefix('http')}/ws?clientId={CLIENT_ID}", proxy=None) as socket,
    ):
        for _ in range(JOBS):
            start = time.perf_counter()
            await post_directly(http, socket)
            middle = time.perf_counter()
            async for _event in comfy.run(new_prompt(), previews=False):
                pass
            direct.append(middle - start)
            ours.append(time.perf_counter() - middle)
    for name, seconds in (("direct", direct), ("ComfyUI.run", ours)):
        print(f"{name}: median {statistics.median(seconds) * 1000:.1f} ms over {JOBS} jobs")


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
