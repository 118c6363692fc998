"""Short commands. A pattern must match a whole clause, so "fix the hands" is not "fix it"."""

import re

from tools.base import Order
from tools.checking import check_workflow
from tools.diagnosing import write_forum_report
from tools.keeping import send_to_comfyui, undo
from tools.missing import MAKE_IT_RUN, list_missing
from tools.opening import open_workflow
from tools.repairing import REPAIR, forget_substitutions
from tools.running import run_workflow, trial_run
from tools.suggesting import offer_help
from tools.swapping import swap_missing_nodes

_POLITE = re.compile(
    r"^(?:(?:please|pls|plz|kindly|just|now|ok(?:ay)?|go ahead|(?:can|could|would|will) you|help me|i (?:want|need|would like)"
    r"(?: you)? to|let's|try to)\b\s*|请你?|麻烦你?|帮我|帮忙|给我|能不能|能否|可以|能|我想要?|现在|先|再)*"
    r"|(?:\s*\b(?:please|pls|plz|for me|now|again|thanks?)|一下|一遍|一次|看看|试试|[吧吗呢啊了])*$",
    re.IGNORECASE,
)
_WORKFLOW = r"(?:(?:this|that|the|my) )?(?:attached |broken |comfyui )?(?:workflow|graph|file|json|one)"
_IT = rf"(?: (?:it|this|that|everything|{_WORKFLOW}))?"
_FAULTS = r"(?:(?:all |any )?(?:the |its |these |those )?(?:broken |missing )?(?:errors?|problems?|issues?|links?|connections?))"
_ZH_IT = r"(?:一下)?(?:它|(?:这个|这份|该|此|我的|当前)?(?:工作流|文件|流程)|这个)?"
_ZH_BA = rf"(?:把{_ZH_IT})?"
_THING = r"(?:models?|checkpoints?|loras?|files?|(?:custom[ -])?nodes?|(?:node )?packs?|dependencies|ones|things|stuff)"
_THINGS = rf"{_THING}(?:(?:,| or| &) {_THING})*"
_LACKING = (
    rf"(?:(?:all )?(?:of )?(?:the |my |its |any )?(?:missing|required|needed)(?: {_THINGS})?"
    rf"|(?:what|whatever|everything|anything|all)(?: that)?(?:(?: is|'s)? missing| (?:it|{_WORKFLOW}) (?:needs|lacks)))"
)
_ZH_THINGS = r"(?:(?:模型|(?:自定义)?节点包?|插件|依赖项?|文件|东西|内容|lora)[和与及、]?)+"
_ZH_LACKING = rf"(?:所有|全部)?{_ZH_IT}(?:缺少|缺失|缺|所需|需要)的?(?:{_ZH_THINGS})?"
_PACK_NODES = (
    r"(?:(?:all|any) )?(?:of )?(?:the |its |these |those |my )?(?:(?:(?:missing|unknown|red|uninstalled|custom|pack) )+"
    r"(?:nodes?|node packs?)|nodes (?:that |which )?(?:are missing|i (?:don't|do not) have|i'm missing))"
)
_OWN_NODES = (
    r"(?:the )?(?:(?:ones|nodes|those|what) (?:that |which )?i (?:already |do )?have(?: installed)?|(?:core|built[ -]?in"
    r"|native|stock|standard|installed|existing|available|equivalent|my own)(?: comfyui)? (?:ones|nodes|equivalents)"
    r"|equivalents|alternatives)"
)
_ZH_PACK_NODES = (
    r"(?:所有|全部|这些)?(?:(?:缺少|缺失|缺|没有|没装|未安装|没安装|报红|红色|自定义|第三方|插件)的?)+节点"
)
_ZH_OWN_NODES = r"我?(?:本地|本机)?(?:已经?有|现有|有|已经?安装|装了|自带|内置|核心|原生|官方)的?(?:节点)?"
_ZH_SWAP = r"(?:替换|替代|代替|换)"

_COMMANDS: dict[str, tuple[Order, ...]] = {
    r"|hi|hello|hey|thanks?(?: you)?|你好|您好|谢谢你?": (),
    rf"(?:fix|repair|debug|mend|troubleshoot)(?:{_IT}|(?: {_FAULTS}| (?:what|whatever)(?: is|'s) (?:wrong|broken))(?: in{_IT})?)"
    rf"|(?:make|get){_IT} (?:to )?(?:work|working|run|running)"
    rf"|{_ZH_BA}(?:修复|修好|修理|修一修|修|调试|排错|排查){_ZH_IT}(?:的?(?:错误|问题|连线|报错))?": (
        REPAIR,
    ),
    rf"(?:only )?(?:check|validate|verify|lint){_IT}(?: for {_FAULTS})?(?: only)?"
    rf"|is{_IT} (?:ok|okay|valid|fine)|will{_IT} (?:run|work)"
    rf"|只?(?:检查|校验|验证){_ZH_IT}(?:有没有(?:问题|错误))?": (check_workflow.order(),),
    rf"(?:do |make )?(?:a )?(?:quick )?(?:trial|test|dry)[ -]run{_IT}|(?:试运行|试跑|测试运行){_ZH_IT}": (
        REPAIR,
        trial_run.order(),
    ),
    rf"(?:re-?)?(?:run|queue|execute|render|generate){_IT}|(?:重新)?(?:运行|执行|跑|生成|出图){_ZH_IT}": (
        REPAIR,
        run_workflow.order(),
    ),
    r"(?:go )?back (?:one|a) step|(?:undo|revert|go back)(?: (?:it|that|this|the (?:last )?changes?))?|(?:撤销"
    r"|撤回|回退)(?:上一步|刚才的?(?:修改)?|修改)?": (undo.order(),),
    r"(?:undo|revert) (?:everything|all(?: changes)?)|(?:restore|(?:go back|revert) to) (?:the |my )?original(?: workflow)?"
    r"|(?:恢复|还原|回到)到?(?:原始|最初|原来)的?(?:工作流|版本|状态)?|(?:全部撤销|撤销(?:全部|所有)(?:修改)?)": (
        undo.order(to_original=True),
    ),
    rf"(?:send|save){_IT} (?:back )?(?:to|in|into) comfy(?:ui)?|{_ZH_BA}(?:发送|保存|发|存)[到回给至] ?comfy(?:ui)?": (
        send_to_comfyui.order(),
    ),
    r"(?:debug|fix|check|open) (?:my|the) (?:last|latest|previous) (?:run|job)|why did (?:my|the) last (?:run|job) (?:fail|crash)"
    r"|(?:调试|排查|修复|检查)(?:一下)?我?的?(?:上一次|上次|最近一次)的?(?:运行|任务)": (
        open_workflow.order(source="last_run"),
        REPAIR,
    ),
    r"(?:try|show|open|load)(?: me)? (?:a|an|the) (?:broken )?example(?: workflow)?"
    r"|(?:试试|看看|打开|来)一?个?(?:有问题的|损坏的|坏掉的)?(?:示例|例子)": (
        open_workflow.order(source="example"),
        REPAIR,
    ),
    r"(?:open|list|show|pick)(?: a| my| the)? (?:saved workflows?|workflows?(?: saved in comfyui)?)"
    r"|(?:打开|列出|选择) ?(?:comfyui ?[里中]?)?已?保存的工作流": (open_workflow.order(source="saved"),),
    r"forget(?: all)?(?: my| the)? (?:model )?substitut(?:ion|e)s?|(?:忘记|忘掉|清除|清空)(?:所有)?(?:模型)?替换(?:记录)?": (
        forget_substitutions.order(),
    ),
    r"(?:write|make|give me) a (?:forum|bug) (?:report|post)|(?:生成|写)一?[份个]?(?:求助|论坛|错误)(?:报告|帖子?)": (
        write_forum_report.order(),
    ),
    rf"(?:make|get){_IT} (?:to )?(?:work|run)(?:n?ing)? (?:here|locally|on (?:my|this) (?:machine|computer|pc|comfyui))"
    rf"|show(?: me)? the plan|让{_ZH_IT}能?(?:在(?:这里|这儿|我这里?|本机|本地|我?的?电脑上))?能?(?:跑|运行)起来": MAKE_IT_RUN,
    rf"(?:replace|swap(?: out)?|substitute|convert) {_PACK_NODES}(?: in{_IT})?(?: (?:with|for|by|to) {_OWN_NODES})?"
    rf"|use (?:only )?{_OWN_NODES}(?: only| instead| (?:instead of|in place of|for) {_PACK_NODES})"
    rf"|(?:make{_IT} )?use only {_OWN_NODES}|make{_IT} (?:work|run) without (?:{_PACK_NODES}|installing anything)"
    rf"|[把将]?{_ZH_PACK_NODES}都?(?:{_ZH_SWAP}[成为]{_ZH_OWN_NODES}|(?:用{_ZH_OWN_NODES})?{_ZH_SWAP}掉?)"
    rf"|(?:使?用{_ZH_OWN_NODES}来?)?{_ZH_SWAP}掉?{_ZH_PACK_NODES}|只用{_ZH_OWN_NODES}": (
        swap_missing_nodes.order(),
        REPAIR,
    ),
    # These only show the list. No sentence installs anything.
    rf"(?:install|download|get|fetch|list|show(?: me)?|find) {_LACKING}(?: (?:for|in|from){_IT})?"
    rf"|(?:install|download)(?: (?:them|it|all|them all|everything|(?:all )?(?:the |its )?{_THINGS}))?"
    rf"|what(?: is|'s) missing(?: (?:in|from){_IT})?|(?:what|which) {_THINGS} (?:are|is|am i) missing"
    rf"|what do i (?:need|have) to (?:install|download)"
    rf"|(?:一键|自动)?(?:安装|下载|补全|补齐|装上|列出)(?:一下)?(?:{_ZH_LACKING}|{_ZH_THINGS})|(?:全部|一键)?安装"
    rf"|把{_ZH_LACKING}都?(?:安装|下载|装|补)[上好齐]?|{_ZH_IT}还?缺少?了?(?:什么|哪些|啥)(?:{_ZH_THINGS})?": (
        list_missing.order(),
    ),
    r"help|what can you do|帮助|你(?:能|会|可以)做什么": (offer_help.order(),),
}
_PATTERNS = [(re.compile(pattern, re.IGNORECASE), orders) for pattern, orders in _COMMANDS.items()]
_OPEN_NAMED = re.compile(
    r"(?:open (?:my |the )?(?:saved )?(?:workflow )?|打开(?:工作流)? ?)[\"“]?([^\"“”]+?)[\"”]?", re.IGNORECASE
)
_LONGEST_COMMAND = 200


def command(clause: str) -> tuple[Order, ...] | None:
    """The orders that a clause stands for, which are none for a greeting. None if it is no command."""
    if len(clause) > _LONGEST_COMMAND:
        return None
    words = " ".join(clause.replace("’", "'").split())
    bare = _POLITE.sub("", words)
    for pattern, orders in _PATTERNS:
        if pattern.fullmatch(words) or pattern.fullmatch(bare):
            return orders
    if named := _OPEN_NAMED.fullmatch(bare):
        return (
            None
            if re.match(r"(?i)pose\b", named[1])
            else (open_workflow.order(source="saved", name=named[1]), REPAIR)
        )
    return None
