"""Reading video and making clips, beside `cv2.VideoCapture`."""

from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np

import sk_egoheight as sk
from benchmarks._data import REAL_DATA, REAL_WALK
from benchmarks.speed._baseline import capture_frames, farneback_flow
from benchmarks.speed._timing import Comparison


def _captured(path: object, step: int = 1, size: tuple[int, int] | None = None) -> np.ndarray:
    frames = capture_frames(path, step)
    if size:
        frames = (cv2.resize(frame, size[::-1], interpolation=cv2.INTER_AREA) for frame in frames)
    return np.stack(list(frames))


def _readers(name: str, path: object, size: tuple[int, int] | None) -> Iterator[Comparison]:
    yield Comparison(
        f"`read_frames`, {name}",
        "`cv2.VideoCapture`",
        partial(sk.read_frames, path, size=size),
        partial(_captured, path, 1, size),
    )
    yield Comparison(
        f"`FrameSampler(15)`, {name}",
        "`cv2.VideoCapture`, skipping with `grab`",
        partial(sk.FrameSampler(15, size=size).fit_transform, [path]),
        partial(_captured, path, 15, size),
    )


def _clips(name: str, path: object) -> Comparison:
    return Comparison(
        f"Video file to clips, {name}",
        "`cv2.VideoCapture` and Farneback",
        partial(sk.OpticalFlowStacker().fit_transform, [path]),
        partial(farneback_flow, path),
    )


def headline() -> Iterator[Comparison]:
    yield from _readers("1080p to 270 x 480", REAL_DATA / "pose2sim" / "cam03.mp4", (480, 270))
    yield _clips("real 848 x 480", REAL_WALK)


def further() -> Iterator[Comparison]:
    walks = sk.make_egoheights(n_people=2, random_state=31, n_jobs=-1).videos
    yield from _readers("270 x 480", walks[0], None)
    yield _clips("simulated 270 x 480", walks[0])
    yield Comparison(
        "Decoding alone, the floor for clips, real 848 x 480",
        "`cv2.VideoCapture` and Farneback",
        partial(sk.read_frames, REAL_WALK, fps=15, max_side=96),
        partial(farneback_flow, REAL_WALK),
    )
    steps = {
        "Clips": sk.OpticalFlowStacker,
        "Walk geometry": sk.WalkGeometryTransformer,
        "HOG of every frame": partial(sk.HOGTransformer, size=96),
    }
    for name, step in steps.items():
        yield Comparison(
            f"{name}, 12 videos, `n_jobs=2`",
            "`n_jobs=1`",
            partial(step(n_jobs=2).fit_transform, walks),
            partial(step(n_jobs=1).fit_transform, walks),
            repeats=2,
        )
