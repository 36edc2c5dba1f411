"""Asking a fitted model for poses, with no number where nobody is."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sk_egoheight._core.models import predict_with, steps_of, transform_through
from sk_egoheight.pose._smoothing import smooth_poses
from sk_egoheight.preprocessing._person.cropper import PersonCropper

# Features are far larger than the windows that they come from, so they are made in batches.
_BATCH = 2048


@dataclass
class FramePoses:
    """A row for each frame, NaN where nobody was found. `std` is NaN if the model gives none."""

    mean: np.ndarray
    std: np.ndarray
    boxes: np.ndarray

    @classmethod
    def empty(cls, n_frames: int, n_targets: int) -> "FramePoses":
        return cls(*(np.full((n_frames, width), np.nan) for width in (n_targets, n_targets, 4)))

    @property
    def answered(self) -> np.ndarray:
        return np.isfinite(self.mean).all(axis=1)

    def put(self, rows: np.ndarray, part: "FramePoses") -> None:
        self.mean[rows], self.std[rows], self.boxes[rows] = part.mean, part.std, part.boxes

    def smoothed(self, times: np.ndarray, sequences: Any, angular: bool) -> np.ndarray | None:
        """Return the smoothed means, or None without the deviations or the clock to do so."""
        if not (self.std > 0).any() or np.isnan(times).any():
            return None
        return smooth_poses(self.mean, self.std, times, sequences, angular=angular)


def cropper_of(model: Any) -> PersonCropper | None:
    first = steps_of(model)[0]
    return first if isinstance(first, PersonCropper) else None


def predict_frames(model: Any, frames: np.ndarray) -> FramePoses:
    """Predict `frames`, with deviations if the model's last step offers them."""
    steps = steps_of(model)
    boxes = np.full((len(frames), 4), np.nan)
    nobody = np.zeros(len(frames), bool)
    if (cropper := cropper_of(model)) is not None:
        boxes = cropper.locate(frames)
        nobody = np.isnan(boxes).any(axis=1)
        steps, frames = steps[1:], cropper.transform(frames)
    batches = [_predict(steps, frames[i : i + _BATCH]) for i in range(0, len(frames), _BATCH)]
    mean, std = (np.concatenate(parts) for parts in zip(*batches, strict=True))
    mean[nobody] = std[nobody] = np.nan
    return FramePoses(mean, std, boxes)


def _predict(steps: list[Any], rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean, std = predict_with(steps[-1], transform_through(steps[:-1], rows), "return_std")
    pair = np.broadcast_arrays(mean, np.nan if std is None else std)
    mean, std = (each.astype(float).reshape(len(rows), -1) for each in pair)
    return mean, std
