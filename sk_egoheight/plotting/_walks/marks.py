"""The horizon, the floor and the doors of a measured walk, drawn on its frames."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from sk_egoheight.geometry import WalkMeasurement
from sk_egoheight.io import VideoInfo

COLOURS = {"horizon": (255, 215, 0), "floor": (0, 255, 0), "doors": (255, 64, 255)}

_NEAR_DOOR = 5.0  # camera heights; a door further off may be hidden round a corner
_EDGE_POINTS = 12  # along each side of a door, which a wide lens bends
_MAX_DOOR_VIEWS = 2
_DOOR_CANDIDATES = 24  # doors, each tried in the frames near it
_BLACK = 20  # grey levels, under which the frame's margin is a bar and no part of the picture
_PIXELS_PER_STROKE = 400  # of the longer side
_FRACTION_BITS = 4  # Marks rounded to whole pixels shimmer in a video.
_FAR_OUTSIDE = 2**15  # pixels, beyond which OpenCV's fixed point overflows


class Marks(NamedTuple):
    """Displayed (x, y) pixels of one frame, NaN behind the camera."""

    horizon: np.ndarray = np.empty((0, 2))
    floor: np.ndarray = np.empty((0, 2))
    doors: np.ndarray = np.empty((0, 1, 2))  # an outline each


def marks_at(walk: WalkMeasurement, pose: int) -> Marks:
    """Return the marks of frame `walk.frame_indices[pose]`."""
    corners = walk.doors[_is_near(walk, slice(None), pose)]
    edges = np.linspace(corners, np.roll(corners, -1, axis=1), _EDGE_POINTS, axis=2)
    outlines = edges.reshape(len(corners), 4 * _EDGE_POINTS, 3)
    return Marks(walk.horizon_at(pose), walk.floor_at(pose), walk.project(pose, outlines))


def floor_view(walk: WalkMeasurement, info: VideoInfo) -> tuple[int, Marks]:
    """Return the frame that shows the floor best; with no path, a bare one from the middle."""
    if not len(walk.path):
        return info.n_frames // 2, Marks()
    pose = int(np.abs(walk.frame_indices - walk.frame_index).argmin())
    return int(walk.frame_indices[pose]), marks_at(walk, pose)


def door_views(walk: WalkMeasurement, info: VideoInfo) -> list[tuple[int, Marks]]:
    """Return a few frames, each of which shows a door that was used as fully as any does."""
    views = []
    for door in range(0, len(walk.doors), len(walk.doors) // _DOOR_CANDIDATES + 1):
        near = np.flatnonzero(_is_near(walk, door, slice(None))).tolist()
        scores = [(_visibility(walk.project(p, walk.doors[door]), info), p) for p in near]
        views += sorted(scores)[-1:]
    poses = dict.fromkeys(pose for (corners, _), pose in sorted(views, reverse=True) if corners)
    return [
        (int(walk.frame_indices[pose]), marks_at(walk, pose))
        for pose in list(poses)[:_MAX_DOOR_VIEWS]
    ]


def draw_marks(image: np.ndarray, marks: Marks, info: VideoInfo) -> np.ndarray:
    """Return a copy of an RGB frame of any size with the marks on it, and none on black bars."""
    image = image.copy()
    lit = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) > _BLACK
    left, top, width, height = cv2.boundingRect(lit.view(np.uint8))
    if not width:
        return image
    picture = image[top : top + height, left : left + width]
    scale = np.array([image.shape[1] / info.width, image.shape[0] / info.height])
    stroke = max(round(max(image.shape) / _PIXELS_PER_STROKE), 1)

    def runs(lines: Iterable[np.ndarray]) -> list[np.ndarray]:
        placed = ((line + 0.5) * scale - 0.5 - (left, top) for line in lines)
        return [run for line in placed for run in _fixed_point_runs(line)]

    # A line of no length is a round dot.
    dots = [np.stack([point, point]) for run in runs([marks.floor]) for point in run]
    for name, lines, thickness in [
        ("floor", dots, stroke + 1),
        ("horizon", runs([marks.horizon]), stroke),
        ("doors", runs(marks.doors), stroke + 1),
    ]:
        cv2.polylines(picture, lines, False, COLOURS[name], thickness, cv2.LINE_AA, _FRACTION_BITS)
    return image


def _is_near(walk: WalkMeasurement, doors: int | slice, poses: int | slice) -> np.ndarray:
    distances = np.linalg.norm(walk.doors[doors].mean(-2) - walk.path[poses], axis=-1)
    return (distances < _NEAR_DOOR) & (walk.door_parts[doors] == walk.parts[poses])


def _visibility(corners: np.ndarray, info: VideoInfo) -> tuple[int, float]:
    """Return how many of a door's corners are in the frame, and then its area."""
    inside = ((corners >= 0) & (corners < (info.width, info.height))).all(1)
    clipped = np.nan_to_num(corners).clip(0, (info.width, info.height))
    return int(inside.sum()), cv2.contourArea(clipped.astype(np.float32))


def _fixed_point_runs(line: np.ndarray) -> list[np.ndarray]:
    """Break a line where it passes behind the camera or far outside the frame."""
    drawable = (np.abs(line) < _FAR_OUTSIDE).all(1)
    ends = np.flatnonzero(np.diff(drawable, prepend=False, append=False)).reshape(-1, 2)
    return [(line[a:b] * 2**_FRACTION_BITS).round().astype(np.int32) for a, b in ends]
