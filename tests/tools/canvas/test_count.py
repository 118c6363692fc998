from tests.support.editor import EMPTY, FakeEditor
from tests.support.workflows import text_to_image
from tools.canvas.count import count_problems


async def errors(services, document):
    chat = services.store.chat("ann", "chat")
    return (await count_problems(services.connection(), chat, await FakeEditor(document).read()))["error"]


async def test_it_counts_and_stores_nothing(services, comfyui):
    broken = text_to_image(sampler={"steps": 0}, decode={"vae": ...})
    assert [await errors(services, each) for each in (EMPTY, text_to_image(), broken)] == [0, 0, 2]
    assert services.store.chat("ann", "chat").current() is None


async def test_a_model_that_has_just_been_installed_is_not_missing(services, comfyui):
    document = text_to_image(loader={"ckpt_name": "new.safetensors"})
    assert await errors(services, document) == 1
    comfyui.object_info["CheckpointLoaderSimple"]["input"]["required"]["ckpt_name"][0].append(
        "new.safetensors"
    )
    assert await errors(services, document) == 0
