"""Talk to a running ComfyUI: find it, read what it has, run jobs on it. Workflows are plain dicts here."""

from nodewright.comfyui.client import ComfyUI
from nodewright.comfyui.connection import Timeouts
from nodewright.comfyui.discovery import USUAL_URLS, find_server
from nodewright.comfyui.errors import BadAnswer, JobLost, NodeError, Refused, Unreachable
from nodewright.comfyui.events import Executing, Finished, Preview, Progress, Queued, RunEvent
from nodewright.comfyui.jobs import Failure, Job, OutputFile
from nodewright.comfyui.system import Device, ModelFile, SystemStats

__all__ = [
    "USUAL_URLS",
    "BadAnswer",
    "ComfyUI",
    "Device",
    "Executing",
    "Failure",
    "Finished",
    "Job",
    "JobLost",
    "ModelFile",
    "NodeError",
    "OutputFile",
    "Preview",
    "Progress",
    "Queued",
    "Refused",
    "RunEvent",
    "SystemStats",
    "Timeouts",
    "Unreachable",
    "find_server",
]
