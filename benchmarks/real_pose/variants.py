"""The real clips as users may have them: python -m benchmarks.real_pose.variants."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

from benchmarks._data import REAL_DATA
from benchmarks.real_pose._clips import Clip, real_clips
from benchmarks.real_pose._scores import coverage, errors
from sk_egoheight import Video, estimate_pose, read_frames
from sk_egoheight.pose._stick_figure import LIMB_JOINTS

FPS, MOST_FRAMES, HEIGHT, WIDTH = 20, 80, 960, 540


class Variant(NamedTuple):
    change: Callable[[np.ndarray], np.ndarray] = np.asarray  # Of each frame.
    roll: float = 0  # Degrees anticlockwise.
    step: int = 1  # One frame in so many is kept.
    is_mirrored: bool = False


def _resized(x: float, y: float) -> Callable[[np.ndarray], np.ndarray]:
    return lambda frame: cv2.resize(frame, None, fx=x, fy=y, interpolation=cv2.INTER_AREA)


def _padded(rows: int, columns: int) -> Callable[[np.ndarray], np.ndarray]:
    return lambda frame: np.pad(frame, ((rows, rows), (columns, columns), (0, 0)))


def _dark(frame: np.ndarray) -> np.ndarray:
    rng = np.random.default_rng(int(frame[::9, ::9].sum()))
    return (0.12 * frame + rng.normal(0, 2, (*frame.shape[:2], 1))).clip(0).astype(np.uint8)


def _rolled(frame: np.ndarray, degrees: float) -> np.ndarray:
    turn = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), degrees, 1)
    turn[0, 2] += (HEIGHT - WIDTH) / 2
    return cv2.warpAffine(frame, turn, (HEIGHT, HEIGHT))


VARIANTS = {
    "as filmed": Variant(),
    "mirrored": Variant(np.fliplr, is_mirrored=True),
    "pillarboxed": Variant(_padded(0, 583)),
    "a third wider": Variant(_resized(4 / 3, 1)),
    "a quarter narrower": Variant(_resized(3 / 4, 1)),
    "stretched to a square": Variant(_resized(1, 9 / 16)),
    "240 pixels": Variant(_resized(1 / 4, 1 / 4)),
    "144 pixels": Variant(_resized(0.15, 0.15)),
    "dark": Variant(_dark),
    "grey": Variant(lambda frame: cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)),
    "rolled by 20 degrees": Variant(lambda frame: _rolled(frame, 20), roll=20),
    "sideways": Variant(np.rot90, roll=90),
    "without the feet": Variant(lambda frame: frame[: int(0.66 * HEIGHT)]),
    "without the top half": Variant(lambda frame: frame[int(0.47 * HEIGHT) :]),
    "without the feet, letterboxed": Variant(
        lambda frame: _padded(160, 0)(frame[: int(0.66 * HEIGHT)])
    ),
    "without the left side": Variant(lambda frame: frame[:, int(0.4 * WIDTH) :]),
    "5 frames a second": Variant(step=4),
    "2 frames a second": Variant(step=10),
}


def changed(clip: Clip, names: list[str]) -> Iterator[tuple[str, Video, Clip]]:
    """Yield each variant's name, its video, and the truth on its camera's axes."""
    rows = np.arange(0, len(clip.truth), 3)[:MOST_FRAMES]
    frames = read_frames(clip.video, color=True, size=(HEIGHT, WIDTH), indices=rows)[0]
    for name in names:
        change, roll, step, is_mirrored = VARIANTS[name]
        axes = Rotation.from_euler("z", roll, True).as_matrix() * (-1 if is_mirrored else 1, 1, 1)
        truth = clip.truth[rows[::step]][:, np.arange(12) ^ is_mirrored] @ axes
        video = Video(np.array([change(each) for each in frames[::step]]), fps=FPS / step)
        yield name, video, replace(clip, truth=truth, up=clip.up @ axes)


def main() -> None:
    rows = []
    for clip in real_clips(REAL_DATA):
        for name, video, seen in changed(clip, list(VARIANTS)):
            pose = estimate_pose(video)
            scores = errors(pose.joints[:, LIMB_JOINTS], seen.truth) | coverage(
                pose, seen.truth, seen.up
            )
            rows.append({"variant": name} | scores)
    print(pd.DataFrame(rows).groupby("variant", sort=False).mean().round(1).to_string())


if __name__ == "__main__":
    main()
