"""From stacked clips to one stream's scaled, and perhaps augmented, input.

Each clip is scaled by its own spread, so that neither exposure nor walking speed sets the size of
the input, and then clipped, so that lamps and passers-by do not drown the rest.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from sk_egoheight._utils.jit import kernel
from sk_egoheight.nn._threads import in_slices

# Rotation moves the whole frame, and much further than walking does. A share of it is kept,
# because the sway tells where the camera is worn.
_SHARED_FLOW_KEPT = 0.2
_FLOW_LIMIT, _EDGE_LIMIT = 1.5, 0.7  # clipping bounds, for a mean absolute deviation of 0.5
_MIN_SPREAD = 1e-3  # in grid cells or of white; it keeps a still clip's noise from being amplified

# Standard deviations of the augmentation.
_SHIFT = 0.05  # Of the frame's side.
_ROLL = 0.05  # Radians.
_ZOOM = 0.04  # Relative.
_GAIN, _PACE, _SWAY = 0.1, 0.12, 0.3  # Logarithms of contrast, playback speed and shared flow.


class _View(NamedTuple):
    """The cell and the step that each of an input's cells and steps is read from."""

    cells: np.ndarray
    steps: np.ndarray
    gain: float = 1.0
    sway: float = 1.0
    mirrored: bool = False


def input_shape(stream: str, clip_shape: tuple[int, ...]) -> tuple[int, ...]:
    """Return the shape that `stream_input` gives one clip."""
    if len(clip_shape) == 1:
        return clip_shape
    _, steps, height, width = clip_shape
    return 2 * steps if stream == "temporal" else steps, height, width


def stream_input(
    stream: str, clips: Sequence[np.ndarray], rng: np.random.Generator | None = None
) -> np.ndarray:
    """Return a float32 batch for the stream, augmented if there is a generator."""
    if clips[0].ndim == 1:
        return np.array(clips, np.float32)
    _, steps, height, width = clips[0].shape
    if rng is None:
        whole = _View(np.arange(height * width, dtype=np.uint32), np.arange(steps))
        views = [whole] * len(clips)
    else:
        views = _random_views(len(clips), steps, height, width, rng, stream == "spatial")
    batch = np.empty((len(clips), *input_shape(stream, clips[0].shape)), np.float32)
    write = _write_flow if stream == "temporal" else _write_edges

    def fill(part: slice) -> None:
        for clip, view, out in zip(clips[part], views[part], batch[part], strict=True):
            write(clip, view, out.reshape(steps, -1, height * width))

    in_slices(fill, len(clips))
    return batch


def _random_views(
    count: int, steps: int, height: int, width: int, rng: np.random.Generator, reversible: bool
) -> list[_View]:
    """Draw views from cameras that are aimed a little differently, but stand just as high."""
    roll, zoom, gain, down, right = rng.standard_normal((5, count, 1, 1), np.float32)
    mirrored, backwards = rng.random((2, count)) < 0.5
    y = (np.arange(height, dtype=np.float32)[:, None] + 0.5) / height - 0.5
    x = (np.arange(width, dtype=np.float32) + 0.5) / width - 0.5
    x = np.where(mirrored[:, None, None], -x, x)
    roll, zoom = _ROLL * roll, 1 + _ZOOM * zoom
    rows = height * (zoom * y + _SHIFT * down + 0.5) + height * roll * x
    columns = width * (zoom * x + _SHIFT * right + 0.5) - width * roll * y
    rows, columns = rows.clip(0, height - 1), columns.clip(0, width - 1)
    cells = (rows.astype(np.uint32) * width + columns.astype(np.uint32)).reshape(count, -1)
    pace = np.where(backwards & reversible, -1, 1) * np.exp(_PACE * rng.standard_normal(count))
    middle = steps * rng.uniform(0.25, 0.75, (count, 1))
    order = np.floor(middle + pace[:, None] * (np.arange(steps) - steps / 2)).astype(int) % steps
    sway = np.exp(_SWAY * rng.standard_normal(count))
    return list(map(_View, cells, order, np.exp(_GAIN * gain.ravel()), sway, mirrored))


def _write_flow(clip: np.ndarray, view: _View, out: np.ndarray) -> None:
    planes = [_planes(channel) for channel in clip[1:]]
    means = np.empty((2, len(out)), np.float32)
    spread = sum(map(_means_and_spread, planes, means)) / 2
    gain = 0.5 * view.gain / max(spread, _MIN_SPREAD)
    offsets = np.float32(1 - _SHARED_FLOW_KEPT * view.sway) * means
    for axis, signed in enumerate((-gain if view.mirrored else gain, gain)):
        scale = np.float32(signed), np.float32(_FLOW_LIMIT)
        _resample(planes[axis], offsets[axis], *scale, view.cells, view.steps, out, axis)


def _write_edges(clip: np.ndarray, view: _View, out: np.ndarray) -> None:
    """Write grey less its local mean: where surfaces meet says more than how bright they are."""
    grey = np.asarray(clip[0], np.float32)
    edges = _blur(grey.shape[1]) @ grey @ _blur(grey.shape[2]).T.copy()
    planes = _planes(np.subtract(grey, edges, out=edges))
    means = np.empty(len(out), np.float32)
    gain = 0.5 * view.gain / max(_means_and_spread(planes, means), _MIN_SPREAD)
    scale = np.float32(gain), np.float32(_EDGE_LIMIT)
    _resample(planes, means, *scale, view.cells, view.steps, out, 0)


def _planes(channel: np.ndarray) -> np.ndarray:
    planes = np.ascontiguousarray(channel, np.float32).reshape(len(channel), -1)
    planes.flags.writeable = False  # One compiled signature, whatever the caller's array.
    return planes


@cache
def _blur(length: int) -> np.ndarray:
    """Return the matrix of a Gaussian blur of one cell."""
    distance = np.abs(np.subtract.outer(np.arange(length), np.arange(length)))
    weights = np.exp(-0.5 * distance**2) * (distance <= 4)  # Subnormal tails would be slow.
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


@kernel()
def _means_and_spread(planes: np.ndarray, means: np.ndarray) -> float:
    """Fill in each plane's mean, and return the mean absolute deviation from them."""
    steps, cells = planes.shape
    spread = 0.0
    for step in range(steps):
        total = deviation = np.float32(0)
        for cell in range(cells):
            total += planes[step, cell]
        mean = means[step] = total / np.float32(cells)
        for cell in range(cells):
            deviation += abs(planes[step, cell] - mean)
        spread += float(deviation)
    return spread / planes.size


@kernel()
def _resample(
    planes: np.ndarray,
    offsets: np.ndarray,
    gain: float,
    limit: float,
    cells: np.ndarray,
    steps: np.ndarray,
    out: np.ndarray,
    slot: int,
) -> None:
    """Write the chosen steps and cells, scaled and clipped, into ``out[:, slot]``."""
    for step in range(len(steps)):
        plane, offset, row = planes[steps[step]], offsets[steps[step]], out[step, slot]
        for cell in range(len(row)):
            row[cell] = plane[cells[cell]]
        for cell in range(len(row)):
            row[cell] = min(max((row[cell] - offset) * gain, -limit), limit)
