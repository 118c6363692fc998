import os
import tempfile

import pytest

# Chainlit writes into this folder as soon as it is imported.
_CHAINLIT_ROOT = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
os.environ["CHAINLIT_APP_ROOT"] = _CHAINLIT_ROOT.name


@pytest.fixture(autouse=True)
def isolated_user(tmp_path, monkeypatch):
    """No test sees the developer's data, keys or servers."""
    for name in list(os.environ):
        if name.startswith(("NODEWRIGHT_", "OPENAI_", "COMFY")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("NODEWRIGHT_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("NODEWRIGHT_LANGUAGE", "en")
    monkeypatch.setenv("COMFYUI_URL", "off")
