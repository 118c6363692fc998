"""Every request that the first release's docs showed reaches the tool or the recipe that they described."""

from agents.understanding import understand

RECIPES = {
    "set": "30 steps|double the cfg|four pictures|could you use 30 steps?",
    "set set": "DPM++ 2M Karras",
    "seed": "seed 42",
    "size": "1344x768|portrait|16:9|720p",
    "length": "5 seconds",
    "prompt": 'prompt: a red fox|add "blurry" to the negative|change the lighthouse to a dog',
    "add_lora": "add the ink LoRA at 0.7|swap it for the clay LoRA",
    "remove_lora": "remove the LoRA",
    "controlnet": "add a depth ControlNet|follow the pose of dancer.png",
    "img2img": "image-to-image at 0.5|use end.png as the last frame|use end.png as the second image",
    "inpaint": "inpaint this",
    "outpaint": "extend it 256 pixels to the left",
    "reference": "use this as a style reference",
    "restyle": "keep the character, make it watercolor",
    "hires_fix": "hires fix",
    "upscale": "upscale 2x|plain upscale",
    "clean_up": "clean up this product shot",
    "text": 'put "SALE" at the top|add the text "SALE"|加上文字“特价”',
    "model": "port it to Flux|use the juggernaut model",
    "less_memory": "use less memory",
    "faster": "go faster",
    "chain": "chain it with the previous workflow|feed the result into my upscale workflow",
    "remove_dead_nodes": "remove unused nodes",
    "tidy": "tidy the layout",
    "switch_node": "bypass node 12",
    "set size hires_fix": "30 steps, 16:9, add a hires fix",
    "prompt prompt set set seed size": 'set the prompt to "a fox", set the negative prompt to "smudged", '
    "23 steps, cfg 4.5, seed 987, size 640x896",
}
TOOLS = {
    "apply_recipes": "Leave the prompt alone",
    "apply_recipes run_sweep": "add the LoRA, upscale, then run three seeds",
    "lock": "lock the seed|lock node 5|never change the prompt",
    "unlock": "unlock the seed|unlock everything",
    "compose_workflow": "make me a local image-to-video workflow|create a Flux workflow of a red fox, 16:9"
    "|帮我做一个文生图的工作流",
    "open_workflow": "Open a workflow saved in ComfyUI|打开 ComfyUI 里保存的工作流",
    "open_workflow repair_workflow": "open portraits|Debug my last run|Try a broken example|调试我上一次的运行"
    "|试试一个有问题的示例",
    "repair_workflow": "fix it|修复",
    "repair_workflow run_workflow": "run it|queue|运行",
    "repair_workflow trial_run": "Trial run",
    "repair_workflow show_plan": "make it run here|show me the plan",
    "swap_missing_nodes repair_workflow": "replace the missing nodes with ones that I have",
    "undo": "undo|Restore the original|take that back|撤销|go back to the previous version|回到上一个版本",
    "send_to_comfyui": "Send to ComfyUI",
    "check_workflow": "Check it",
    "write_forum_report": "Write a forum report",
    "forget_substitutions": "Forget my substitutions",
    "list_missing": "install what is missing",
    "show_history": "show the history|查看历史|list runs|运行记录",
    "name_snapshot": "name this version soft light|把当前版本命名为柔光",
    "compare_snapshots": "compare snapshots 1 and 3|对比快照1和快照3",
    "restore_snapshot": "恢复快照2",
    "reproduce_run": "reproduce run 2|复现运行2",
    "search": "Which node can blur a mask?|推荐一个水墨风格的 LoRA|which LoRAs do I have?"
    "|A workflow for animating a photo|Which pack has FaceDetailer?|where do I get ae.safetensors?",
    "explain": "Explain this workflow|what does KSampler do?|解释一下 5 号节点",
    "advise": "Are 30 steps enough?|cfg 是什么意思",
    "continue_after": "What comes after the sampler?|VAE解码后面接什么",
    "search_status": "Is search ready?|索引进度",
    "run_sweep": "try cfg 4 to 8 against three samplers|试试 cfg 4 到 8，搭配三种采样器|compare seeds|euler vs heun"
    '|try 20, 30 and 40 steps|compare the prompts "a cat" and "a dog"|try these images|A/B the last two versions'
    "|try width 512, 768 together with height 768, 512|A/B snapshots 2 and 5",
    "propose_sweep": "sweep|扫描",
    "resume_sweep": "resume the sweep|retry the failed cells",
    "show_sweep": "show sweep 2",
    "rate_cell": "rate cell 3 5 stars",
    "pick_cell": "cell 2 beats cell 1",
    "adopt_cell": "adopt the best",
    "refine_sweep": "refine around the best",
    "report_sweep": "make a contact sheet",
    "export_archive": "export the sweep",
    "import_archive": "import the sweep",
}


def each_of(table):
    return {words: wanted.split() for wanted, group in table.items() for words in group.split("|")}


async def test_changes(recipes):
    found = {words: [each.recipe for each in await recipes(words)] for words in each_of(RECIPES)}
    assert found == each_of(RECIPES)


async def test_other_requests(orders):
    found = {words: [tool for tool, _ in await orders(words)] for words in each_of(TOOLS)}
    assert found == each_of(TOOLS)


async def test_no_word_of_them_is_left_unread(bench):
    assert [words for words in each_of(RECIPES | TOOLS) if (await understand(words, bench)).unread] == []
