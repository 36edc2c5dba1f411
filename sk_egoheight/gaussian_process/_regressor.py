"""The scikit-learn estimator."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from sk_egoheight._utils.blas import serial_numpy_blas
from sk_egoheight.gaussian_process._inputs import (
    check_flat_rows,
    check_groups,
    check_hyperparameters,
    check_magnitude,
    check_no_gaps,
)
from sk_egoheight.gaussian_process._model import Model, fit_model
from sk_egoheight.gaussian_process._targets import unwrap
from sk_egoheight.pose import wrap_degrees

_DTYPES = (np.float64, np.float32)


class GaussianProcessPoseRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Gaussian process regression with its own kernel for each of many outputs.

    Each output is standardised and modelled with the covariance ``amplitude * exp(-|x - x'|² /
    (2 * length_scale²)) + constant + linear * x·x'``, plus ``noise`` on the diagonal. The five
    hyperparameters maximise the marginal likelihood. The search covers their whole range, so it
    needs no starting point, whatever the units of `X` and `y`.

    Parameters
    ----------
    angular : bool, default=False
        Whether the targets are angles in degrees, for which 180 and -180 are the same.
    shared : bool, default=False
        Learn one set of hyperparameters for all outputs. Much quicker for wide `X`, and for
        deviations without `groups`.
    skip_blank : bool, default=False
        Whether a row of zeros means that the image showed nobody. Such rows are left out of the
        fit, and their means, deviations and draws are NaN.
    hyperparameters : dict, default=None
        Fixed values of ``amplitude``, ``length_scale``, ``constant``, ``linear`` and ``noise``,
        each one number or one per output, for standardised targets. None learns them.
    n_inducing : "auto", int or None, default="auto"
        The number of inducing points, or None for the exact model. "auto" is exact up to 3,000
        rows, and beyond that takes 500 to 2,000 points, or as many as fit in memory.
    max_memory_mb : float, default=1600
        The working memory allowed beyond `X`. A fit that needs more is refused before it starts.
    random_state : int, RandomState or None, default=0
        Picks the inducing points. The exact model draws nothing.

    Attributes
    ----------
    hyperparameters_ : dict of ndarray of shape (n_outputs,)
        The kernel of each output, in the form that `hyperparameters` takes.
    log_marginal_likelihood_value_ : ndarray of shape (n_outputs,)
        Of each standardised output; with inducing points, a lower bound. It is 0 for an output
        that never varies. When learning, rows that repeat in both `X` and `y` count once.
    n_inducing_ : int or None
        The number of inducing points, or None if the model is exact.
    memory_estimate_mb_ : float
        The memory that the fit was expected to need, caches aside.
    n_features_in_ : int
        The number of columns of `X`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if `X` had any.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import GaussianProcessPoseRegressor
    >>> heading = np.arange(-180.0, 180.0, 6.0)
    >>> X = np.column_stack([np.cos(np.radians(heading)), np.sin(np.radians(heading))])
    >>> model = GaussianProcessPoseRegressor(angular=True).fit(X, heading)
    >>> mean, std = model.predict([[-0.9998, 0.0175], [-0.9998, -0.0175]], return_std=True)
    >>> mean.round()
    array([ 179., -179.])
    >>> model.sample_y(X[:4], n_samples=3).shape
    (4, 3)
    """

    __metadata_request__fit = {"groups": True}  # noqa: RUF012
    __metadata_request__predict = {"return_std": True}  # noqa: RUF012

    def __init__(
        self,
        *,
        angular: bool = False,
        shared: bool = False,
        skip_blank: bool = False,
        hyperparameters: Mapping[str, ArrayLike] | None = None,
        n_inducing: int | str | None = "auto",
        max_memory_mb: float = 1600,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.angular = angular
        self.shared = shared
        self.skip_blank = skip_blank
        self.hyperparameters = hyperparameters
        self.n_inducing = n_inducing
        self.max_memory_mb = max_memory_mb
        self.random_state = random_state

    def _check_parameters(self) -> None:
        for name in ("angular", "shared", "skip_blank"):
            if not isinstance(value := getattr(self, name), bool | np.bool_):
                raise ValueError(f"{name} must be True or False, not {value!r}.")
        counted = isinstance(self.n_inducing, Integral) and int(self.n_inducing) >= 2
        if not counted and self.n_inducing not in ("auto", None):
            raise ValueError(
                f"n_inducing must be 'auto', None or an integer from 2, not {self.n_inducing!r}."
            )
        if not (isinstance(self.max_memory_mb, Real) and self.max_memory_mb > 0):
            raise ValueError(f"max_memory_mb must be above zero, not {self.max_memory_mb!r}.")

    @serial_numpy_blas()
    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn the hyperparameters and condition on the training rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Features, on comparable scales: one length scale serves them all.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Targets in any units, or in degrees if `angular`.
        groups : array-like of shape (n_samples,), default=None
            The trial or person of each row. The deviations are then calibrated so that 90 % bands
            cover 90 % of the errors on a group left out; a single group is cut into three
            blocks. The means do not change. Without groups, rows count as independent.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        self._check_parameters()
        check_flat_rows(X)
        check_no_gaps(y)
        rows, targets = validate_data(
            self, X, y, dtype=_DTYPES, multi_output=True, y_numeric=True, ensure_min_samples=2
        )
        outputs = np.asarray(targets, dtype=np.float64).reshape(len(rows), -1)
        check_magnitude(rows, "X")
        check_magnitude(outputs, "y")
        fixed = self.hyperparameters
        self._state = fit_model(
            rows,
            outputs,
            None if groups is None else check_groups(groups, len(rows)),
            None if fixed is None else check_hyperparameters(fixed, outputs.shape[1]),
            angular=bool(self.angular),
            shared=self.shared,
            skip_blank=bool(self.skip_blank),
            n_inducing=self.n_inducing,
            max_memory_mb=self.max_memory_mb,
            random_state=check_random_state(self.random_state),
        )
        self._output_shape = targets.shape[1:]
        self._built: list[Model] = []
        self.hyperparameters_, self.log_marginal_likelihood_value_ = self._model().summary()
        self.n_inducing_ = self._state["n_inducing"]
        self.memory_estimate_mb_ = self._state["memory_estimate_mb"]
        return self

    def _model(self) -> Model:
        if not self._built:
            self._built.append(Model(self._state, self.max_memory_mb))
        return self._built[0]

    def __getstate__(self) -> dict[str, Any]:
        # Factorisations are large, and quick to rebuild.
        return {name: value for name, value in super().__getstate__().items() if name != "_built"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state | {"_built": []})

    def _check_rows(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        check_flat_rows(X)
        rows = validate_data(self, X, dtype=_DTYPES, reset=False)
        check_magnitude(rows, "X")
        return rows

    @serial_numpy_blas()
    def predict(
        self, X: ArrayLike, return_std: bool = False
    ) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
        """Predict each output, in batches.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Features.
        return_std : bool, default=False
            Whether to return the deviations too.

        Returns
        -------
        mean : ndarray of shape (n_samples,) or (n_samples, n_outputs)
            In the targets' units; within ±180 if `angular`.
        std : ndarray of the same shape
            Only with `return_std`: the deviation of a new observation, noise included, in the
            targets' units. It is 0 for an output that never varied.
        """
        rows = self._check_rows(X)
        mean, std = (
            values.reshape(len(rows), *self._output_shape)
            for values in self._model().predict(rows, return_std)
        )
        return (mean, std) if return_std else mean

    @serial_numpy_blas()
    def sample_y(
        self, X: ArrayLike, n_samples: int = 1, random_state: int | np.random.RandomState | None = 0
    ) -> np.ndarray:
        """Draw from the predictive distribution, jointly over rows and separately per output.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Features.
        n_samples : int, default=1
            The number of draws.
        random_state : int, RandomState or None, default=0
            Seeds the draws.

        Returns
        -------
        samples : ndarray of shape (n_rows, n_samples) or (n_rows, n_outputs, n_samples)
            In the targets' units, with the mean and deviation that `predict` gives.
        """
        rows = self._check_rows(X)
        check_scalar(n_samples, "n_samples", Integral, min_val=1)
        samples = self._model().sample(rows, n_samples, check_random_state(random_state))
        return samples.reshape(len(rows), *self._output_shape, n_samples)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return R², averaged over the outputs; if `angular`, of differences round the circle.

        A blank row, which has no prediction, counts as if it were given the training mean.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Features.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The true targets.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row.

        Returns
        -------
        score : float
            1 is perfect, and 0 is no better than the mean of `y`.
        """
        predicted, means = self.predict(X), self._model().encoding.output_means
        return pose_r2(y, predicted, means, bool(self.angular), sample_weight)


def pose_r2(
    y: ArrayLike, predicted: Any, fallback: np.ndarray, angular: bool, sample_weight: Any
) -> float:
    """Return R², with `fallback` in place of each missing prediction."""
    predicted = predicted.reshape(len(predicted), -1)
    predicted = np.where(np.isnan(predicted), fallback, predicted)
    if not angular:
        return r2_score(y, predicted, sample_weight=sample_weight)
    truth = np.asarray(y, dtype=np.float64)
    truth = truth.reshape(len(truth), -1)
    if truth.shape != predicted.shape:
        raise ValueError(f"y has the shape {truth.shape}, the predictions {predicted.shape}.")
    errors = wrap_degrees(predicted - truth)
    truth = np.column_stack([unwrap(angles)[0] for angles in truth.T])
    # Rounding errors would make a constant angle vary, and its R² hugely negative.
    return r2_score(truth.round(6), (truth + errors).round(6), sample_weight=sample_weight)
