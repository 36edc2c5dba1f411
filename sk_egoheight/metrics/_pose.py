"""Errors between true and estimated poses."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import make_scorer

from sk_egoheight.pose._kinematics import forward_kinematics
from sk_egoheight.pose._rotations import wrap_degrees
from sk_egoheight.pose._skeleton import Skeleton

Multioutput = Literal["uniform_average", "raw_values"]
_REFUSAL_DEGREES = 90.0  # the mean error of an angle drawn at random


def angular_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: Multioutput = "uniform_average",
) -> float | np.ndarray:
    """Mean absolute difference between angles, taken the short way round.

    This is equation 10 of Zhao et al., whose text calls it an RMS error.
    ``angular_error_scorer`` is its negative, for ``scoring=``. A refused row, which is NaN
    throughout in `y_pred`, costs 90 degrees, as a random guess does.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples, n_angles) or (n_samples,)
        Degrees.
    sample_weight : array-like of shape (n_samples,), optional
        The weight of each row.
    multioutput : {"uniform_average", "raw_values"}, default="uniform_average"
        One error in all, or one per angle.

    Returns
    -------
    float or ndarray of shape (n_angles,)
        Degrees, from 0 to 180.

    Examples
    --------
    >>> angular_error([[179, 10]], [[-179, 14]])
    3.0
    """
    true, predicted = _check_pair(y_true, y_pred, angular=True)
    errors = np.abs(wrap_degrees(true - predicted)).reshape(len(true), -1)
    return _average(errors, sample_weight, multioutput)


def joint_position_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    angular: bool = False,
    skeleton: Skeleton | None = None,
    sample_weight: ArrayLike | None = None,
    multioutput: Multioutput = "uniform_average",
) -> float | np.ndarray:
    """Mean distance between true and estimated joints.

    ``joint_position_error_scorer`` is its negative for positions, and
    ``kinematic_error_scorer`` for angles. A refused row, which is NaN throughout in `y_pred`,
    counts as if each coordinate were at the far end of its range in `y_true`, or each angle 90
    degrees off.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples, n_joints, 3) or (n_samples, 3 * n_joints)
        Positions, as x, y and z of each joint in turn; or (n_samples, 30) degrees if `angular`.
    angular : bool, default=False
        Place the 15 joints by forward kinematics first, with both pelvises at the origin.
    skeleton : Skeleton, optional
        The sizes used if `angular`. By default, those of an average adult.
    sample_weight : array-like of shape (n_samples,), optional
        The weight of each row.
    multioutput : {"uniform_average", "raw_values"}, default="uniform_average"
        One error in all, or one per joint.

    Returns
    -------
    float or ndarray of shape (n_joints,)
        In the unit of the positions; metres if `angular`.

    Examples
    --------
    >>> joint_position_error([[0, 0, 0, 1, 1, 1]], [[3, 4, 0, 1, 1, 1]])
    2.5
    """
    true, predicted = _check_pair(y_true, y_pred, angular)
    if angular:
        true, predicted = (forward_kinematics(y, skeleton) for y in (true, predicted))
    elif skeleton is not None:
        raise ValueError("A skeleton applies only to angles: pass angular=True as well")
    if true.ndim == 1 or true.shape[-1] % 3 or true.shape[2:] not in ((), (3,)):
        raise ValueError(f"Expected x, y and z for each joint; got shape {true.shape}")
    offsets = (true - predicted).reshape(len(true), -1, 3)
    return _average(np.sqrt(np.einsum("njk,njk->nj", offsets, offsets)), sample_weight, multioutput)


def _check_pair(
    y_true: ArrayLike, y_pred: ArrayLike, angular: bool
) -> tuple[np.ndarray, np.ndarray]:
    true, predicted = np.asarray(y_true, dtype=float), np.asarray(y_pred, dtype=float)
    if true.shape != predicted.shape or not true.ndim or not true.size:
        raise ValueError(
            f"y_true and y_pred need the same, non-empty shape: {true.shape} and {predicted.shape}"
        )
    # A refused row gets a bad answer, so that a search gains nothing by refusing.
    rows = predicted.reshape(len(predicted), -1)
    refused = np.flatnonzero(np.isnan(rows[:, 0]))
    refused = refused[np.isnan(rows[refused]).all(axis=1)]
    if not len(refused):
        return true, predicted
    filled = predicted.copy()
    if angular:
        filled[refused] = true[refused] + _REFUSAL_DEGREES
    else:
        least, most = true.min(axis=0), true.max(axis=0)
        filled[refused] = np.where(true[refused] > (least + most) / 2, least, most)
    return true, filled


def _average(
    errors: np.ndarray, sample_weight: ArrayLike | None, multioutput: Multioutput
) -> float | np.ndarray:
    if multioutput not in ("uniform_average", "raw_values"):
        raise ValueError(f"multioutput must be 'uniform_average' or 'raw_values': {multioutput!r}")
    weights = None if sample_weight is None else np.asarray(sample_weight, dtype=float)
    means = np.average(errors, axis=0, weights=weights)
    if not np.isfinite(means).all():
        raise ValueError("The poses contain NaN or infinity; leave out the rows that have no pose")
    return means if multioutput == "raw_values" else float(means.mean())


angular_error_scorer = make_scorer(angular_error, greater_is_better=False)
joint_position_error_scorer = make_scorer(joint_position_error, greater_is_better=False)
kinematic_error_scorer = make_scorer(joint_position_error, greater_is_better=False, angular=True)
