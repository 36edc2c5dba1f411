"""A Gaussian model of how the frames of one place look, and how far a video lies from it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.linalg import cholesky, solve_triangular

_RIDGE = 5e-4  # variance; a direction in which training frames vary much less counts in full
_AIM_WEIGHT = 3.0  # on the covariance of the cropped views, since cameras tilt by more than those
_STANDARD_ERRORS = 2.0  # taken off a video's distance, which a few frames tell only roughly
# The distance that new walks in one place keep within: what one training video leaves unknown, and
# what no number of them explains.
_ONE_VIDEO_REACH, _LEAST_REACH = 0.6, 0.1
# Of that reach. In six simulated hallways, 2 in 1,000 of their own walks lay further out.
_MOST_NOVELTY = 0.85
_NEARER_SHARE = 0.5  # of the frames count, since people and doorways fill the view in others
# A more varied training set widens that, to this many times a quantile of its held-out distances.
_HELD_OUT_FACTOR, _HELD_OUT_QUANTILE = 1.5, 0.9
# Tables list a person's walks together, so runs of rows stand in for the groups that no
# transformer is given.
_N_FOLDS = 5


def fit_place(videos: Sequence[np.ndarray]) -> dict[str, Any]:
    """Fit on each video's result from `describe_frames`."""
    count = len(videos)
    ratios = []
    for held in np.array_split(np.arange(count), min(count, _N_FOLDS)) if count > 1 else ():
        others = _gaussian([*videos[: held[0]], *videos[held[-1] + 1 :]])
        ratios += [place_novelty(others, videos[row]) for row in held]
    place = _gaussian(videos)
    if ratios:
        place["reach"] *= max(1, _HELD_OUT_FACTOR * np.quantile(ratios, _HELD_OUT_QUANTILE))
    return place | {"reach": _MOST_NOVELTY * place["reach"]}


def place_novelty(place: dict[str, Any], video: np.ndarray) -> float:
    """Return the Mahalanobis distance of a video's mean frame, as a share of the place's reach."""
    offsets = (video[0] - place["centre"]).T
    whitened = solve_triangular(place["cholesky"], offsets, lower=True, check_finite=False).T
    distances = np.linalg.norm(whitened, axis=1)
    # A saved reach holds for the share that it was set with.
    whitened = whitened[distances <= np.quantile(distances, place.get("share", 1.0))]
    mean = whitened.mean(axis=0)
    distance = float(np.linalg.norm(mean))
    if distance and len(whitened) > 1:
        error = (whitened @ mean).std(ddof=1) / distance / math.sqrt(len(whitened))
        distance -= _STANDARD_ERRORS * float(error)
    return distance / place["reach"]


def _gaussian(videos: Sequence[np.ndarray]) -> dict[str, Any]:
    """Frames vary along each walk, between walks and with the aim, so one video is enough."""
    means = np.array([video.mean(axis=1) for video in videos])
    centre = means[:, 0].mean(axis=0)
    along = np.concatenate([video[0] - mean[0] for video, mean in zip(videos, means, strict=True)])
    between, aimed = means[:, 0] - centre, np.concatenate(means[:, 1:] - means[:, :1])
    covariance = along.T @ along / max(len(along) - len(videos), 1)
    covariance += between.T @ between / len(between) + _AIM_WEIGHT * aimed.T @ aimed / len(aimed)
    scaled = covariance / _RIDGE + np.eye(len(centre), dtype=covariance.dtype)
    reach = math.hypot(_ONE_VIDEO_REACH / math.sqrt(len(videos)), _LEAST_REACH)
    factor = cholesky(scaled, lower=True)
    return {"centre": centre, "cholesky": factor, "reach": reach, "share": _NEARER_SHARE}
