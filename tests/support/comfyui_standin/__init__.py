"""A stand-in for ComfyUI that speaks its protocol and needs no model. See `StandIn` for the knobs."""

from tests.support.comfyui_standin.catalog import CHECKPOINT, small_catalog
from tests.support.comfyui_standin.engine import Fault
from tests.support.comfyui_standin.prompts import plain_prompt, sampling_prompt
from tests.support.comfyui_standin.server import StandIn

__all__ = ["CHECKPOINT", "Fault", "StandIn", "plain_prompt", "sampling_prompt", "small_catalog"]
