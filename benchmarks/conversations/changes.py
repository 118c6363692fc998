"""Accounts for every difference between two graphs. One that the turn did not ask for is harm."""

import re
from collections.abc import Mapping
from typing import Any

from benchmarks.conversations.cases import LABELS, Json
from benchmarks.conversations.states import Link, State
from benchmarks.conversations.values import has_shape, is_right, judge_text

_FEW_STEP_LORA = re.compile(r"lcm|lightning|turbo|lightx2v|causvid|hyper", re.IGNORECASE)


class Comparison:
    """`harms` and `lacks` are both empty where the asked change, and no other, was made."""

    def __init__(self, wants: Json, places: Mapping[str, str], before: State, after: State) -> None:
        self.harms: list[str] = []
        self.lacks: list[str] = []
        self._wants, self._places, self._before, self._after = wants, places, before, after
        self._change: Json = LABELS["changes"][wants["change"]] if "change" in wants else {}
        self._new, self._lost = _only_in(after, before), _only_in(before, after)
        self._judged: set[str] = set()
        for name in wants.keys() & places.keys():
            self._setting(name)
        if "shape" in wants:
            self._shape()
        if self._change:
            self._structure()
        self._loras()
        self._nodes()
        self._inputs()

    def _setting(self, name: str) -> None:
        wanted, places = self._wants[name], self._places[name].split()
        self._judged |= {place.lstrip("?~") for place in places}
        for place in places:
            old, new = (state.value(place.lstrip("?~")) for state in (self._before, self._after))
            if place[0] == "~" or (place[0] == "?" and old == new):
                continue
            if isinstance(wanted, dict):
                outcome = judge_text(wanted, str(old), str(new))
            else:
                outcome = "met" if is_right(wanted, old, new) else "harmed"
            if outcome != "met":
                (self.lacks if old == new or outcome == "left" else self.harms).append(f"{place} is {new!r}")
        handovers = {self._after.value(place[1:]) for place in places if place[0] == "~"}
        if handovers and not (len(handovers) == 1 and 0 < min(handovers) < self._after.value(places[0])):
            self.harms.append(f"the samplers hand over at {handovers}")

    def _shape(self) -> None:
        places = [self._places["width"], self._places["height"]]
        self._judged.update(places)
        old, new = ([state.value(place) for place in places] for state in (self._before, self._after))
        if not has_shape(self._wants["shape"], old, new):
            (self.lacks if old == new else self.harms).append(f"the size is {new}")

    def _structure(self) -> None:
        before, after, name = self._before, self._after, self._wants["change"]
        used = self._new & after.upstream(*after.outputs)
        # A picture that is loaded already may serve again.
        used |= {key for key in after.upstream(*used) if after.nodes[key].type == "LoadImage"}
        working = str([after.nodes[key] for key in used])
        missing = [need for need in self._change.get("needs", ()) if not re.search(need, working, re.I)]
        (self.harms if self._new else self.lacks).extend(f"no new {need}" for need in missing)
        faults = self.lacks if after.same_as(before) else self.harms
        growth = after.result_width / (before.result_width or 1)
        factor = self._wants.get("factor", 1 if name == "upscaler" and before.upscalers else None)
        if abs(growth / factor - 1) > 0.05 if factor else name in ("hires", "upscale") and growth <= 1:
            faults.append(f"the result is {growth:.2f} times as wide")
        if part := self._wants.get("upscaler"):
            self._judged |= {
                f"{key}.model_name" for key, n in after.nodes.items() if "UpscaleModel" in n.type
            }
            if [part in file for file in after.upscalers] != [True]:
                faults.append(f"the upscalers are {after.upscalers}")
        if name == "faster" and not self._new:
            steps = self._places["steps"].split()[0]
            if not 0 < after.value(steps) < before.value(steps):
                faults.append("no faster")

    def _loras(self) -> None:
        wanted: Json = self._wants.get("loras", {})
        before, after = self._before.loras, self._after.loras
        for part, strength in wanted.items():
            old, new = ([each.strength for each in loras if part in each.name] for loras in (before, after))
            if strength == "gone":
                is_met, is_stacked = not new, len(after) > len(before)
            else:
                is_met, is_stacked = len(new) == 1 and _is_strength(strength, old, new[0]), False
            if not is_met:
                (self.harms if old != new or is_stacked else self.lacks).append(f"LoRA {part} is at {new}")
        others, now = (
            [each for each in loras if not any(part in each.name for part in wanted)]
            for loras in (before, after)
        )
        if self._wants.get("change") == "faster":
            now = [each for each in now if each in others or not _FEW_STEP_LORA.search(each.name)]
        if others != now:
            self.harms.append(f"the other LoRAs are {now}")

    def _nodes(self) -> None:
        before, after = self._before, self._after
        gone = self._wants.get("gone", [])
        self.lacks += [f"#{key} is still there" for key in gone if key in before.nodes.keys() - self._lost]
        for key in self._new:
            if not re.fullmatch(self._change.get("adds", ""), after.nodes[key].type):
                self.harms.append(f"{after.nodes[key].type} was added")
        for key in self._lost - {*gone, *self._wants.get("may_go", ())}:
            if not re.fullmatch(self._change.get("drops", ""), before.nodes[key].type):
                self.harms.append(f"#{key} was removed")
        for key, values in before.dormant.items():
            if key not in after.api or after.dormant.get(key, values) != values:
                self.harms.append(f"#{key}, which is switched off, was changed")

    def _inputs(self) -> None:
        for key, node in self._after.nodes.items():
            old = {} if key in self._new else self._before.nodes[key].inputs
            for name in old.keys() | node.inputs.keys():
                was, now = old.get(name), node.inputs.get(name)
                if was == now or f"{key}.{name}" in self._judged:
                    continue
                if isinstance(now, Link) and now.node not in self._after.nodes:
                    self.harms.append(f"{key}.{name} is fed by nothing")
                elif key not in self._new and not self._may_change(name, was, now):
                    self.harms.append(f"{key}.{name} went from {was!r} to {now!r}")

    def _may_change(self, name: str, was: Any, now: Any) -> bool:
        if not isinstance(now, Link):
            # Another upscaler may need another factor after it. The result's size is judged.
            rescales = self._wants.get("change") == "upscaler" and name == "scale_by"
            return rescales or name in self._change.get("may", ())
        if now.node in self._new:
            return name in self._change.get("rewires", ())
        is_passed_by = isinstance(was, Link) and was.node in self._lost
        return is_passed_by and now in self._before.nodes[was.node].inputs.values()


def _only_in(one: State, other: State) -> set[str]:
    return {
        key for key, node in one.nodes.items() if key not in other.nodes or other.nodes[key].type != node.type
    }


def _is_strength(wanted: float | str, old: list[float], new: float) -> bool:
    if wanted == "any":
        return 0 < new <= 2
    return is_right(wanted, old[0] if old else None, new)
