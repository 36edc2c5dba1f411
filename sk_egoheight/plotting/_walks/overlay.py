"""A walk's video with the horizon, the floor and the height drawn on every frame."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from sk_egoheight.geometry import HeightEstimate, WalkMeasurement
from sk_egoheight.geometry._camera import nearest_rotation
from sk_egoheight.geometry._footage import frame_times
from sk_egoheight.io._video.frames import stream_frames
from sk_egoheight.io._video.probe import check_video, probe_video
from sk_egoheight.io._video.source import as_video
from sk_egoheight.io._video.writer import write_redrawn
from sk_egoheight.plotting._walks.marks import draw_marks, marks_at
from sk_egoheight.plotting._walks.text import height_text

_MAX_SIDE = 1920  # pixels; a larger frame takes longer to encode and shows the marks no better
_LONGEST_GAP = 0.5  # seconds between poses; a whole step can hide in a longer one
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_PIXELS_PER_FONT_SCALE = 640  # of the shorter side


def write_walk_video(video: Any, estimate: HeightEstimate, path: str | os.PathLike[str]) -> None:
    """Write the video again with what `estimate` rests on, holding one frame at a time."""
    timed = check_video(video)  # on the clock by which the walk was measured
    info, clock, answer = probe_video(timed), frame_times(timed), height_text(estimate)

    def frames() -> Iterator[np.ndarray]:
        for index, (image, _) in enumerate(stream_frames(timed, color=True, max_side=_MAX_SIDE)):
            if moment := walk_at(estimate.walk, index, clock):
                height = replace(estimate, walk=moment).heights_cm[0]
                image, now = draw_marks(image, marks_at(moment, 0), info), f"now {height:.0f} cm"
            else:
                image, now = image.copy(), "not followed here"
            _caption(image, [answer, now] if len(estimate.walk.path) else [answer])
            yield image

    write_redrawn(path, frames(), as_video(video))


def walk_at(walk: WalkMeasurement, index: int, clock: np.ndarray) -> WalkMeasurement | None:
    """Return the walk with just one pose, that of any frame, or None where it was not followed.

    `clock` has the time of every frame of the video.
    """
    after = int(walk.frame_indices.searchsorted(index))
    if after == len(walk.frame_indices):
        return None
    if walk.frame_indices[after] == index:
        before, weight = after, 0.0
    else:
        before = after - 1
        start, end = clock[walk.frame_indices[[before, after]]]
        gap = end - start
        if before < 0 or walk.parts[before] != walk.parts[after] or not 0 < gap <= _LONGEST_GAP:
            return None
        weight = (clock[index] - start) / gap

    def between(values: np.ndarray) -> np.ndarray:
        return ((1 - weight) * values[before] + weight * values[after])[None]

    return replace(
        walk,
        path=between(walk.path),
        rotations=nearest_rotation(between(walk.rotations)),
        intrinsics=between(walk.intrinsics),
        parts=walk.parts[[before]],
    )


def _caption(image: np.ndarray, lines: list[str]) -> None:
    """Write in the top left corner, which is darkened so that the words show on any picture."""
    scale = max(min(image.shape[:2]) / _PIXELS_PER_FONT_SCALE, 0.3)
    stroke = max(round(2 * scale), 1)
    width, height = np.max([cv2.getTextSize(line, _FONT, scale, stroke)[0] for line in lines], 0)
    margin = int(height) // 2
    pitch = int(height) + margin
    image[: len(lines) * pitch + margin, : width + 2 * margin] //= 3
    for number, line in enumerate(lines, 1):
        origin = (margin, number * pitch)
        cv2.putText(image, line, origin, _FONT, scale, (255, 255, 255), stroke, cv2.LINE_AA)
