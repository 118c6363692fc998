import asyncio
import json
import subprocess
import sys

import httpx
import pytest
from filelock import FileLock

from indexes import vectors
from indexes.embedders import EndpointEmbedder
from indexes.knowledge import Knowledge
from indexes.refresh import Refresher
from nodewright.errors import ModelError
from tests.support.knowledge import WordEmbedder, node, small_catalog


def beacons(knowledge, **filters):
    """Only the embedder knows this word."""
    return [hit.id for hit in knowledge.search("nodes", "zorblax", **filters)]


async def test_vectors_add_to_keywords_and_only_changes_are_embedded(knowledge, embedder):
    assert beacons(knowledge) == []
    seen = []
    status = await Refresher(knowledge, seen.append).run(small_catalog())
    assert (seen[0].stage, seen[1].stage, status.stage) == ("reading", "embedding", "ready")
    assert status.done == status.total == len(embedder.seen) > 0
    assert beacons(knowledge) == ["Beacon"]
    assert beacons(knowledge, installed=False) == []
    assert (await Refresher(knowledge).run(small_catalog())).total == 0
    embedder.seen.clear()
    await Refresher(knowledge).run(small_catalog(Beacon=None, Tower=node("Lighthouse")))
    assert [text for text in embedder.seen if "Lighthouse" in text] == ["Tower. Lighthouse"]
    assert beacons(knowledge) == ["Tower"]
    assert (await Refresher(knowledge).run(small_catalog())).total == 1


async def test_another_embedder_rebuilds_and_leaves_nothing_behind(knowledge):
    total = (await Refresher(knowledge).run(small_catalog())).total
    knowledge.close()
    other = Knowledge(embedder=WordEmbedder(model_name="other"))
    assert (await Refresher(other).run(small_catalog())).total == total
    other.close()
    assert (await Refresher(knowledge).run(small_catalog())).total == total


async def test_a_stopped_or_cancelled_build_goes_on_later(knowledge):
    refresher = Refresher(knowledge, lambda status: status.done and refresher.stop())
    stopped = await refresher.run(small_catalog())
    assert stopped.stage == "stopped"
    assert 0 < stopped.done < stopped.total
    task = asyncio.create_task(Refresher(knowledge, lambda _: task.cancel()).run(small_catalog()))
    with pytest.raises(asyncio.CancelledError):
        await task
    assert (await Refresher(knowledge).run(small_catalog())).done == stopped.total - stopped.done


async def test_sees_what_another_process_wrote(knowledge):
    await Refresher(knowledge).run(small_catalog())
    assert beacons(knowledge) == ["Beacon"]
    code = (
        "import asyncio; from indexes.knowledge import Knowledge; from tests.support.knowledge import *;"
        "import ingest.templates as t, os, types; world = os.path.dirname(os.environ['NODEWRIGHT_MANAGER_FOLDER']);"
        "t.find_spec = lambda n: types.SimpleNamespace(submodule_search_locations=[os.path.join(world, n)]);"
        "k = Knowledge(embedder=WordEmbedder(model_name='words'));"
        "from indexes.refresh import Refresher;"
        "asyncio.run(Refresher(k).run(small_catalog(Beacon=None, Tower=node('Lighthouse'))))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
    assert beacons(knowledge) == ["Tower"]


async def test_keywords_serve_while_the_vectors_are_locked_or_damaged(knowledge, monkeypatch):
    monkeypatch.setattr(vectors, "READ_WAIT_SECONDS", 0.01)
    await Refresher(knowledge).run(small_catalog())
    with FileLock(knowledge.settings.folder / "chroma.lock"):
        assert knowledge.search("nodes", "mirror")[0].id == "ImageFlip"
    knowledge.close()
    (knowledge.settings.folder / "chroma" / "chroma.sqlite3").write_bytes(b"damaged" * 999)
    again = Knowledge(embedder=WordEmbedder(model_name="words"))
    assert [trouble.source for trouble in (await Refresher(again).run(small_catalog())).troubles] == [
        "vectors"
    ]
    again.vectors.open().clear()
    assert not (await Refresher(again).run(small_catalog())).troubles
    assert beacons(again) == ["Beacon"]
    again.close()


async def test_a_missing_embedding_model_is_reported(world, tmp_path, monkeypatch):
    monkeypatch.setenv("NODEWRIGHT_EMBEDDING_MODEL", str(tmp_path))
    knowledge = Knowledge()
    (trouble,) = (await Refresher(knowledge).run(small_catalog())).troubles
    assert "keywords only" in trouble.text.en
    assert knowledge.search("nodes", "mirror")


def test_endpoint_embedder():
    def answer(request):
        assert (request.url.path, request.headers["authorization"]) == ("/v1/embeddings", "Bearer key")
        data = [
            {"index": n, "embedding": [len(text)]}
            for n, text in enumerate(json.loads(request.content)["input"])
        ]
        return httpx.Response(200, json={"data": data[::-1][:2]})

    embedder = EndpointEmbedder("http://127.0.0.1/v1", "m", "key", httpx.MockTransport(answer))
    assert embedder.get_text_embedding_batch(["a", "abc"]) == [[1.0], [3.0]]
    with pytest.raises(ModelError):
        embedder.get_text_embedding_batch(["a", "b", "c"])


@pytest.mark.parametrize("library", ["chromadb", "chromadb_rust_bindings", "onnxruntime"])
async def test_a_library_that_cannot_load_leaves_keywords_and_is_named(monkeypatch, knowledge, library):
    monkeypatch.delitem(sys.modules, "indexes.vectors")
    # Its submodules too, which an earlier test may have loaded.
    for name in [library, *(name for name in sys.modules if name.startswith(f"{library}."))]:
        monkeypatch.setitem(sys.modules, name, None)
    monkeypatch.setattr("indexes.vectors", vectors)
    without = Knowledge()
    status = await Refresher(without).run(small_catalog())
    [trouble] = [trouble.text.en for trouble in status.troubles if trouble.source == "vectors"]
    assert library in trouble and "keywords only" in trouble
    assert [hit.id for hit in without.search("nodes", "Beacon")] == ["Beacon"]


async def test_the_chats_first_search_goes_by_keywords_while_the_vectors_load(knowledge):
    await Refresher(knowledge).run(small_catalog())
    knowledge.close()
    restarted = Knowledge(embedder=knowledge.vectors.embedder())
    restarted.vectors.is_awaited = False
    assert beacons(restarted) == []
    async with asyncio.timeout(120):
        while beacons(restarted) != ["Beacon"]:
            await asyncio.sleep(0.05)
    restarted.close()
