"""A sweep in words and figures, the same in the chat, the report and the terminal."""

from collections.abc import Callable
from typing import NamedTuple

from nodewright.genlab.sweep import Cell, Sweep
from nodewright.text import SPACE, Text

NOT_QUALITY = Text(
    "Similarity is not quality: these figures say how far a result moved, not whether it is better.",
    "相似度不等于质量：这些数字只说明结果变化了多少，不说明是否更好。",
)
BASELINE = Text("baseline", "基准")
WAITING = Text("not run yet", "尚未运行")
FLAGS = {"black": Text("black output", "全黑输出"), "blank": Text("blank output", "纯色输出")}

_TITLE = Text("Sweep {id}: {axes}", "扫描 {id}：{axes}")
_TALLY = Text("{done} of {count} cells done.", "已完成 {done} / {count} 格。")
_FAILED = Text("{count} failed.", "{count} 格失败。")
_AGAINST_CELL = Text("Measured against cell {number}, the baseline.", "以第 {number} 格（基准）为参照测量。")
_AGAINST_FILE = Text("Measured against {name}.", "以 {name} 为参照测量。")
_RESIZED = Text("Results of another size were scaled to it.", "尺寸不同的结果已缩放后再比较。")
_SAMPLED = Text("Videos and batches are judged on sampled frames.", "视频和批量结果按抽取的帧评判。")
_BY_MODEL = Text("The score is a model's opinion ({model}).", "模型评分来自 {model}，仅代表模型的判断。")
_HELD = Text("Held: {values}.", "保持不变：{values}。")
_SEED = Text("seed {seed}", "种子 {seed}")
_LONGEST_HELD = 120


class Figure(NamedTuple):
    label: Text
    digits: int
    of: Callable[[Cell], float | None]

    def shown(self, cell: Cell) -> str | None:
        value = self.of(cell)
        return None if value is None else f"{value:.{self.digits}f}"


def _measured(name: str) -> Callable[[Cell], float | None]:
    return lambda cell: (cell.metrics or {}).get(name)


FIGURES = {
    "ssim": Figure(Text.same("SSIM"), 3, _measured("ssim")),
    "psnr": Figure(Text.same("PSNR (dB)"), 1, _measured("psnr")),
    "lpips": Figure(Text.same("LPIPS"), 3, _measured("lpips")),
    "sharpness": Figure(Text("Sharpness", "锐度"), 1, _measured("sharpness")),
    "seconds": Figure(
        Text("Seconds", "用时（秒）"), 2, lambda c: c.run.seconds if c.run and c.status == "done" else None
    ),
    "rating": Figure(Text("Your stars", "你的评分"), 0, lambda cell: cell.rating),
    "picks": Figure(
        Text("Picks won less lost", "二选一净胜"),
        0,
        lambda c: c.wins - c.losses if c.wins or c.losses else None,
    ),
    "model_score": Figure(
        Text("Model's score", "模型评分"), 1, lambda cell: cell.score.value if cell.score else None
    ),
}


def figures_of(sweep: Sweep) -> dict[str, Figure]:
    """Those that some cell has."""
    return {name: f for name, f in FIGURES.items() if any(f.of(cell) is not None for cell in sweep.cells)}


def flag_of(cell: Cell) -> Text | None:
    return FLAGS.get((cell.metrics or {}).get("flag") or "")


def title(sweep: Sweep) -> Text:
    return _TITLE.format(id=sweep.id, axes=sweep.plan.title())


def tally(sweep: Sweep) -> Text:
    failed = len(sweep.having("failed"))
    done = _TALLY.format(done=len(sweep.having("done")), count=len(sweep.cells))
    return Text.join([done] + [_FAILED.format(count=failed)] * bool(failed), SPACE)


def footnote(sweep: Sweep) -> Text:
    """What was held still, and how to read the figures."""
    plan, measured = sweep.plan, [cell.metrics for cell in sweep.cells if cell.metrics]
    varied = {f"{target.node}/{target.input}" for axis in plan.axes for target in axis.targets}
    seeds = dict.fromkeys(seed for key, seed in plan.seeds.items() if key not in varied)
    held = [
        Text.same(plan.step_label(d, 0)[:_LONGEST_HELD])
        for d in range(len(plan.sizes))
        if d not in plan.varied
    ]
    if not any(axis.kind in ("seed", "version") for axis in plan.axes):
        held += [_SEED.format(seed=seed) for seed in seeds]
    lines = [_HELD.format(values=Text.join(held))] * bool(held)
    if sweep.reference:
        lines.append(_AGAINST_FILE.format(name=sweep.reference.name))
    elif sweep.baseline:
        lines.append(_AGAINST_CELL.format(number=sweep.baseline.number))
    lines += [_RESIZED] * any(metrics.get("resized") for metrics in measured)
    lines += [_SAMPLED] * any(metrics.get("frames", 1) > 1 for metrics in measured)
    lines += [
        _BY_MODEL.format(model=model) for model in {cell.score.model for cell in sweep.cells if cell.score}
    ]
    return Text.join([*lines, NOT_QUALITY], SPACE)


class Table(NamedTuple):
    """The grid: the last varied dimension runs across, and all others down."""

    columns: list[str]
    rows: list[tuple[str, list[Cell]]]


def table(sweep: Sweep) -> Table:
    """With one dimension there are no headings, and its single row may wrap."""
    plan = sweep.plan
    *down, across = plan.varied
    width = plan.sizes[across]
    rows = [sweep.cells[start : start + width] for start in range(0, len(sweep.cells), width)]
    columns = [plan.step_label(across, index) for index in range(width)] if down else []
    return Table(columns, [(plan.label(row[0].place, down), row) for row in rows])
