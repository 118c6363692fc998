from collections.abc import Iterator

from nodewright.families.identity import ROLE_BY_FOLDER
from nodewright.rules.analyses import running_files
from nodewright.rules.base import Case, Finding, rule
from nodewright.rules.models.bad_files import fp8_findings


@rule("fp8-on-apple", severity="warning", area="parameter")
def fp8_on_apple(case: Case) -> Iterator[Finding]:
    """A model is stored in fp8, or cast to it, and ComfyUI runs on an Apple GPU.

    The sampler crashes with "Trying to convert Float8_e4m3fn to the MPS backend".

    Fixes: setting `weight_dtype` to `default`, or an installed copy of the model in another precision.
    """
    if case.install.device_type == "mps":
        for use in case.derive(running_files):
            if ROLE_BY_FOLDER.get(use.file.folder) == "model":
                yield from fp8_findings(case, use)
