import io

import pytest
from PIL import Image


@pytest.fixture
def picture():
    content = io.BytesIO()
    Image.new("RGB", (64, 64), "teal").save(content, "PNG")
    return content.getvalue()
