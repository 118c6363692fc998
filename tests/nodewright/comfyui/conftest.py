import pytest

from nodewright.comfyui import ComfyUI, Timeouts
from tests.support.comfyui_standin import StandIn


@pytest.fixture
def standin():
    with StandIn() as server:
        yield server


@pytest.fixture
async def client(standin):
    async with ComfyUI(standin.url, timeouts=Timeouts(poll=0.02, quiet=0.1)) as comfy:
        yield comfy
