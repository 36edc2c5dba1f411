"""Placing a drawn body over a person when the camera is not calibrated."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

import cv2
import numpy as np
from sklearn.utils import Bunch

from sk_egoheight.inference._poses.frames import cropper_of
from sk_egoheight.inference._poses.videos import VideoPoses
from sk_egoheight.io._video.errors import UnsupportedFootageError
from sk_egoheight.io._video.frames import stream_frames
from sk_egoheight.io._video.probe import probe_video
from sk_egoheight.io._video.writer import write_redrawn
from sk_egoheight.plotting._poses.drawing import body_shapes, can_draw, draw_shapes, fit_to_box
from sk_egoheight.preprocessing._person.cropper import PersonCropper
from sk_egoheight.preprocessing._person.window import spread_evenly

_AZIMUTHS = range(-180, 180, 10)


def usual_azimuth(model: Any, data: Bunch) -> float:
    """Return the direction from which a model's longest training video sees the person."""
    cropper = cropper_of(model)
    if cropper is None or not can_draw(data.target_names, data.angular):
        return 0.0
    rows = longest_sequence(data.sequences)
    return find_azimuth(data.frames[rows], data.poses[rows], data.target_names, cropper.memory)


def longest_sequence(sequences: np.ndarray, among: np.ndarray | slice = slice(None)) -> np.ndarray:
    """Return the rows of the sequence that is most frequent `among` some rows."""
    names, counts = np.unique(sequences[among], return_counts=True)
    return np.flatnonzero(sequences == names[counts.argmax()])


def find_azimuth(
    frames: np.ndarray, poses: np.ndarray, names: Sequence[str], memory: str | None = None
) -> float:
    """Return the direction, about the vertical, from which `poses` best fill the silhouettes.

    0 looks at the face of a body whose yaw is 0, and is also the answer without silhouettes.
    """
    chosen = spread_evenly(len(frames))[::2]
    cropper = PersonCropper(isolate=True, memory=memory).fit(frames[chosen])
    if cropper.has_boxes_:
        return 0.0
    try:
        masks = cropper.transform(frames[chosen]) > 0
    except UnsupportedFootageError:
        return 0.0
    overlaps = np.zeros(len(_AZIMUTHS))
    for mask, pose in zip(masks, poses[chosen], strict=True):
        if not mask.any() or np.isnan(pose).any():
            continue
        left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
        points = body_shapes(pose, names).points
        for number, azimuth in enumerate(_AZIMUTHS):
            drawn = np.zeros(mask.shape, np.uint8)
            pixels, _ = fit_to_box(points, (left, top, left + width, top + height), azimuth)
            for piece in pixels.astype(np.int32):
                cv2.fillConvexPoly(drawn, cv2.convexHull(piece), 1)
            overlaps[number] += np.count_nonzero(drawn & mask) / np.count_nonzero(drawn | mask)
    return float(_AZIMUTHS[overlaps.argmax()]) if overlaps.any() else 0.0


def write_overlay(path: str | os.PathLike[str], result: VideoPoses, azimuth: float) -> None:
    """Write the video again with the estimated body over each frame that has one."""
    found, names = result.estimates, result.target_names
    if not can_draw(names, result.unit == "deg"):
        raise ValueError(f"{path}: only the body's 30 angles, or points, can be drawn")
    info = probe_video(result.video)
    whole = (0, 0, info.width, info.height)

    def frames() -> Iterator[np.ndarray]:
        images = stream_frames(result.video, color=True)
        for (image, _), pose, box in zip(images, found.mean, found.boxes, strict=True):
            if np.isfinite(pose).all():
                shapes = body_shapes(pose, names)
                view = fit_to_box(shapes.points, whole if np.isnan(box[0]) else box, azimuth)
                image = draw_shapes(image, *view, shapes.colours)
            yield image

    write_redrawn(path, frames(), result.video)
