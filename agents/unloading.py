"""A local language model shares the GPU with ComfyUI. Ollama and LM Studio can be asked to let go of it."""

import contextlib
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import httpx

from agents.model_settings import ANY_MODEL, ModelSettings, model_settings
from nodewright.errors import ComfyUIError, ModelError
from nodewright.hosts import is_loopback
from nodewright.text import Text
from tools.base import Reply, tool
from tools.workbench import Workbench

_LOOK_SECONDS, _UNLOAD_SECONDS = 2.0, 30.0

_OFFER = Text(
    "The language model {names} is holding GPU memory that ComfyUI could use. I can unload it first; its server "
    "loads it again when it is next needed.",
    "语言模型 {names} 正占用 ComfyUI 可用的显存。我可以先卸载它；下次需要时，它的服务会重新加载。",
)
_UNLOADED = Text("I unloaded the language model {names}.", "已卸载语言模型 {names}。")
_NOT_LOADED = Text("No local language model was loaded.", "没有已加载的本地语言模型。")
_STILL_LOADED = Text(
    "{host} did not unload {name}. Unload it in that program yourself.",
    "{host} 未能卸载 {name}。请在该程序中手动卸载。",
)


class _Loaded(NamedTuple):
    name: str
    #: The request that unloads it.
    route: str
    body: Mapping[str, Any]


async def unload(settings: ModelSettings) -> list[str]:
    """Unloads the models that these settings name, and no others. Gives their names."""
    loaded = await loaded_models(settings)
    for model, owner in loaded:
        try:
            async with _client(owner, _UNLOAD_SECONDS) as client:
                is_done = (
                    "error" not in (await client.post(model.route, json=model.body)).raise_for_status().json()
                )
        except (httpx.HTTPError, ValueError, TypeError):
            is_done = False
        if not is_done:
            raise ModelError(_STILL_LOADED.format(host=owner.host, name=model.name))
    return [model.name for model, _ in loaded]


async def unload_offer(bench: Workbench, settings: ModelSettings | None) -> Text | None:
    """What to say before a run, if the model is loaded on the machine whose GPU ComfyUI uses."""
    server = await bench.connection.server() if settings else None
    if settings is None or server is None or not is_loopback(urlsplit(server.url).hostname):
        return None
    if not (loaded := await loaded_models(settings)):
        return None
    with contextlib.suppress(ComfyUIError):
        if any(device.type != "cpu" for device in (await server.system_stats()).devices):
            return _OFFER.format(names=Text.join(model.name for model, _ in loaded))
    return None


@tool("Unload the language model", "卸载语言模型")
async def unload_model(bench: Workbench) -> Reply:
    """Free the GPU memory that the local language model holds."""
    settings = model_settings(bench.services.settings(bench.user))
    names = await unload(settings) if settings else []
    return bench.say(_UNLOADED.format(names=Text.join(names)) if names else _NOT_LOADED)


async def loaded_models(settings: ModelSettings) -> list[tuple[_Loaded, ModelSettings]]:
    everyone = [settings, *settings.agents.values(), *filter(None, [settings.vision])]
    found: dict[tuple[str, str], tuple[_Loaded, ModelSettings]] = {}
    for own in {(s.base_url, s.name): s for s in everyone if s.is_local}.values():
        async with _client(own, _LOOK_SECONDS) as client:
            for look in (_in_ollama, _in_lm_studio):
                with contextlib.suppress(httpx.HTTPError, ValueError, KeyError, TypeError, AttributeError):
                    found |= {(own.host, model.name): (model, own) for model in await look(client, own.name)}
                    break
    return list(found.values())


async def _in_ollama(client: httpx.AsyncClient, name: str) -> list[_Loaded]:
    running = (await client.get("api/ps")).raise_for_status().json()["models"]
    return [
        _Loaded(model["name"], "api/generate", {"model": model["name"], "keep_alive": 0, "stream": False})
        for model in running
        if model["name"].lower() in (name.lower(), f"{name.lower()}:latest") and model["size_vram"] > 0
    ]


async def _in_lm_studio(client: httpx.AsyncClient, name: str) -> list[_Loaded]:
    models = (await client.get("api/v1/models")).raise_for_status().json()["models"]
    return [
        _Loaded(instance["id"], "api/v1/models/unload", {"instance_id": instance["id"]})
        for model in models
        for instance in model["loaded_instances"]
        if model["type"] != "embedding" and name in (ANY_MODEL, model["key"], instance["id"])
    ]


def _client(settings: ModelSettings, seconds: float) -> httpx.AsyncClient:
    headers = {"Authorization": f"Bearer {settings.api_key}"} if settings.api_key else {}
    root = settings.base_url.removesuffix("/v1")
    # Loading the certificates takes longer than the request, and plain HTTP needs none.
    verify = root.startswith("https")
    return httpx.AsyncClient(base_url=root, headers=headers, timeout=seconds, trust_env=False, verify=verify)
