from collections.abc import Iterator

from nodewright.rules.analyses import running_files
from nodewright.rules.base import Case, Finding, rule
from nodewright.rules.models.bad_files import damaged


@rule("damaged-file", severity="warning", area="parameter")
def damaged_file(case: Case) -> Iterator[Finding]:
    """A model file is empty, cut short, or a web page saved under the model's name.

    The loader will crash with "Error while deserializing header". Where ComfyUI runs on this machine, the
    file's length is compared with its own list of tensors. Elsewhere only a tiny size gives it away.

    Fix: download it again, or use an installed copy of the same model.
    """
    for use in case.derive(running_files):
        if use.identity.damage:
            yield damaged(case, use, use.identity.damage)
