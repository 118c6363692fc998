"""Which sentences are questions, and what each asks for."""

import pytest

from agents.understanding import understand

SEARCHES = {
    "a workflow for animating a photo": ("workflows", "animating photo"),
    "where can I download 4x-UltraSharp?": ("models", "4x-UltraSharp"),
    "recommend a LoRA for watercolor": ("loras", "watercolor"),
    "Can you suggest some good anime LoRAs?": ("loras", "anime"),
    "is there a pixel art lora?": ("loras", "pixel art"),
    "what LoRAs work with this model?": ("loras", ""),
    "recommend a LoRA for this workflow": ("loras", ""),
    "推荐一个水墨风格的 LoRA": ("loras", "水墨风格"),
    "有没有像素风的lora？": ("loras", "像素风"),
    "which node can blur an image?": ("nodes", "blur image"),
    "is there a node that removes backgrounds": ("nodes", "removes backgrounds"),
    "I need a node to crop a mask": ("nodes", "crop mask"),
    "nodes for face swap": ("nodes", "face swap"),
    "有什么节点可以去除背景？": ("nodes", "去除背景"),
    "抠图用什么节点": ("nodes", "抠图"),
    "find a custom node pack for face swap": ("packs", "face swap"),
    "换脸有什么插件推荐": ("packs", "换脸"),
    "what's the best model for anime?": ("models", "anime"),
    "which upscaler should I use for photos?": ("models", "upscaler for photos"),
    "I'm looking for a depth ControlNet": ("models", "depth ControlNet"),
    "推荐一个写实的模型": ("models", "写实"),
    "有没有修复老照片的工作流": ("workflows", "修复老照片"),
    "what trigger words does my LoRA need?": ("loras", ""),
    "which pack has FaceDetailer?": ("packs", "FaceDetailer"),
    "where does the VHS_VideoCombine node come from": ("packs", "VHS_VideoCombine"),
    "FaceDetailer 是哪个插件的？": ("packs", "FaceDetailer"),
    "where can I download ae.safetensors?": ("models", "ae.safetensors"),
    "ae.safetensors放在哪个文件夹": ("models", "ae.safetensors"),
}
NEW_WORKFLOWS = [
    *(
        "Make me a text to video workflow",
        "create a workflow that upscales images",
    ),
    *("I need a ControlNet workflow", "give me a workflow to remove the background of my photo"),
    *(
        "build me a workflow with a LoRA",
        "帮我做一个图生视频的工作流",
        "我想要一个换脸的工作流",
        "给我一个把照片变成视频的工作流",
    ),
]
OTHERS = {
    "explain": [
        *("which nodes are in this workflow?", "这个工作流做了什么"),
        *("explain this workflow", "What does my workflow do?", "walk me through it", "解释一下这个工作流"),
        *("这个工作流是干什么的", "what does KSampler do?", "explain node 5", "explain the VAE Decode node"),
        *("what is #5?", "how do I use ImageScaleBy", "KSampler 节点是做什么的", "介绍一下 VAEDecode"),
        *("5号节点有什么用", "what does this node do", "what are the inputs of the sampler node?"),
    ],
    "continue_after": [
        *("What comes next after this node?", "what comes after the KSampler", "what's next?"),
        *(
            "what should I add after node 6?",
            "what can I connect the sampler to?",
            "suggest next nodes for #1",
        ),
        *(
            "KSampler 后面接什么",
            "这个节点后面一般接什么节点？",
            "采样器之后可以接什么",
            "推荐 VAEDecode 的下游节点",
        ),
    ],
    "advise": [
        "can I use an SD1.5 LoRA with SDXL?",
        *("what does cfg do", "are 30 steps enough?", "Is cfg 12 too high?", "what is a LoRA?", "什么是 VAE"),
        *(
            "which sampler should I use?",
            "how many steps does flux schnell need",
            "cfg 是什么意思？",
            "30步够吗",
        ),
        *("重绘幅度应该设多少", "how do I make generation faster?"),
        *("what's the difference between fp8 and GGUF?", "should I use 30 steps?", "怎么保持角色一致"),
        *("what LoRA strength should I use?", "where do I put model files?"),
    ],
    "show_settings": ["what's the seed?", "which model does this workflow use?", "这个工作流用的什么模型"],
    "list_missing": [
        "which models are missing?",
        "where do I get the missing nodes",
        "这个工作流缺少哪些模型",
    ],
    "search_status": ["is search ready?", "indexing progress", "索引进度"],
}
NOT_QUESTIONS = [
    *("show me the model", "步数能再高一点吗", "make a copy of the workflow", "我要加一个lora"),
    *("add a LoRA", "could you use 30 steps?", "how about 30 steps?", "set cfg to 5", "I want a LoRA"),
    *(
        "use the anime model",
        "make the workflow faster",
        "make this workflow use SDXL",
        "add an upscale node",
    ),
    *(
        "can you add a ControlNet for depth?",
        "switch to a better model for anime",
        "I want a different model",
    ),
    *(
        "make it a video workflow",
        "add a node to save the image",
        "remove the LoRA node",
        "I want to add a LoRA",
    ),
    *(
        "加一个 LoRA",
        "可以改成 30 步吗？",
        "把模型换成 SDXL",
        "给工作流加一个放大节点",
        "能用30步吗",
        "换一个模型",
    ),
    *("my workflow is broken", "why does it fail?", "what is wrong with this workflow?", "工作流跑不起来"),
    *(
        "which node is broken?",
        "why is my picture black?",
        "为什么报错",
        "这个工作流有什么问题",
        "修改工作流",
    ),
    *("compare cfg 4, 6 and 8", "try 10, 20 and 30 steps", "对比一下 cfg 4 和 8", "what's the weather like?"),
    *(
        'set the prompt to "what is a model for love"',
        "把提示词改成：什么是爱",
        "the model is missing",
        "nice workflow",
    ),
]


async def read(words, bench):
    return next(iter((await understand(words, bench)).orders), None)


async def test_requests_for_things(bench):
    orders = {words: await read(words, bench) for words in SEARCHES}
    found = {
        w: order and (order.arguments.get("kind"), order.arguments.get("query"))
        for w, order in orders.items()
    }
    assert {words: got for words, got in found.items() if got != SEARCHES[words]} == {}


@pytest.mark.parametrize("tool", OTHERS)
async def test_questions(tool, bench):
    found = {words: await read(words, bench) for words in OTHERS[tool]}
    assert {words: order for words, order in found.items() if not order or order.tool != tool} == {}


async def test_changes_complaints_and_sweeps_are_left_to_others(bench):
    assert {
        words: order
        for words in NOT_QUESTIONS
        if (order := await read(words, bench))
        and order.tool in ("search", "compose_workflow", "continue_after")
    } == {}


@pytest.mark.parametrize("words", ["which LoRAs do I have?", "list my loras", "我有哪些 LoRA"])
async def test_asking_for_ones_own(words, bench):
    assert (await read(words, bench)).arguments == {"kind": "loras", "query": "", "installed_only": True}


async def test_a_change_that_follows_a_request_is_not_swallowed(orders):
    [(tool, given)] = await orders("make me a text to image workflow and set steps to 30")
    assert (tool, given["recipes"][0]["value"]) == ("compose_workflow", 30)


async def test_a_wish_for_a_workflow_gets_one(orders):
    assert [
        words for words in NEW_WORKFLOWS if [tool for tool, _ in await orders(words)] != ["compose_workflow"]
    ] == []


async def test_a_search_keeps_its_whole_description(orders):
    expected = {
        "recommend a lora for a pen and ink look": ("loras", "pen ink"),
        "find a pen and ink lora": ("loras", "pen ink"),
        "find a lora for cats, dogs and birds": ("loras", "cats dogs birds"),
        "推荐一个钢笔和墨水风格的lora": ("loras", "钢笔 墨水风格"),
        "找一个放大和修脸的工作流": ("workflows", "放大 修脸"),
        "any ink sketch loras?": ("loras", "ink sketch"),
        "any pen and ink loras?": ("loras", "pen ink"),
        "any upscale workflows?": ("workflows", "upscale"),
        "有水墨lora吗": ("loras", "水墨"),
    }
    for words, sought in expected.items():
        [(tool, given)] = await orders(words)
        assert (tool, given["kind"], given["query"]) == ("search", *sought)


async def test_a_search_leaves_other_requests_and_questions_alone(orders):
    expected = {
        "recommend a lora for ink and 30 steps": ["search", "apply_recipes"],
        "find a lora for ink and a workflow for video": ["search", "search"],
        "any loras?": ["show_settings"],
        "any ink loras in this workflow?": ["show_settings"],
        "这个工作流有水墨lora吗": ["show_settings"],
    }
    assert {words: [tool for tool, _ in await orders(words)] for words in expected} == expected
