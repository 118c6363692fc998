"""Is each recorded failure traced to its true cause? `python -m benchmarks.warnings_recordings FOLDER`

FOLDER holds one JSON file for each job on a real ComfyUI, with its `prompt`, `post_reply`, `history` and `log`.
The baseline blames the node that ComfyUI names.
"""

import argparse
import json
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.warnings_templates import catalog_listing
from nodewright.comfyui.errors import NodeError, read_node_errors, read_refusal
from nodewright.comfyui.jobs import read_latest
from nodewright.diagnosis import diagnose, diagnose_log, diagnose_refusal, diagnose_report
from nodewright.graph.files import is_model_name
from nodewright.graph.workflow import Workflow
from nodewright.rules.base import Problem

# Model-labelled from each recording's description: the cause and its node. The others have no fault.
CAUSES = {
    "checkpoint_empty": ("damaged-file", "4"),
    "checkpoint_html": ("damaged-file", "4"),
    "checkpoint_truncated": ("damaged-file", "4"),
    "checkpoint_without_clip": ("incomplete-checkpoint", "4"),
    "link_to_absent_node": ("dangling-link", "3"),
    "missing_input_image": ("missing-input-file", "1"),
    "one_good_one_broken_output": ("out-of-range", "5"),
    "sd15_clip_into_sdxl_model": ("wrong-text-encoder", "10"),
    "sd15_controlnet_on_sdxl": ("foreign-controlnet", "10"),
    "sd15_lora_on_sdxl": ("foreign-lora", "10"),
    "sdxl_clip_into_sd15_model": ("wrong-text-encoder", "4"),
    "sdxl_lora_on_sd15": ("foreign-lora", "10"),
    "unknown_node_type": ("unknown-node", "2"),
    "vae_16ch_on_sd15_latent": ("wrong-vae", "10"),
    "validation_400": ("missing-model", "4"),
}

Recording = dict[str, Any]


def refusal_of(recording: Recording) -> tuple[NodeError, ...]:
    reply = recording["post_reply"]
    return read_refusal(reply, recording["prompt"]).errors if "error" in reply else read_node_errors(reply)


def workflow_of(recording: Recording, *, hide_names: bool = False) -> Workflow:
    """On an install that has the files which the server did not refuse."""
    prompt = json.loads(json.dumps(recording["prompt"]))
    refused = {error.value for error in refusal_of(recording) if isinstance(error.value, str)}
    for node_id, node in prompt.items():
        for name, value in node["inputs"].items():
            if hide_names and is_model_name(value) and value not in refused:
                node["inputs"][name] = f"file{node_id}.safetensors"
    return Workflow(prompt, catalog_listing([prompt], without=refused))


def from_job(recording: Recording, workflow: Workflow) -> list[Problem]:
    if errors := refusal_of(recording):
        return diagnose_refusal(errors, workflow)
    job = read_latest(recording.get("history") or {})
    if job and job.failure:
        return diagnose(job.failure, workflow)
    return diagnose_log("\n".join(recording.get("log", ())), workflow)


def from_pasted_log(recording: Recording, workflow: Workflow) -> list[Problem]:
    return diagnose_report("\n".join(recording.get("log", ())), workflow)


def blamed_by_server(recording: Recording) -> set[str]:
    job = read_latest(recording.get("history") or {})
    return {job.failure.node} if job and job.failure else {error.node for error in refusal_of(recording)}


def is_right(name: str, recording: Recording, found: list[Problem]) -> bool:
    causes = [(problem.code, problem.node) for problem in found]
    if name not in CAUSES:
        return not causes
    return CAUSES[name] in causes if len(refusal_of(recording)) > 1 else causes == [CAUSES[name]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    files = {
        path.stem: json.loads(path.read_bytes()) for path in sorted(parser.parse_args().folder.glob("*.json"))
    }
    recordings = {name: recording for name, recording in files.items() if "prompt" in recording}
    faulty = recordings.keys() & CAUSES.keys()
    baseline = sum(CAUSES[name][1] in blamed_by_server(recordings[name]) for name in faulty)
    print(f"{'baseline':28}faults {baseline}/{len(faulty)}")
    ways: list[tuple[str, Callable[[Recording, Workflow], list[Problem]], bool]] = [
        ("job", from_job, False),
        ("job, file names hidden", from_job, True),
        ("pasted log, names hidden", from_pasted_log, True),
    ]
    for title, read, hide_names in ways:
        right: Counter[bool] = Counter()
        for name, recording in recordings.items():
            found = read(recording, workflow_of(recording, hide_names=hide_names))
            if is_right(name, recording, found):
                right[name in faulty] += 1
            else:
                print(f"  missed {name}: {[problem.key for problem in found]}")
        print(
            f"{title:28}faults {right[True]}/{len(faulty)}, sound jobs {right[False]}/{len(recordings) - len(faulty)}"
        )


if __name__ == "__main__":
    main()
