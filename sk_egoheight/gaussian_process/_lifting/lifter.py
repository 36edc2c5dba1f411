"""Training the pipeline that lifts keypoints to bones, and reading its outputs."""

from typing import NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import gen_batches

from sk_egoheight.gaussian_process._lifting.embedding import KeypointEmbedding
from sk_egoheight.gaussian_process._lifting.views import random_views
from sk_egoheight.gaussian_process._regressor import GaussianProcessPoseRegressor
from sk_egoheight.pose._rotations import unit
from sk_egoheight.pose._stick_figure import ADULT_BONES

# Each bone is learned in its own length, as a direction is.
_SCALES = np.r_[np.repeat(ADULT_BONES, 3), 1, 1, 1].astype(np.float32)
_VIEWS_AT_ONCE = 50_000
# The Gaussian process has few weights to learn, and gains nothing from more rows.
_MOST_REGRESSOR_VIEWS = 60_000
# No row's error is taken to be a smaller share of the usual one.
_LEAST_RELATIVE_ERROR = 0.35
_ROWS_AT_ONCE = 4096


class Lifted(NamedTuple):
    """On the axes of a camera that looks at the person; NaN where there is nobody."""

    bones: np.ndarray  # (n, 11, 3), metres for an adult of usual stature.
    deviations: np.ndarray  # (n, 11, 3)
    up: np.ndarray  # (n, 3)


def train_lifter(
    bones: np.ndarray,
    groups: np.ndarray | None,
    embedding: KeypointEmbedding,
    *,
    n_views: int,
    n_inducing: int,
    seed: int,
    weights: np.ndarray | None = None,
) -> Pipeline:
    """Fit on random views of captured `bones` (n, 11, 3), drawn in proportion to `weights`.

    The pipeline gives the bones and the upward direction, then each one's error over its usual.
    """
    from sklearn.linear_model import Ridge  # Slow to import, and not needed to predict.

    rng = np.random.default_rng(seed)

    def draw(count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows = rng.choice(len(bones), count, p=None if weights is None else weights / weights.sum())
        parts = np.array_split(rows, -(-count // _VIEWS_AT_ONCE))
        X, y = map(np.vstack, zip(*(random_views(bones[part], rng) for part in parts), strict=True))
        return rows, X, y / _SCALES

    embedding = clone(embedding).set_params(random_state=seed).fit(*draw(n_views)[1:])
    # Fresh views, since the errors on those that the embedding has learned are too small.
    rows, X, y = draw(min(n_views, _MOST_REGRESSOR_VIEWS))
    features = embedding.transform(X).astype(float)
    errors = np.abs(y - Ridge().fit(features, y).predict(features))
    regressor = GaussianProcessPoseRegressor(
        shared=True, skip_blank=True, n_inducing=n_inducing, random_state=seed
    )
    targets = np.hstack([y, errors / errors.mean(axis=0)])
    regressor.fit(features, targets, None if groups is None else groups[rows])
    return Pipeline([("embedding", embedding), ("regressor", regressor)])


def lift(lifter: Pipeline, keypoints: np.ndarray) -> Lifted:
    """Return the bones that `keypoints` (n, 17, 3) show, each frame on its own."""
    mean, std = np.empty((2, len(keypoints), 2 * len(_SCALES)))
    for rows in gen_batches(len(keypoints), _ROWS_AT_ONCE):
        mean[rows], std[rows] = lifter[-1].predict(lifter[:-1].transform(keypoints[rows]), True)
    values, relative_errors = np.hsplit(mean, 2)
    vectors = (values * _SCALES).reshape(len(keypoints), -1, 3)
    # The process's variance grows with novelty, but has one noise for clear and hidden joints.
    deviations = (
        std[:, : len(_SCALES)] * _SCALES * np.maximum(relative_errors, _LEAST_RELATIVE_ERROR)
    )
    return Lifted(vectors[:, :-1], deviations.reshape(vectors.shape)[:, :-1], unit(vectors[:, -1]))
