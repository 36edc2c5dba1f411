"""Refusing footage that a model trained on one camera's images cannot answer for.

The scene behind the person tells the camera, whoever is in front of it and whatever they do. Where
there is no scene to go by, a whole video is judged by its features. They also change with person
and activity, and are too noisy to judge one row.
"""

from typing import Any

import numpy as np
from sklearn.metrics import pairwise_distances_argmin_min

from sk_egoheight._core.models import steps_of, transform_through
from sk_egoheight.gaussian_process._regressor import GaussianProcessPoseRegressor
from sk_egoheight.inference._poses.frames import FramePoses, cropper_of
from sk_egoheight.io._video.errors import UnsupportedFootageError
from sk_egoheight.preprocessing._person.cropper import OTHER_CAMERA_ADVICE

# How far a new person's frames lie from the nearest training row, at most: as a share of the
# usual distance between two training rows, and of that from one half of them to the other.
# Word counts tell clothes apart, so their halves lie further apart than a new person does.
_REACH = {"EdgeMapTransformer": (0.7, 1.1), "BagOfVisualWords": (0.45, 0.8)}
_N_FRAMES = 128  # Enough for a median.


def check_familiar(
    model: Any, notes: dict[str, Any], frames: np.ndarray, found: FramePoses
) -> None:
    """Refuse the `frames` of one video if they are unlike those that `model` was trained on."""
    if cropper := cropper_of(model):
        # Earlier releases kept the scenes in the file's notes.
        cropper.scenes_ = getattr(cropper, "scenes_", None) or notes.get("scenes", [])
        refusals = cropper.refusals(frames)
        is_refused = refusals.astype(bool)
        found.put(is_refused, FramePoses.empty(1, 1))
        for refusal in refusals if is_refused.all() else ():
            if refusal.advice:
                raise UnsupportedFootageError(f"{refusal}. {refusal.advice}")
    frames = frames[found.answered]
    if not len(frames) or (cropper and cropper.knows_scene(frames[0])):
        return
    if novelty_score(model, frames) > 1:
        raise UnsupportedFootageError(
            f"{frames[0].video.name}: the person's images are unlike those of the training videos, "
            "and this model holds only for the camera position that it was trained on. "
            + OTHER_CAMERA_ADVICE
        )


def novelty_score(model: Any, frames: np.ndarray) -> float:
    """Return how far `frames` lie from the training rows, where 1 is the most for a new person.

    It is NaN for a model that is not a Gaussian process on edge maps or visual words.
    """
    *transformers, last = steps_of(model)
    reach = _REACH.get(type(transformers[-1]).__name__) if transformers else None
    if reach is None or not isinstance(last, GaussianProcessPoseRegressor):
        return np.nan
    # These are the training rows, or a sample of them, in the order that they were recorded.
    points = last._state["posterior"]["points"]
    first, second = np.array_split(points, 2)
    between_halves = np.median([*_nearest(_few(first), second), *_nearest(_few(second), first)])
    spread = np.sqrt(2 * points.var(axis=0).sum())
    distances = _nearest(np.asarray(transform_through(transformers, _few(frames))), points)
    return float(np.median(distances) / max(reach[0] * spread, reach[1] * between_halves))


def _few(rows: np.ndarray) -> np.ndarray:
    return rows[:: -(-len(rows) // _N_FRAMES)]


def _nearest(rows: np.ndarray, points: np.ndarray) -> np.ndarray:
    return pairwise_distances_argmin_min(rows, points)[1]
