import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from indexes.knowledge import Knowledge
from indexes.refresh import Refresher
from nodewright.comfyui import ComfyUI
from nodewright.config.home import home
from nodewright.errors import InputError
from nodewright.graph.install_facts import Download
from tests.support.comfyui_standin import StandIn
from tests.support.knowledge import PLAIN_WORKFLOW, small_catalog, write_json


def ids(hits):
    return [hit.id for hit in hits]


@pytest.mark.parametrize(
    ("kind", "query", "best"),
    [
        ("nodes", "mirror my photo", "ImageFlip"),
        ("nodes", "把图片左右翻一下", "ImageFlip"),
        ("nodes", "毛玻璃", "ImageBlur"),
        ("nodes", "get rid of the backdrop", "RemoveBackground"),
        ("nodes", "lighthuose", "Beacon"),
        ("nodes", "鏡像翻轉", "ImageFlip"),
        ("nodes", "cloudcutout", "CloudCutout"),
        ("packs", "换脸插件", "Faces-Big"),
        ("loras", "ink for SDXL", "ink_sdxl.safetensors"),
        ("loras", "SD1.5 水墨", "ink_sd15.safetensors"),
        ("workflows", "bring a photo to life", "animate"),
        ("workflows", "用一句话生成视频", "dream"),
        ("know-how", "爆显存怎么办", "out-of-memory"),
    ],
)
def test_finds_by_meaning_without_vectors(knowledge, kind, query, best):
    assert ids(knowledge.search(kind, query))[0] == best


@pytest.mark.parametrize(
    "query", ["", "  ", "the of", "quarterly tax forms", "房贷利率", "\ud800 ((", "x" * 9999]
)
def test_says_when_nothing_is_relevant(knowledge, query):
    assert knowledge.search("nodes", query) == []


def test_a_hit_has_its_facts_and_a_reason_in_both_languages(knowledge):
    hit = knowledge.search("packs", "face swap")[0]
    assert (hit.summary.en, hit.stars, hit.installed) == ("Face swap for pictures.", 900, False)
    assert "face swap" in hit.reason.en
    assert "换脸" in hit.reason.zh


def test_filters(knowledge):
    assert "CloudCutout" in ids(knowledge.search("nodes", "cutout"))
    assert ids(knowledge.search("nodes", "cutout", local_only=True)) == ["RemoveBackground"]
    assert ids(knowledge.search("nodes", "抠图，不要付费的")) == ["RemoveBackground"]
    assert ids(knowledge.search("loras", "ink", family="sdxl")) == ["ink_sdxl.safetensors"]
    assert knowledge.search("loras", "ink", family="flux1") == []
    assert ids(knowledge.search("models", "upscale", max_bytes=10**9)) == ["4x-Crisp.pth"]
    assert ids(knowledge.search("workflows", "video", installed=True)) == ["animate"]
    assert len(knowledge.search("workflows", "video", limit=2)) == 2


async def test_installed_first_lifts_only_what_is_nearly_as_good(knowledge):
    catalog = small_catalog(Swap={"input": {}, "python_module": "custom_nodes.faces-small"})
    await Refresher(knowledge).run(catalog, vectors=False)
    assert not knowledge.search("packs", "face swap")[0].installed
    assert knowledge.search("packs", "face swap", installed_first=True)[0].installed
    assert ids(knowledge.search("workflows", "text to video", installed_first=True))[0] == "dream"


def test_exact_lookups(knowledge):
    assert ids(knowledge.packs_for("Swapper")) == ["Faces-Big", "Faces-Small"]
    assert ids(knowledge.packs_for("Dock (harbour)")) == ["ComfyUI-Harbour"]
    assert knowledge.packs_for("ImageBlur") == knowledge.packs_for("Unheard") == []
    assert knowledge.download_for("ESRGAN\\4X-crisp.pth") == Download(
        "https://example.com/default/4x-Crisp.pth", "upscale_models", 67_000_000
    )
    assert knowledge.download_for("wan2.1_t2v_14B_fp16.safetensors").folder == "diffusion_models"
    assert knowledge.download_for("diffusion_pytorch_model.safetensors") is None
    assert knowledge.workflow("dream")["nodes"][0]["type"] == "UNETLoader"
    with pytest.raises(InputError):
        knowledge.workflow("../index")


def test_node_doc(knowledge):
    assert knowledge.node_doc("ImageBlur", "zh").overview == "毛玻璃效果。"
    assert knowledge.node_doc("ImageBlur", "fr").sections == (("Inputs", "A radius."),)
    assert knowledge.node_doc("../docs/Imageblur") is None


def test_models_that_share_a_stock_name_stay_apart(knowledge):
    assert knowledge.search("models", "depth controlnet")[0].folder == "controlnet/depth"
    assert knowledge.search("models", "pose controlnet")[0].folder == "controlnet/pose"


async def test_the_users_workflows_and_notes_come_and_go(knowledge):
    write_json(home() / "workflows" / "wedding album.json", PLAIN_WORKFLOW)
    write_json(home() / "workflows" / "other.json", [1, 2])
    (home() / "notes").mkdir()
    (home() / "notes" / "n.md").write_bytes("# 心得\n青花瓷要用低降噪".encode("gbk"))
    status = await Refresher(knowledge).run(small_catalog(), vectors=False)
    assert [trouble.source for trouble in status.troubles] == ["workflows"]
    assert "workflows/other.json" in status.troubles[0].text.en
    assert knowledge.workflow(knowledge.search("workflows", "wedding")[0].id) == PLAIN_WORKFLOW
    assert ids(knowledge.search("know-how", "青花瓷")) == ["notes/n.md#1"]
    (home() / "workflows" / "wedding album.json").unlink()
    await Refresher(knowledge).run(small_catalog(), vectors=False)
    assert knowledge.search("workflows", "wedding") == []


async def test_a_failing_source_is_reported_and_keeps_its_records(knowledge, world):
    (world / "manager" / "custom-node-list.json").write_text('{"custom_nodes": 7}', encoding="utf-8")
    shutil.rmtree(world / "comfyui_subgraph_blueprints")
    status = await Refresher(knowledge).run(small_catalog(ImageFlip=None), vectors=False)
    assert {trouble.source for trouble in status.troubles} == {"blueprints", "manager"}
    assert knowledge.search("packs", "face swap")
    assert knowledge.search("nodes", "mirror") == []


async def test_damaged_files_are_made_again(knowledge):
    for path in [*knowledge.settings.folder.glob("records/*"), *knowledge.settings.folder.glob("keywords/*")]:
        path.write_bytes(path.read_bytes()[:40])
    again = Knowledge()
    await Refresher(again).run(small_catalog(), vectors=False)
    assert ids(again.search("nodes", "mirror")) == ["ImageFlip"]


async def test_reads_the_server(world, tmp_path):
    lora = tmp_path / "comfy" / "models" / "loras" / "x7.safetensors"
    write_json(lora.with_suffix(".civitai.info"), {"trainedWords": ["prcln"], "model": {"name": "Porcelain"}})
    lora.touch()
    with StandIn() as server:
        server.root = str(tmp_path / "comfy")
        server.add_file("loras", lora.name, size=5000, metadata={"ss_base_model_version": "sdxl_base_v1-0"})
        server.add_workflow(
            "harbour at dusk.json", b'{"nodes": [{"id": 1, "type": "ImageFlip"}], "links": []}'
        )
        knowledge = Knowledge()
        async with ComfyUI(server.url) as client:
            catalog = small_catalog(**await client.object_info())
            assert not (await Refresher(knowledge).run(catalog, client, vectors=False)).troubles
    (hit,) = knowledge.search("loras", "porcelain", family="sdxl")
    assert (hit.id, hit.trigger_words, hit.size, hit.installed) == (lora.name, ("prcln",), 5000, True)
    assert knowledge.workflow(knowledge.search("workflows", "harbour")[0].id)["nodes"][0]["id"] == 1
    await Refresher(knowledge).run(small_catalog(), vectors=False)
    assert knowledge.search("loras", "porcelain") == []


def test_threads_may_search_before_any_refresh(world):
    knowledge = Knowledge()
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda _: ids(knowledge.search("workflows", "text to video"))[0], range(8))
    assert set(found) == {"dream"}


def test_opening_imports_nothing_heavy():
    code = (
        "import sys; from indexes.knowledge import Knowledge; Knowledge();"
        "sys.exit(any(name in sys.modules for name in ('numpy', 'chromadb', 'llama_index', 'httpx')))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_pack_is_found_by_the_name_of_its_node(knowledge):
    [hit] = knowledge.search("packs", "QuuxMixer", limit=1)
    assert (hit.id, hit.stars, "QuuxMixer" in hit.reason.en) == ("Faces-Big", 900, True)
