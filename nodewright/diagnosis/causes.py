"""From a failure to its cause."""

import re
from collections.abc import Callable
from dataclasses import replace

from nodewright.comfyui.jobs import Failure
from nodewright.diagnosis.evidence import Evidence, read_evidence
from nodewright.diagnosis.evidence.failures import LOG_ONLY, REFUSAL
from nodewright.diagnosis.explaining import Diagnosis, explained
from nodewright.diagnosis.findings import case_of, quote
from nodewright.diagnosis.kinds import (
    accelerators,
    hardware,
    latents,
    loading,
    memory,
    modules,
    versions,
    widths,
)
from nodewright.diagnosis.known_issues import described_issue, known_issues
from nodewright.diagnosis.matching import best_issue, filled
from nodewright.diagnosis.refusals import diagnose_refusal, read_reasons
from nodewright.diagnosis.remedies import Explanation, Remedy, say
from nodewright.diagnosis.scene import Scene
from nodewright.diagnosis.spoilt_runs import diagnose_log
from nodewright.diagnosis.start_up import FATAL, LESSER, warnings_in
from nodewright.graph.install_facts import InstallFacts
from nodewright.graph.workflow import Workflow
from nodewright.rules.base import Case, Problem
from nodewright.rules.checks import all_rules
from nodewright.text import SPACE, Text, msg

UNKNOWN_ERROR, _HARMLESS = "unknown-error", "harmless"
MOST_FAILED_PACKS = 4
_LOG_END = 3_000

# The first that recognises the error explains it, so the narrower signs come first.
_KINDS: tuple[Callable[[Scene], list[Problem]], ...] = (
    memory.out_of_memory,
    hardware.missing_kernels,
    hardware.no_cuda,
    hardware.no_fp8,
    modules.unloadable_binary,
    accelerators.failed_accelerator,
    modules.missing_module,
    versions.missing_name,
    loading.damaged_file,
    loading.incomplete_checkpoint,
    loading.wrong_image_encoder,
    loading.unusable_file,
    loading.controlnet_without_vae,
    widths.mismatched_widths,
    latents.mismatched_channels,
    latents.mismatched_sizes,
    versions.changed_call,
)

_UNKNOWN = msg("{where} failed with an error that I do not know: {error}")
_IN_PACK = msg("{node}, in the pack {pack},")
_THE_RUN = msg("The run")
_IN_LIBRARY = msg("It was raised inside the library {library}.")
_INSTRUCTION = re.compile(r"(?i)\b(?:please|must|make sure|only supports?|not supported|requires)\b")
_DO_AS_TOLD = msg(
    "The message says what the node needs: choose a model file, a variant or a setting that fits it."
)
_CHECK_INPUTS = msg(
    "Check the node's inputs and model files, and recreate the node: an update may have shifted its values."
)
_WITHOUT_PACKS = msg("If the error goes away without custom nodes, one of them causes it.")
_SEND_MORE = msg("Paste the whole traceback from ComfyUI's console, and I can say more.")
_NOT_IMPORTED = msg("{pack} failed to import, so its nodes are missing.")
_NO_REASON = msg(
    'The reason stands higher up in the start-up log, in the traceback above "Cannot import": paste that. Most often a '
    "Python dependency is missing."
)
_MORE_PACKS = msg("These packs also failed to import: {packs}.")


def diagnose(
    failure: Failure, workflow: Workflow | None = None, install: InstallFacts | None = None
) -> list[Problem]:
    """The cause of a crash, at the node where it lies. Several problems are several suspects, likeliest first."""
    return diagnose_evidence(Evidence.of(failure), workflow, install)


def diagnose_report(
    text: str, workflow: Workflow | None = None, install: InstallFacts | None = None
) -> list[Problem]:
    """The same for pasted text, with what its log shows besides. Empty for ordinary chat."""
    evidence = read_evidence(text)
    if evidence is None:
        return []
    found = diagnose_evidence(evidence, workflow, install)
    is_log = evidence.failure.exception_type == LOG_ONLY
    return found if is_log else found + diagnose_log(evidence.log, workflow, install)


def diagnose_description(words: str, install: InstallFacts | None = None) -> list[Problem]:
    """For a fault that printed no error. Empty unless the words describe a known one."""
    if (issue := described_issue(words)) is None:
        return []
    evidence = Evidence.of(Failure("", "", "", ""), words=words).with_install(install or InstallFacts())
    return explained(Scene(evidence, case_of(None, install)), filled(issue.explanation, {}, evidence))


def diagnose_evidence(
    evidence: Evidence, workflow: Workflow | None = None, install: InstallFacts | None = None
) -> list[Problem]:
    found = _diagnose(evidence, workflow, install)
    if found and found[0].code == _HARMLESS:
        return _beside_warnings(evidence, workflow, install) or found
    return found


def _beside_warnings(
    evidence: Evidence, workflow: Workflow | None, install: InstallFacts | None
) -> list[Problem]:
    """A harmless warning explains no error that the rest of the log shows, or that the user's words quote."""
    signs = [issue.signature for issue in known_issues() if issue.explanation.code == _HARMLESS]
    lines = f"{evidence.words}\n{evidence.log[-_LOG_END:]}".splitlines()
    # "got prompt" would part the words from the last run, where an error is looked for first.
    rest = "\n".join(
        line for line in lines if line != "got prompt" and not any(s.search(line) for s in signs)
    )
    if other := read_evidence(rest, evidence.words):
        found = _diagnose(replace(other, system=evidence.system), workflow, install)
        return [problem for problem in found if problem.code != _HARMLESS]
    return []


def _diagnose(evidence: Evidence, workflow: Workflow | None, install: InstallFacts | None) -> list[Problem]:
    failure, case = evidence.failure, case_of(workflow, install)
    is_start_up = failure in evidence.failed_imports.values()
    own_imports = evidence.failed_imports
    evidence = evidence.with_install(install) if install else evidence
    if (
        failure.exception_type in (LOG_ONLY, REFUSAL)
        and not workflow
        and (known := best_issue(evidence, general=False))
    ):
        return explained(Scene(evidence, case), known[1])
    if failure.exception_type == LOG_ONLY:
        return diagnose_log(failure.message, workflow, install)
    if failure.exception_type == REFUSAL:
        found = diagnose_refusal(read_reasons(failure.message), workflow, install)
        lacks_node = any(problem.code == "unknown-node" for problem in found)
        return found + (
            diagnose_imports(replace(evidence, failed_imports=own_imports), case) if lacks_node else []
        )
    warnings = warnings_in(evidence.log, FATAL + LESSER)
    is_only_warned = not failure.traceback and len(warnings) > 1 and "got prompt" not in evidence.log
    if is_start_up or (is_only_warned and any(line in failure.message for line in warnings)):
        return diagnose_start_up(replace(evidence, failed_imports=own_imports), case)
    scene = Scene(evidence, case)
    found = _explain(scene)
    return found if found[0].node else _foreseen(scene, found[0].code) or found


def is_doubtful(problem: Problem) -> bool:
    """Whether the cause of a failure is unknown, or only a possibility."""
    return isinstance(problem, Diagnosis) and (
        problem.code == UNKNOWN_ERROR or not problem.explanation.is_certain
    )


def diagnose_start_up(evidence: Evidence, case: Case) -> list[Problem]:
    """All that a start-up log shows, the worst first."""

    def warned(patterns: tuple[str, ...]) -> list[Problem]:
        reasons = {failure.message for failure in evidence.failed_imports.values()}
        lines = (
            line for line in warnings_in(evidence.log, patterns) if not any(r and r in line for r in reasons)
        )
        scenes = (Scene(Evidence(Failure("", "", "", line), system=evidence.system), case) for line in lines)
        # The line is part of the key, as a pack that failed may have the same code.
        return [replace(_explain(scene)[0], input=quote(scene.failure.message)) for scene in scenes]

    return [*warned(FATAL), *diagnose_imports(evidence, case), *warned(LESSER)]


def diagnose_imports(evidence: Evidence, case: Case) -> list[Problem]:
    """One problem for each reason why packs failed to import, with the pack's name as its `input`."""
    by_reason: dict[str, list[str]] = {}
    for pack, failure in evidence.failed_imports.items():
        by_reason.setdefault(failure.message, []).append(pack)
    groups = sorted(by_reason.items(), key=lambda group: not group[0])
    found = []
    for reason, packs in groups[:MOST_FAILED_PACKS]:
        scene = Scene(replace(evidence, failure=evidence.failed_imports[packs[0]]), case)
        unexplained = Explanation("missing-module", _NO_REASON, (Remedy("requirements", "pack"),))
        problem = (_explain(scene) if reason else explained(scene, unexplained))[0]
        lead = _NOT_IMPORTED.format(pack=quote(", ".join(packs)))
        found.append(replace(problem, input=packs[0], message=Text.join([lead, problem.message], SPACE)))
    if others := [pack for _, packs in groups[MOST_FAILED_PACKS:] for pack in packs]:
        found.append(
            Problem(
                "broken-pack",
                "error",
                "structure",
                None,
                None,
                _MORE_PACKS.format(packs=quote(", ".join(others))),
            )
        )
    return found


def _explain(scene: Scene) -> list[Problem]:
    """A cause that is traced to an input of the workflow wins. Then the table's specific entries, the kinds, the rest."""
    by_kind = next(filter(None, (read(scene) for read in _KINDS)), [])
    if by_kind and by_kind[0].input:
        return by_kind
    if known := best_issue(scene.evidence, general=False):
        return explained(scene, known[1])
    if by_kind:
        return by_kind
    known = best_issue(scene.evidence, general=True)
    return explained(scene, known[1] if known else _from_log(scene) or _unknown(scene))


def _from_log(scene: Scene) -> Explanation | None:
    """The end of the log, or the user's words, may show what the exception does not."""
    end = f"{scene.evidence.words}\n{scene.evidence.log[-_LOG_END:]}".strip()
    known = end and (
        best_issue(scene.evidence, general=False, text=end)
        or best_issue(scene.evidence, general=True, text=end)
    )
    return known[1]._replace(is_certain=False) if known else None


def _foreseen(scene: Scene, code: str) -> list[Problem]:
    """An error that names no node may still be one that a rule can place."""
    rules = (rule for rule in all_rules() if rule.code == code and rule.severity == "warning")
    found = (problem for rule in rules for problem in rule.problems(scene.case))
    return [replace(problem, severity="error") for problem in found if problem.severity == "warning"]


def _unknown(scene: Scene) -> Explanation:
    failure, frames = scene.failure, scene.evidence.frames
    name = scene.graph.label(scene.node.id) if scene.node else quote(failure.node_type)
    where = Text.same(name) if name else _THE_RUN
    if scene.pack:
        where = _IN_PACK.format(node=where, pack=scene.pack) if name else Text.same(scene.pack)
    first, _, rest = scene.words.partition("\n")
    parts = [_UNKNOWN.format(where=where, error=quote(f"{first} {rest}" if first.endswith(":") else first))]
    parts += [_IN_LIBRARY.format(library=frames[-1].library)] if frames and frames[-1].library else []
    remedies = (
        *[say(_DO_AS_TOLD)] * bool(_INSTRUCTION.search(failure.message)),
        say(_CHECK_INPUTS),
        Remedy("update", "pack")
        if scene.pack
        else Remedy("flag", "--disable-all-custom-nodes", _WITHOUT_PACKS),
        Remedy("update", "comfyui"),
        *[say(_SEND_MORE)] * (not frames),
    )
    return Explanation(UNKNOWN_ERROR, Text.join(parts, Text.same("\n")), remedies)
