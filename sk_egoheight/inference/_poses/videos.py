"""A one-camera model's poses in a new video."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sk_egoheight._core.rows import ragged
from sk_egoheight.inference._poses.frames import FramePoses, predict_frames
from sk_egoheight.inference._poses.novelty import check_familiar
from sk_egoheight.inference._poses.outcome import frame_labels
from sk_egoheight.io._motion.record import Motion
from sk_egoheight.io._video.probe import check_video, probe_video
from sk_egoheight.io._video.source import Frame, Video
from sk_egoheight.pose._skeleton import ANGLE_NAMES


@dataclass(frozen=True)
class VideoPoses:
    """What a one-camera model made of a video."""

    video: Video
    times: np.ndarray
    estimates: FramePoses
    target_names: list[str]
    unit: str
    is_smoothed: bool

    @cached_property
    def has_person(self) -> np.ndarray:
        return self.estimates.answered

    @property
    def headers(self) -> list[str]:
        """Names with their unit, where `read_pose_table` would need it to read them back."""
        is_bare = not self.unit or tuple(self.target_names) == ANGLE_NAMES
        return [name if is_bare else f"{name}_{self.unit}" for name in self.target_names]

    def summary(self) -> dict[str, Any]:
        return {"unit": self.unit, "smoothed": self.is_smoothed}

    def to_frame(self) -> pd.DataFrame:
        found = self.estimates
        labels = frame_labels(self.video, self.times, self.has_person)
        labels |= zip(("left", "top", "right", "bottom"), found.boxes.round(1).T, strict=True)
        return pose_table(labels, self.headers, found.mean, found.std).round(5)

    def to_motion(self) -> Motion:
        return Motion(self.times, self.estimates.mean, tuple(self.target_names), self.unit)


def pose_table(
    labels: Mapping[str, Any], names: Sequence[str], poses: np.ndarray, std: np.ndarray | None
) -> pd.DataFrame:
    """Lay out `labels`, then the targets, then their deviations as ``<target>_std``."""
    columns = dict(zip(names, poses.T, strict=True))
    if std is not None and not np.isnan(std).all():
        columns |= {f"{name}_std": values for name, values in zip(names, std.T, strict=True)}
    return pd.DataFrame({**labels, **columns})


def predict_video(video: Video, model: Any, notes: dict[str, Any], smooth: bool) -> VideoPoses:
    """Estimate the pose in each frame, unless the footage is unlike the model's training set."""
    video = check_video(video)
    times = probe_video(video).times
    frames = ragged(Frame(video, index) for index in range(len(times)))
    found = predict_frames(model, frames)
    check_familiar(model, notes, frames, found)
    names, unit = _targets(model, notes, found.mean.shape[1])
    smoothed = found.smoothed(times, None, unit == "deg") if smooth else None
    if smoothed is not None:
        found.mean = smoothed
    return VideoPoses(video, times, found, names, unit, smoothed is not None)


def _targets(model: Any, notes: dict[str, Any], count: int) -> tuple[list[str], str]:
    """Return the outputs' names and unit: from the file's notes, or else as the model suggests."""
    if len(notes.get("target_names", ())) == count:
        return list(map(str, notes["target_names"])), str(notes.get("unit", ""))
    angular = any(v for k, v in model.get_params().items() if k.split("__")[-1] == "angular")
    if angular and count == len(ANGLE_NAMES):
        return list(ANGLE_NAMES), "deg"
    return [f"target_{number}" for number in range(count)], "deg" if angular else ""
