"""A one-camera model's poses in new videos, where one bad file costs only its own rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sk_egoheight._core.parallel import parallel_map
from sk_egoheight._core.rows import ragged
from sk_egoheight.inference._answer import INPUT_FAULTS
from sk_egoheight.inference._poses.frames import FramePoses, predict_frames
from sk_egoheight.inference._poses.novelty import check_familiar
from sk_egoheight.inference._poses.outcome import PoseOutcome, frame_labels
from sk_egoheight.io._motion.record import Motion
from sk_egoheight.io._video.probe import check_video, probe_video
from sk_egoheight.io._video.source import Frame, Video
from sk_egoheight.pose._skeleton import ANGLE_NAMES


@dataclass
class Targets:
    """What a model's outputs are."""

    names: list[str]
    unit: str

    @classmethod
    def of(cls, model: Any, notes: dict[str, Any], count: int) -> "Targets":
        """Take them from the notes of a model file, or for one saved in Python from the model."""
        if len(notes.get("target_names", ())) == count:
            return cls(list(map(str, notes["target_names"])), str(notes.get("unit", "")))
        angular = any(v for k, v in model.get_params().items() if k.split("__")[-1] == "angular")
        body = angular and count == len(ANGLE_NAMES)
        names = list(ANGLE_NAMES) if body else [f"target_{number}" for number in range(count)]
        return cls(names, "deg" if angular else "")

    @property
    def headers(self) -> list[str]:
        """Names with their unit, where `read_pose_table` would need it to read them back."""
        bare = not self.unit or tuple(self.names) == ANGLE_NAMES
        return self.names if bare else [f"{name}_{self.unit}" for name in self.names]


@dataclass(frozen=True)
class VideoPoses(PoseOutcome):
    """What a one-camera model made of a video."""

    times: np.ndarray = field(default_factory=lambda: np.empty(0))
    estimates: FramePoses = field(default_factory=lambda: FramePoses.empty(0, 0))
    targets: Targets = field(default_factory=lambda: Targets([], ""))
    smoothed: bool = False

    @property
    def has_person(self) -> np.ndarray:
        return self.estimates.answered

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"unit": self.targets.unit, "smoothed": self.smoothed}

    def _frame_rows(self) -> pd.DataFrame:
        found = self.estimates
        labels = frame_labels(self.video, self.times, self.has_person)
        labels |= zip(("left", "top", "right", "bottom"), found.boxes.round(1).T, strict=True)
        return pose_table(labels, self.targets.headers, found.mean, found.std).round(5)

    def to_motion(self) -> Motion:
        return Motion(self.times, self.estimates.mean, tuple(self.targets.names), self.targets.unit)


def pose_table(
    labels: Mapping[str, Any], names: Sequence[str], poses: np.ndarray, std: np.ndarray | None
) -> pd.DataFrame:
    """Lay out `labels`, then the targets, then their deviations as ``<target>_std``."""
    columns = dict(zip(names, poses.T, strict=True))
    if std is not None and not np.isnan(std).all():
        columns |= {f"{name}_std": values for name, values in zip(names, std.T, strict=True)}
    return pd.DataFrame({**labels, **columns})


def predict_videos(
    videos: list[Video], model: Any, notes: dict[str, Any], smooth: bool, n_jobs: int | None
) -> list[VideoPoses]:
    """Estimate the pose in each frame. A fault of a file is recorded, not raised."""
    predict = partial(_predict_video, model=model, notes=notes, smooth=smooth)
    return parallel_map(predict, videos, n_jobs=n_jobs, label="Estimating poses")


def _predict_video(video: Video, model: Any, notes: dict[str, Any], smooth: bool) -> VideoPoses:
    try:
        video = check_video(video)
        times = probe_video(video).times
        frames = ragged(Frame(video, index) for index in range(len(times)))
        found = predict_frames(model, frames)
        check_familiar(model, notes, frames, found)
    except INPUT_FAULTS as fault:
        return VideoPoses.failed(fault, video=video)
    result = VideoPoses(video, times, found, Targets.of(model, notes, found.mean.shape[1]))
    if not (result := result.refused_if_empty()).answered:
        return result
    if smooth and (mean := found.smoothed(times, None, result.targets.unit == "deg")) is not None:
        return replace(result, estimates=replace(found, mean=mean), smoothed=True)
    return result
