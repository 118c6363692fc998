"""Sharpness, similarity and blank-frame checks of a result. None of them measures quality."""

import importlib.util
import logging
import math
import statistics
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from nodewright.genlab.frames import pick_evenly

Pixels = NDArray[np.float32]

_FULL = 255
# In levels of 255: below these a frame is black, or all one colour.
_BLACK_LEVEL, _BLANK_SPREAD = 8, 4
_SSIM_WINDOW, _LPIPS_SIDE = 7, 64
# SSIM is worked out in strips of about this many pixels, which stay in the processor's cache.
_STRIP_PIXELS = 24_000

log = logging.getLogger(__name__)


def measure(frames: Sequence[Image.Image], reference: Sequence[Image.Image] = ()) -> dict[str, Any]:
    """Means over the frames. `psnr` is None where nothing differs, and `flag` is "black", "blank" or None."""
    flags = {_flag(frame) for frame in frames}
    found: dict[str, Any] = {
        "sharpness": round(statistics.fmean(map(_sharpness, frames)), 3),
        "flag": None if None in flags else "black" if flags == {"black"} else "blank",
        "frames": len(frames),
    }
    return found | _likeness(frames, reference) if reference else found


def _flag(frame: Image.Image) -> str | None:
    ranges: Any = frame.getextrema()
    if all(high < _BLACK_LEVEL for _, high in ranges):
        return "black"
    return "blank" if all(high - low < _BLANK_SPREAD for low, high in ranges) else None


def _sharpness(frame: Image.Image) -> float:
    """The variance of the Laplacian."""
    grey = np.asarray(frame.convert("L"), dtype=np.float32)
    edges = grey[:-2, 1:-1] + grey[2:, 1:-1] + grey[1:-1, :-2] + grey[1:-1, 2:] - 4 * grey[1:-1, 1:-1]
    return float(edges.var()) if edges.size else 0.0


def _likeness(frames: Sequence[Image.Image], reference: Sequence[Image.Image]) -> dict[str, Any]:
    # One reference picture stands against every frame; two clips are paired along their lengths.
    reference = reference if reference[1:] else [reference[0]] * len(frames)
    count = min(len(frames), len(reference))
    pairs = list(zip(pick_evenly(frames, count), pick_evenly(reference, count), strict=True))
    ssims, errors, distances = [], [], []
    for frame, other in pairs:
        ours, theirs = (_pixels(picture, other.size, _SSIM_WINDOW) for picture in (frame, other))
        ssims.append(statistics.fmean(map(_ssim, ours, theirs)))
        errors.append(float(np.square(ours - theirs).mean(dtype=np.float64)))
        if lpips := _lpips():
            distances.append(
                lpips(*(_pixels(picture, other.size, _LPIPS_SIDE) for picture in (frame, other)))
            )
    found = {"ssim": round(statistics.fmean(ssims), 6), "psnr": _psnr(statistics.fmean(errors))}
    found |= {"resized": True} if any(frame.size != other.size for frame, other in pairs) else {}
    return found | ({"lpips": round(statistics.fmean(distances), 6)} if distances else {})


def _psnr(squared_error: float) -> float | None:
    """From the mean error of all frames, since an equal frame's own is infinite."""
    return round(10 * math.log10(_FULL**2 / squared_error), 3) if squared_error else None


def _ssim(x: Pixels, y: Pixels) -> float:
    """Wang et al. (2004) on one channel, with scikit-image's defaults: even 7 by 7 windows, sample variance."""
    height, width = x.shape
    margin, rows = _SSIM_WINDOW - 1, max(_STRIP_PIXELS // width, 2 * _SSIM_WINDOW)
    likeness = np.empty((height - margin, width), np.float32)
    for top in range(0, height - margin, rows):
        strip = slice(top, top + rows + margin)
        likeness[top : top + rows].ravel()[:-margin] = _ssim_map(x[strip].ravel(), y[strip].ravel(), width)
    # The last windows of a row reach into the next.
    return float(likeness[:, :-margin].copy().mean())


def _ssim_map(x: Pixels, y: Pixels, width: int) -> NDArray[np.floating]:
    count = _SSIM_WINDOW**2
    sum_x, sum_y = _window_sums(x, width), _window_sums(y, width)
    product, squares = 2 * sum_x * sum_y, sum_x * sum_x + sum_y * sum_y
    covariance = 2 * count * _window_sums(x * y, width) - product
    variances = count * _window_sums(x * x + y * y, width) - squares
    # The paper's constants, scaled as the sums are.
    c1, c2 = (0.01 * _FULL * count) ** 2, (0.03 * _FULL) ** 2 * count * (count - 1)
    return (product + c1) * (covariance + c2) / ((squares + c1) * (variances + c2))


def _window_sums(values: Pixels, width: int) -> Pixels:
    """The sum of each 7 by 7 window of rows laid end to end, as 2 + 2 + 2 + 1 along each axis."""
    for step in (width, 1):
        pairs = values[:-step] + values[step:]
        values = (
            pairs[: -5 * step] + pairs[2 * step : -3 * step] + pairs[4 * step : -step] + values[6 * step :]
        )
    return values


def _pixels(picture: Image.Image, size: tuple[int, int], least: int) -> Pixels:
    """Channels first, which the filters are quickest at."""
    fitted = picture.resize((max(size[0], least), max(size[1], least)), Image.Resampling.LANCZOS)
    return np.array([np.asarray(channel) for channel in fitted.split()], np.float32)


@cache
def _lpips() -> Callable[[Pixels, Pixels], float] | None:
    """The `lpips` package's distance, where that is installed. It downloads AlexNet when first used."""
    if importlib.util.find_spec("lpips") is None:
        return None
    try:
        torch = importlib.import_module("torch")
        network = importlib.import_module("lpips").LPIPS(net="alex", verbose=False)
    except (ImportError, OSError, RuntimeError) as error:
        log.warning("LPIPS is left out, as its network could not be loaded: %s", error)
        return None

    def distance(first: Pixels, second: Pixels) -> float:
        with torch.no_grad():
            return float(
                network(*(torch.from_numpy(p / _FULL)[None] for p in (first, second)), normalize=True)
            )

    return distance
