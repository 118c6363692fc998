from collections.abc import Iterator

from nodewright.rules.analyses import running_files
from nodewright.rules.base import Case, Finding, rule
from nodewright.rules.models.bad_files import misplaced


@rule("wrong-loader", severity="warning", area="parameter")
def wrong_loader(case: Case) -> Iterator[Finding]:
    """A file lies in the wrong model folder, and so is given to the wrong kind of loader.

    A LoRA in the checkpoint loader, say, ends in "Could not detect model type". The message names the
    folder that the file belongs in.

    Fix: another installed file for this loader.
    """
    return filter(None, (misplaced(case, use) for use in case.derive(running_files)))
