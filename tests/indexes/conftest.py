import pytest

from indexes.knowledge import Knowledge
from indexes.refresh import Refresher
from tests.support.knowledge import WordEmbedder, install_small_world, small_catalog


@pytest.fixture
def world(tmp_path, monkeypatch):
    install_small_world(tmp_path / "world", monkeypatch)
    return tmp_path / "world"


@pytest.fixture
def embedder():
    return WordEmbedder(model_name="words")


@pytest.fixture
async def knowledge(world, embedder):
    """With keywords only, so far."""
    knowledge = Knowledge(embedder=embedder)
    status = await Refresher(knowledge).run(small_catalog(), vectors=False)
    assert not status.troubles
    yield knowledge
    knowledge.close()
