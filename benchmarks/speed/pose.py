"""From frames to angles, and the steps on the way."""

from collections.abc import Iterator
from functools import partial
from tempfile import TemporaryDirectory

import numpy as np
from scipy.interpolate import make_smoothing_spline
from skimage.feature import hog

from benchmarks.speed._baseline import mixture_windows
from benchmarks.speed._timing import Comparison
from sk_egoheight import (
    EdgeMapTransformer,
    Frame,
    PersonCropper,
    Video,
    make_pose_pipeline,
    make_poses,
    read_frames,
    smooth_poses,
)

_FPS = 60


def _splines(mean: np.ndarray, std: np.ndarray, times: np.ndarray) -> list[np.ndarray]:
    return [
        make_smoothing_spline(times, values, deviations**-2)(times)
        for values, deviations in zip(mean.T, std.T, strict=True)
    ]


def _skimage_hogs(windows: np.ndarray) -> list[np.ndarray]:
    return [hog(window, cells_per_block=(2, 2)) for window in windows]


def further() -> Iterator[Comparison]:
    with TemporaryDirectory() as folder:
        data = make_poses(folder, n_subjects=1, actions=["walk"], n_trials=4, fps=_FPS)
        known = data.sequences != data.sequences[-1]
        models = {
            method: make_pose_pipeline(method, random_state=0).fit(
                data.frames[known], data.poses[known], regressor__groups=data.sequences[known]
            )
            for method in ("auto", "bow")
        }
        frames = read_frames(data.frames[-1].video, color=True)[0]
    for count in (120, len(frames)):
        video = Video(frames[:count], fps=_FPS)
        rows = [Frame(video, index) for index in range(count)]
        for method, model in models.items():
            yield Comparison(
                f"Pose, frame to angles and deviations ({method}), {count} frames of 640 x 480",
                "the video's own rate, 60 Hz",
                partial(model.predict, rows, return_std=True),
                count / _FPS,
            )
        yield Comparison(
            f"PersonCropper, {count} frames of 640 x 480",
            "OpenCV's MOG2 and contours",
            partial(PersonCropper().transform, rows),
            lambda count=count: list(mixture_windows(frames[:count])),
            repeats=1,
        )
    windows = PersonCropper(isolate=True).transform(rows)
    for count in (10, len(windows)):
        yield Comparison(
            f"EdgeMapTransformer, {count} windows",
            "scikit-image's HOG",
            partial(EdgeMapTransformer().transform, windows[:count]),
            partial(_skimage_hogs, windows[:count]),
        )
    rng = np.random.default_rng(0)
    for count in (100, 3000):
        times, std = np.arange(count) / _FPS, rng.uniform(2, 5, (count, 30))
        mean = 30 * np.sin(6 * times[:, None]) + rng.normal(0, std)
        yield Comparison(
            f"smooth_poses, {count} frames of 30 angles",
            "scipy's smoothing spline, timed on 2 of the angles",
            partial(smooth_poses, mean, std, times),
            partial(_splines, mean[:, :2], std[:, :2], times),
            repeats=1,
            peer_scale=15,
        )
