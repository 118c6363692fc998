from collections.abc import Iterator

from nodewright.rules.base import Case, Finding, rule
from nodewright.rules.drift.findings import dormant_findings
from nodewright.text import Text

_MESSAGE = Text(
    "{node} is not in use now, but an older version saved it: its settings would be misread once it is.",
    "{node} 目前未被使用，但它由旧版本保存：一旦启用，其设置会被读错。",
)


@rule("outdated-spare", severity="warning", area="parameter")
def outdated_spare(case: Case) -> Iterator[Finding]:
    """A node that is muted, bypassed or feeds no output was saved by an older version of its class.

    It does no harm to this run. But once the editor has opened and saved the file, values that slid may be lost
    for good. The fix is the one that the node would get if it were in use, and leaves it switched off.
    """
    return dormant_findings(case, _MESSAGE)
