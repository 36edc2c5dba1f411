"""The frames that a report shows of each video, as JPEG."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from sk_egoheight._core.cache import map_cached
from sk_egoheight.geometry import WalkMeasurement
from sk_egoheight.inference._outcome import INPUT_FAULTS
from sk_egoheight.io import Video, probe_video, read_frames
from sk_egoheight.plotting._walks.marks import Marks, door_views, draw_marks, floor_view

_QUALITY = 70
# Frames are most of a page's bytes, so a long report has smaller ones.
_MANY_VIDEOS, _SIDE, _SIDE_FOR_MANY = 50, 560, 320


class Still(NamedTuple):
    jpeg: np.ndarray  # of bytes, which the cache can weigh
    width: int
    height: int
    caption: str


def draw_stills(walks: Sequence[tuple[Video, WalkMeasurement]], **work: Any) -> list[list[Still]]:
    """Return each video's frames with the floor and the doors; none if it cannot be read."""
    plans = [(video, _views(video, walk)) for video, walk in walks]
    params = {"side": _SIDE_FOR_MANY if len(walks) > _MANY_VIDEOS else _SIDE}
    readable = [(video, views) for video, views in plans if views]
    drawn = iter(map_cached(_draw, readable, params, label="Drawing frames", **work))
    return [next(drawn) if views else [] for _, views in plans]


def _views(video: Video, walk: WalkMeasurement) -> list[tuple[str, int, Marks]]:
    try:
        info = probe_video(video)
    except INPUT_FAULTS:
        return []
    floor = ("The floor" if len(walk.path) else "The middle", *floor_view(walk, info))
    return [floor, *(("A door", *view) for view in door_views(walk, info))]


def _draw(row: tuple[Video, list[tuple[str, int, Marks]]], side: int) -> list[Still]:
    video, views = row
    indices = sorted({index for _, index, _ in views})
    try:
        frames, _ = read_frames(video, indices=indices, color=True, max_side=side)
    except INPUT_FAULTS:  # The file may be damaged beyond the part that was measured.
        return []
    info, stills = probe_video(video), []
    for subject, index, marks in views:
        image = draw_marks(frames[indices.index(index)], marks, info)
        jpeg = cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])[1]
        time = info.times[index]
        moment = f"{time:.1f} s" if np.isfinite(time) else f"frame {index}"
        stills.append(Still(jpeg, image.shape[1], image.shape[0], f"{subject}, at {moment}"))
    return stills
