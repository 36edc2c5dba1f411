"""The training-free estimate, corrected by labelled walks."""

from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.model_selection import LeaveOneGroupOut
from sklearn.utils import Tags
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from sk_egoheight._core.rows import is_table
from sk_egoheight._utils.quantiles import COVERAGE, Z_90
from sk_egoheight.geometry._camera import Floats, Integers
from sk_egoheight.geometry._scale.appearance_model import apply_appearance, fit_appearance
from sk_egoheight.geometry._scale.cues import shows_steps
from sk_egoheight.geometry._scale.empirical_bayes import apply_learned, learn_priors
from sk_egoheight.geometry._scale.fusion import footage_error
from sk_egoheight.geometry._scale.mixture import HEIGHT
from sk_egoheight.geometry._scale.priors import HEIGHTS, Priors, check_priors
from sk_egoheight.geometry._scale.refusals import find_refusal, refusal_is_final
from sk_egoheight.geometry._table import COLUMNS, check_columns, from_row, split_columns
from sk_egoheight.geometry._transformer import WalkGeometryTransformer

_FOLDS = 10
_UNSEEN_PLACE = 0.2  # factor on the prior of each known place, with no appearance to confirm it
_USEFUL_ERROR = 0.9  # of the labels' deviation; appearance that does no better says nothing
# A factor and a floor on appearance's error (log height): what defeats geometry is unusual.
_FALLBACK_FACTOR, _MIN_FALLBACK_ERROR = 1.5, 0.08
_FAMILIAR = 0.5  # familiarity above which appearance alone may answer
_PSEUDO_PEOPLE = 3  # the weight of the uncalibrated width, against the people held out
_SCALES = (0.3, 5.0)  # the most that calibration narrows and widens an interval
_PORTRAIT = COLUMNS.index("portrait")
_UNLIKE = "no scale: the footage is unlike the training set"


class _Rows(NamedTuple):
    """Either part may have no columns."""

    geometry: Floats
    appearance: Floats

    def take(self, chosen: Any) -> "_Rows":
        return _Rows(self.geometry[chosen], self.appearance[chosen])


class GeometricHeightRegressor(RegressorMixin, BaseEstimator):
    """Start from :func:`estimate_height`, and learn what the labels say against its assumptions.

    It learns the wearers' heights and steps, the usual doors and ceilings, and the sizes of any
    place that recurs. Each is weighed against its prior, so three labelled people already help.
    On footage unlike the training set it returns to the priors.

    A row of `X` is a video, or its row from :class:`WalkGeometryTransformer`. In a DataFrame the
    geometry is found by name, and an array starts with `columns`. A measure that is left out is
    taken not to show. Other columns describe appearance, which tells whether footage is
    familiar. There it answers when geometry finds no floor or no scale, if steps show one walk.

    Parameters
    ----------
    priors : Priors, optional
        The usual stature, doors and ceilings, for children or for other buildings.
    columns : sequence of str, optional
        The names of the geometry columns with which `X` starts, as given to the transformer. By
        default all of them, and with `()` every column is appearance.
    insist : bool, default=False
        Keep a video's stated speed, distance and field of view even where its footage flatly
        contradicts them.

    Attributes
    ----------
    model_ : dict
        What was learned of the heights, the "geometry" and the "appearance".
    interval_scale_ : float
        The factor by which intervals are widened so that they hold 90 % of held-out people.
    n_features_in_ : int
        Columns seen in `fit`.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_egoheight import GeometricHeightRegressor
    >>> X = np.linspace(0, 1, 20)[:, None]
    >>> model = GeometricHeightRegressor(columns=()).fit(X, 100 * 1.8 ** X[:, 0])
    >>> model.predict([[0.5], [9]]).round(), model.refusals([[9]])
    (array([134.,  nan]), array(['no scale: the footage is unlike the training set'], dtype=object))
    """

    __metadata_request__fit = {"groups": True}  # noqa: RUF012
    __metadata_request__predict = {"return_interval": True}  # noqa: RUF012

    def __init__(
        self, priors: Priors | None = None, *, columns: Any = None, insist: bool = False
    ) -> None:
        self.priors = priors
        self.columns = columns
        self.insist = insist

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn from heights `y` in cm. `groups` names each walk's wearer.

        Without `groups`, each video counts as another person, and the intervals hold for new
        videos rather than for new people.
        """
        X = X if is_table(X) else WalkGeometryTransformer(columns=self.columns).transform(X)
        table, y = validate_data(
            self, X, y, dtype=float, y_numeric=True, ensure_all_finite="allow-nan"
        )
        check_consistent_length(table, groups)
        least, most = HEIGHTS if self._has_geometry else (0, np.inf)
        if not ((y > least) & (y < most)).all():
            raise ValueError(f"y must hold heights in cm, above {least:g} and below {most:g}")
        names = np.arange(len(y)) if groups is None else np.asarray(groups).astype(str)
        people, log_heights = np.unique(names, return_inverse=True)[1], np.log(y.astype(float))
        rows = self._split(table)
        self.model_ = self._learn(rows, log_heights, people)
        self.interval_scale_ = self._calibrate(rows, log_heights, people)
        return self

    def predict(self, X: Any, return_interval: bool = False) -> Any:
        """Return heights in cm of shape (n,), and on request 90 % intervals of shape (n, 2).

        They are NaN where :meth:`refusals` gives a reason.
        """
        logs, learned, _ = self._apply(self._checked(X), self.model_)
        scale = learned * self.interval_scale_ + (1 - learned) * max(self.interval_scale_, 1)
        intervals = logs[:, :1] + scale[:, None] * (logs[:, 1:] - logs[:, :1])
        return (np.exp(logs[:, 0]), np.exp(intervals)) if return_interval else np.exp(logs[:, 0])

    def refusals(self, X: Any) -> np.ndarray:
        """Return an object array of shape (n,): why nothing supports a row's height, or None."""
        return self._apply(self._checked(X), self.model_)[2]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R squared. A refused row counts as if it were given the training set's median."""
        heights = np.nan_to_num(self.predict(X), nan=np.exp(self.model_["median"]))
        return float(r2_score(y, heights, sample_weight=sample_weight))

    @property
    def _has_geometry(self) -> bool:
        return bool(check_columns(self.columns))

    def _checked(self, X: Any) -> _Rows:
        check_is_fitted(self)
        if not is_table(X):
            appearance = "appearance" in self.model_
            measurer = WalkGeometryTransformer(columns=self.columns, appearance=appearance)
            if hasattr(self, "feature_names_in_"):
                X = measurer.set_output(transform="pandas").transform(X)[self.feature_names_in_]
            else:
                X = measurer.transform(X)
        table = validate_data(self, X, reset=False, dtype=float, ensure_all_finite="allow-nan")
        return self._split(table)

    def _split(self, table: Floats) -> _Rows:
        geometry, appearance = table[:, :0], table
        if self._has_geometry:
            names = check_columns(self.columns)
            if self.columns is None and hasattr(self, "feature_names_in_"):
                # A ColumnTransformer or a FeatureUnion puts its step's name in front.
                names = [name.rpartition("__")[2] for name in self.feature_names_in_]
            geometry, appearance = split_columns(table, names)
        return _Rows(geometry, np.nan_to_num(appearance))

    def _learn(self, rows: _Rows, log_heights: Floats, people: Integers) -> dict[str, Any]:
        people = np.unique(people, return_inverse=True)[1]
        model: dict[str, Any] = {
            "median": float(np.median(log_heights)),
            "deviation": float(log_heights.std()),
        }
        if self._has_geometry:
            walks = [from_row(row)[0] for row in rows.geometry]
            model["geometry"] = learn_priors(walks, log_heights, people, check_priors(self.priors))
            model["orientations"] = np.unique(rows.geometry[:, _PORTRAIT])
            if not rows.appearance.size:
                model["geometry"]["place_shares"][:-1] *= _UNSEEN_PLACE
        if rows.appearance.size:
            model["appearance"] = fit_appearance(rows.appearance, log_heights, people % _FOLDS)
        return model

    def _apply(self, rows: _Rows, model: dict[str, Any]) -> tuple[Floats, Floats, np.ndarray]:
        """Return each row's log height, low and high, how much it owes to training, and refusal."""
        count, priors = len(rows.geometry), check_priors(self.priors)
        guesses, familiarity, error = np.zeros(count), np.ones(count), np.inf
        if "appearance" in model:
            guesses, familiarity = apply_appearance(model["appearance"], rows.appearance)
            error = model["appearance"]["error"]
        is_useful = error < _USEFUL_ERROR * model["deviation"]
        if self._has_geometry:
            familiarity *= np.isin(rows.geometry[:, _PORTRAIT], model["orientations"])
            error = max(_FALLBACK_FACTOR * error, _MIN_FALLBACK_ERROR)
        logs, learned = np.full((count, 3), np.nan), np.full(count, float(not self._has_geometry))
        reasons = np.full(count, None if self._has_geometry else _UNLIKE, object)
        is_one_walk = np.ones(count, bool)
        for i, row in enumerate(rows.geometry if self._has_geometry else ()):
            walk, stated = from_row(row)
            stated = replace(stated, insist=self.insist)
            reasons[i] = find_refusal(walk, stated, priors)
            if reasons[i]:
                is_one_walk[i] = shows_steps(walk) and not refusal_is_final(walk, stated, priors)
            else:
                posterior, learned[i] = apply_learned(
                    model["geometry"], walk, stated, familiarity[i], priors
                )
                # Where training applies, the labels have shown the error of real footage.
                logs[i] = posterior.summary(HEIGHT, (1 - learned[i]) * footage_error(walk))
        by_appearance = reasons.astype(bool) & is_one_walk & (familiarity > _FAMILIAR) & is_useful
        reach = Z_90 * error
        logs[by_appearance] = guesses[by_appearance, None] + [0, -reach, reach]
        reasons[by_appearance] = None
        return logs, learned, reasons

    def _calibrate(self, rows: _Rows, log_heights: Floats, people: Integers) -> float:
        """Return the factor on the half-widths that would have held 90 % of the held-out walks."""
        folds, scores = people % _FOLDS, []
        for kept, held in LeaveOneGroupOut().split(folds, groups=folds) if folds.any() else ():
            model = self._learn(rows.take(kept), log_heights[kept], people[kept])
            found, _, reasons = self._apply(rows.take(held), model)
            residuals, reaches = log_heights[held] - found[:, 0], found[:, 1:] - found[:, :1]
            reach = np.where(residuals < 0, -reaches[:, 0], reaches[:, 1])
            scores.extend((np.abs(residuals) / (reach + 1e-9))[~reasons.astype(bool)])
        if not scores:
            return 1.0
        quantile = np.quantile(scores, min(COVERAGE * (1 + 1 / len(scores)), 1))
        n_people = people.max() + 1
        return float(np.clip(quantile, *_SCALES) ** (n_people / (n_people + _PSEUDO_PEOPLE)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.positive_only = True
        return tags
