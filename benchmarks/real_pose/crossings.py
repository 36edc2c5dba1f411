"""People who meet a copy of themselves: python -m benchmarks.real_pose.crossings.

Each is cut out of a real clip, and slid across an empty room with a mirrored or later copy.
"""

import argparse
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import cv2
import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks._data import REAL_DATA
from sk_egoheight import (
    KeypointTransformer,
    UnsupportedFootageError,
    Video,
    estimate_pose,
    probe_video,
    read_frames,
)
from sk_egoheight.features._keypoints.runtime import Network
from sk_egoheight.features._keypoints.tracking import _Tracker
from sk_egoheight.features._keypoints.weights import LANDMARKS, read_weights
from sk_egoheight.pose._stick_figure import LIMB_JOINTS, LIMB_KEYPOINTS

FPS, N_FRAMES, HEIGHT, WIDTH = 20, 70, 420, 720
CLIPS = (
    "people/squat",
    "people/walk",
    "people/sit-to-stand",
    "people/walk-swaying",
    "pose2sim/cam02",
)
_SIDE = 256  # Of a cut-out, which is the network's crop.
_TIME = np.linspace(-1, 1, N_FRAMES)
_PAUSE = np.sign(_TIME) * (np.abs(_TIME) - 0.25).clip(0) / 0.75
_TURN = np.hypot(_TIME, 0.2) - 0.2
# Where the person and the copy are, in pixels from the middle. People are about 270 tall.
PATHS = {
    "both walk": (-230 * _TIME, 230 * _TIME),
    "the copy walks past": (0 * _TIME, 280 * _TIME),
    "the person walks past": (280 * _TIME, 0 * _TIME),
    "the copy runs through the frame": (0 * _TIME, 800 * _TIME),
    "they pause, one behind the other": (-180 * _PAUSE, 180 * _PAUSE),
    "they meet and turn back": (-230 * _TURN, 230 * _TURN),
}


class Trial(NamedTuple):
    clip: str
    path: str
    size: float = 1.0  # Of the copy.
    is_in_front: bool = False  # Whether the person is.
    is_mirrored: bool = True
    start: int = 0
    delay: int = 20  # Frames by which the copy is ahead.


@cache
def cut_outs(path: Path, n_frames: int = 140) -> tuple[np.ndarray, np.ndarray]:
    """Return RGBA squares about the person, and the limb joints in them."""
    indices = np.arange(0, probe_video(path).n_frames, 3)[:n_frames]
    frames = read_frames(path, color=True, size=(640, 360), indices=indices)[0]
    [rows] = KeypointTransformer().transform([Video(frames, fps=FPS)])
    points = rows.reshape(len(frames), 17, 3)[..., :2]
    # The square moves evenly, so that the person keeps their own sway and changes of size.
    outline = np.c_[points[:, 11:13, 0].mean(axis=1), points[:, 15:, 1].max(axis=1)]
    steps = np.vander(np.arange(len(frames)), 2)
    feet = steps @ np.linalg.lstsq(steps, outline, rcond=None)[0]
    scale = 0.66 * _SIDE / np.ptp(points[..., 1], axis=1).max()
    shifts = np.array([0.5, 0.87]) * _SIDE - scale * feet
    network, squares = Network(read_weights(LANDMARKS), 1), []
    for frame, shift in zip(frames, shifts, strict=True):
        square = cv2.warpAffine(frame, np.c_[scale * np.eye(2), shift], (_SIDE, _SIDE))
        network.run(square, black=0)
        squares.append(np.dstack([square, 255 * expit(network.output("Identity_2"))]))
    return np.array(squares, np.uint8), scale * points[:, LIMB_KEYPOINTS] + shifts[:, None]


@cache
def _room(folder: Path) -> np.ndarray:
    [frame] = read_frames(folder / "people/walk.mp4", color=True, indices=[0])[0]
    return cv2.resize(np.hstack([frame[500:, :400], frame[500:, 400::-1]]), (WIDTH, HEIGHT))


def film(trial: Trial, folder: Path) -> tuple[Video, np.ndarray]:
    """Return the video, and the limb joints (2, frames, 12, 2) of the person and of the copy."""
    squares, points = cut_outs(folder / f"{trial.clip}.mp4")
    there_and_back = np.r_[: len(squares), len(squares) - 2 : 0 : -1]
    frames, joints = np.repeat(_room(folder)[None], N_FRAMES, 0), np.empty((2, N_FRAMES, 12, 2))
    for who in (1, 0) if trial.is_in_front else (0, 1):
        scale = 1.35 * trial.size**who
        axes = np.diag([-scale if who and trial.is_mirrored else scale, scale])
        for row, x in enumerate(PATHS[trial.path][who]):
            at = there_and_back[(trial.start + who * trial.delay + row) % len(there_and_back)]
            shift = (WIDTH / 2 + x, 0.4 * HEIGHT) - axes @ (0.5 * _SIDE, 0.4 * _SIDE)
            layer = cv2.warpAffine(squares[at], np.c_[axes, shift], (WIDTH, HEIGHT))
            np.copyto(frames[row], layer[..., :3], where=layer[..., 3:] > 127)
            joints[who, row] = points[at] @ axes + shift
    return Video(frames, fps=FPS), joints


def trials(seed: int) -> Iterator[Trial]:
    """Yield each clip on each path. Whoever is larger is in front."""
    rng = np.random.default_rng(seed)
    for clip in CLIPS:
        for path in PATHS:
            size = rng.choice([0.85, 1, 1, 1.15])
            is_in_front = size < 1 or (size == 1 and rng.random() < 0.5)
            start, delay = rng.integers(8, 35, 2)
            yield Trial(clip, path, size, is_in_front, rng.random() < 0.5, start, delay)


def outcomes(found: np.ndarray, joints: np.ndarray) -> np.ndarray:
    """Say whose limb joints (frames, 12, 2) were `found`, whichever side they are given to."""
    gaps = np.linalg.norm(found[:, :, None] - joints[:, :, None], axis=-1)
    own, other = gaps.min(axis=-1).mean(axis=-1)
    is_other = (other < own) & (own > 15)  # 9 cm
    return np.select([np.isnan(own), is_other], ["none", "the copy"], "the person")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--seeds", type=int, nargs="+", default=[16, 17, 18, 19], help="0 to 15 were for tuning."
    )
    parser.add_argument("--baseline", action="store_true", help="Go by colours and place alone.")
    options, rows = parser.parse_args(), []
    if options.baseline:
        patch.object(_Tracker, "_note_if_alike").start()
    for trial in (trial for seed in options.seeds for trial in trials(seed)):
        video, joints = film(trial, REAL_DATA)
        found = np.full_like(joints[0], np.nan)
        with suppress(UnsupportedFootageError):  # The network misses a few of the cut-outs.
            pose = estimate_pose(video, person=tuple(joints[0, 0, :2].mean(axis=0)))
            found = pose.pixels[:, LIMB_JOINTS]
        whose = outcomes(found, joints)
        names = "the person", "none", "the copy"
        rows.append(
            {"path": trial.path, "trials": 1}
            | {f"frames of {name}": (whose == name).sum() for name in names}
            | {f"ends on {name}": whose[-3] == name for name in names}
        )
    table = pd.DataFrame(rows).groupby("path", sort=False).sum()
    print(pd.concat([table, table.sum().to_frame("all").T]).to_string())


if __name__ == "__main__":
    main()
