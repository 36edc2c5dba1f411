"""Asking a fitted model for poses, with no number where nobody is."""

import inspect
from dataclasses import dataclass
from typing import Any

import numpy as np

from sk_egoheight._core.models import steps_of
from sk_egoheight.pose._smoothing import smooth_poses
from sk_egoheight.preprocessing._person.cropper import PersonCropper

# Features are far larger than the windows that they come from, so they are made in batches.
_BATCH = 2048


@dataclass
class PoseEstimates:
    """A row for each frame, NaN where nobody was found. `std` is NaN if the model gives none."""

    mean: np.ndarray
    std: np.ndarray
    boxes: np.ndarray

    @classmethod
    def empty(cls, n_frames: int, n_targets: int) -> "PoseEstimates":
        return cls(*(np.full((n_frames, width), np.nan) for width in (n_targets, n_targets, 4)))

    @property
    def answered(self) -> np.ndarray:
        return np.isfinite(self.mean).all(axis=1)

    def put(self, rows: np.ndarray, part: "PoseEstimates") -> None:
        self.mean[rows], self.std[rows], self.boxes[rows] = part.mean, part.std, part.boxes

    def smoothed(self, times: np.ndarray, sequences: Any, angular: bool) -> np.ndarray | None:
        """Return the smoothed means, or None without the deviations or the clock to do so."""
        if not (self.std > 0).any() or np.isnan(times).any():
            return None
        return smooth_poses(self.mean, self.std, times, sequences, angular=angular)


def cropper_of(model: Any) -> PersonCropper | None:
    first = steps_of(model)[0]
    return first if isinstance(first, PersonCropper) else None


def estimate_poses(model: Any, frames: np.ndarray) -> PoseEstimates:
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
    return PoseEstimates(mean, std, boxes)


def _predict(steps: list[Any], rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    *transformers, last = steps
    for step in transformers:
        rows = step.transform(rows)
    if "return_std" in inspect.signature(last.predict).parameters:
        mean, std = last.predict(rows, return_std=True)
    else:
        mean, std = last.predict(rows), np.nan
    mean, std = (
        each.astype(float).reshape(len(rows), -1) for each in np.broadcast_arrays(mean, std)
    )
    return mean, std
