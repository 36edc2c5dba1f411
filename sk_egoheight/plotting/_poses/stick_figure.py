"""The fitted body, drawn over the frames that show it."""

import os
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from sk_egoheight.inference._poses.result import PoseEstimate
from sk_egoheight.io._video.frames import stream_frames
from sk_egoheight.io._video.writer import write_redrawn
from sk_egoheight.plotting._poses.drawing import MIDDLE, PART_COLOURS, SUBPIXEL_BITS
from sk_egoheight.pose._rotations import unit
from sk_egoheight.pose._skeleton import HIPS, PART_JOINTS, SHOULDERS

_STICKS = np.vstack([SHOULDERS, HIPS, PART_JOINTS])
_COLOURS = [MIDDLE, MIDDLE, *PART_COLOURS]
_INSET_SHARE = 0.3  # Of the frame's shorter side.
_INSET_METRES = 2.4


def draw_pose(image: np.ndarray, pose: PoseEstimate, frame: int) -> np.ndarray:
    """Return the RGB `image` with the body, and an inset that sees it from its side."""
    if not pose.has_person[frame]:
        return image
    image = image.copy()
    body = pose.room_joints[frame] - pose.room_joints[frame, 0]
    in_view = np.isfinite(body[:, 0])
    size = np.ptp(pose.pixels[frame], axis=0).max()
    _sticks(image, pose.pixels[frame], pose.joints[frame, :, 2], in_view, size / 110)

    side = int(min(image.shape[:2]) * _INSET_SHARE)
    inset = np.ascontiguousarray(image[:side, :side] // 5)
    left = np.nansum(body[_STICKS[:2, 0]] - body[_STICKS[:2, 1]], axis=0) * (1, 0, 1)
    axes = np.column_stack([unit(np.cross(left, (0, 1, 0))), (0, -1, 0)])
    _sticks(inset, side * (0.5 + body @ axes / _INSET_METRES), body @ left, in_view, side / 80)
    image[:side, :side] = inset
    return image


def _sticks(
    image: np.ndarray, pixels: np.ndarray, depths: np.ndarray, is_sure: np.ndarray, width: float
) -> None:
    """Draw the far bones first, and those out of view thinly."""
    for stick in np.argsort(-depths[_STICKS].sum(axis=1)):
        ends = pixels[_STICKS[stick]]
        if (np.abs(ends) < 2**15).all():
            start, end = np.rint(ends * 2**SUBPIXEL_BITS).astype(int).tolist()
            thickness = max(1, round(min(width, 40))) if is_sure[_STICKS[stick]].all() else 1
            cv2.line(image, start, end, _COLOURS[stick], thickness, cv2.LINE_AA, SUBPIXEL_BITS)


def drawn_frames(pose: PoseEstimate, frames: Sequence[int]) -> Iterator[np.ndarray]:
    images = stream_frames(pose.video, color=True, indices=frames)
    return (draw_pose(image, pose, frame) for (image, _), frame in zip(images, frames, strict=True))


def write_stick_figures(path: str | os.PathLike[str], pose: PoseEstimate) -> None:
    write_redrawn(path, drawn_frames(pose, range(len(pose.times))), pose.video)
