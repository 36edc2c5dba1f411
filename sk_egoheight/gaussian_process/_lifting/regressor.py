"""The estimator that learns to lift keypoints from a user's own motion capture."""

from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import circmean
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, check_array, check_random_state, check_scalar, gen_batches
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from sk_egoheight._utils.quantiles import COVERAGE, Z_90
from sk_egoheight.gaussian_process._inputs import check_groups
from sk_egoheight.gaussian_process._lifting.embedding import KeypointEmbedding, check_keypoint_rows
from sk_egoheight.gaussian_process._lifting.lifter import lift, train_lifter
from sk_egoheight.gaussian_process._regressor import pose_r2
from sk_egoheight.pose._capture.inverse import joints_to_rotations
from sk_egoheight.pose._kinematics import forward_kinematics, rotations_to_angles
from sk_egoheight.pose._rotations import frame_from, wrap_degrees
from sk_egoheight.pose._skeleton import ANGLE_NAMES
from sk_egoheight.pose._stick_figure import LIMB_JOINTS, TO_BONES, has_a_pose, whole_body

_DRAWS = 12
_LEAST_ROWS, _LEAST_VIEWS = 3, 10
_MOST_CALIBRATION_ROWS = 2000


class PoseLifter(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Predict the body's 30 angles from 2-D keypoints, for any camera position.

    It learns from the poses in `y` as random cameras would see them, in varied builds, with a
    detector's noise and hidden joints. The keypoints in `X` only tell from which side the
    training camera looked, and how wide the bands must be. For a camera elsewhere, the torso's
    yaw is as if it stood in that place, and the other angles are unchanged.

    Parameters
    ----------
    embedding : KeypointEmbedding, optional
        The features, by default ``KeypointEmbedding()``.
    n_views : int, default=150_000
        How many views to draw.
    n_inducing : int, default=200
        The Gaussian process's inducing points.
    random_state : int, RandomState or None, default=0
        Seeds the views and the training.

    Attributes
    ----------
    lifter_ : Pipeline
        The embedding and a :class:`GaussianProcessPoseRegressor`, from keypoints to bones.
    offsets_, band_factors_ : ndarray of shape (30,)
        What the keypoints do not tell of each angle, such as the camera's bearing in the torso's
        yaw, and the scale of each deviation.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import PoseLifter
    >>> rng = np.random.default_rng(0)
    >>> keypoints, angles = rng.random((40, 17, 3)), rng.normal(0, 10, (40, 30))
    >>> PoseLifter(n_views=300, n_inducing=20).fit(keypoints, angles).predict(keypoints).shape
    (40, 30)
    """

    __metadata_request__fit = {"groups": True}  # noqa: RUF012
    __metadata_request__predict = {"return_std": True}  # noqa: RUF012

    def __init__(
        self,
        embedding: KeypointEmbedding | None = None,
        *,
        n_views: int = 150_000,
        n_inducing: int = 200,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.embedding = embedding
        self.n_views = n_views
        self.n_inducing = n_inducing
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from keypoints `X` (n, 51) or (n, 17, 3), and angles `y` (n, 30) in degrees.

        `groups`, the trial or person of each row, lets the bands hold for a new one. Without
        them, they are set on the last third of the rows.
        """
        check_scalar(self.n_views, "n_views", Integral, min_val=_LEAST_VIEWS)
        keypoints = check_keypoint_rows(self, X, reset=True)
        angles = check_array(y, ensure_2d=False, input_name="y")
        check_consistent_length(keypoints, angles)
        if angles.shape[1:] != (len(ANGLE_NAMES),):
            raise ValueError(
                f"y must hold the body's 30 angles, not shape {angles.shape}. For a file of "
                "joint centres, load it with angular=True or --angles"
            )
        rows = np.flatnonzero(has_a_pose(keypoints))
        if len(rows) < _LEAST_ROWS:
            raise ValueError(
                f"a person was found in {len(rows)} frames, and {_LEAST_ROWS} are needed"
            )
        bones = TO_BONES @ forward_kinematics(angles)[:, LIMB_JOINTS]
        labels = None if groups is None else check_groups(groups, len(angles))
        train = partial(
            train_lifter,
            embedding=self.embedding or KeypointEmbedding(),
            n_inducing=self.n_inducing,
            seed=check_random_state(self.random_state).randint(2**31),
        )

        # A lifter knows the poses that it has learned too well, so a quicker one sets the bands.
        tested = rows[_held_out(None if labels is None else labels[rows], len(rows))]
        known = np.delete(np.arange(len(angles)), tested)
        trial = train(bones[known], None, n_views=max(self.n_views // 3, _LEAST_VIEWS))
        tested, rows = (each[:: -(-len(each) // _MOST_CALIBRATION_ROWS)] for each in (tested, rows))
        self.lifter_ = train(bones, labels, n_views=self.n_views)
        self.offsets_ = circmean(
            angles[rows] - _angles(self.lifter_, keypoints[rows])[0], 180, -180, axis=0
        )
        mean, spread = _angles(trial, keypoints[tested])
        errors = np.abs(wrap_degrees(angles[tested] - mean - self.offsets_))
        self.band_factors_ = np.quantile(errors / spread, COVERAGE, axis=0) / Z_90
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """Return the angles (n, 30), and with `return_std` their deviations. NaN for nobody."""
        check_is_fitted(self)
        mean, spread = _angles(self.lifter_, check_keypoint_rows(self, X, reset=False))
        mean = wrap_degrees(mean + self.offsets_)
        return (mean, spread * self.band_factors_) if return_std else mean

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return R² of differences round the circle. Nobody counts as the mean of `y`."""
        return pose_r2(y, self.predict(X), circmean(y, 180, -180, axis=0), True, sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False  # No table will do but one of keypoints.
        tags.input_tags.three_d_array = tags.input_tags.allow_nan = True
        return tags


def _held_out(groups: np.ndarray | None, n_rows: int) -> np.ndarray:
    """Mark every third group, or else the last third of the rows."""
    if groups is None or len(np.unique(groups)) == 1:
        return np.arange(n_rows) >= 2 * n_rows // 3
    return np.isin(groups, np.unique(groups)[::3])


def _angles(lifter: Pipeline, keypoints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the angles on level axes that face the camera, and their spread under noise."""
    draws = np.random.default_rng(0).normal(size=(_DRAWS + 1, 1, 11, 3))
    draws[0] = 0
    mean, spread = np.empty((2, len(keypoints), len(ANGLE_NAMES)))
    for rows in gen_batches(len(keypoints), 1024):
        bones, deviations, up = lift(lifter, keypoints[rows])
        level = (bones + draws * deviations) @ frame_from(up, np.array([1.0, 0, 0]))
        angles = rotations_to_angles(joints_to_rotations(whole_body(level)))
        mean[rows] = angles[0]
        # A degree more, for the angles that keypoints never move, such as the head's.
        spread[rows] = np.sqrt((wrap_degrees(angles[1:] - angles[0]) ** 2).mean(axis=0) + 1)
    return mean, spread
