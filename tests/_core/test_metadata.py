import numpy as np
import pytest
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import AdaBoostRegressor, BaggingRegressor, VotingRegressor
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, HalvingGridSearchCV, KFold
from sklearn.multioutput import MultiOutputRegressor, RegressorChain
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from sk_egoheight import GaussianProcessPoseRegressor
from sk_egoheight._core.metadata import fit_by_group, fit_with_metadata
from sk_egoheight._core.models import steps_of

GROUPS = np.arange(40) % 4
X = np.column_stack([GROUPS, np.linspace(0, 3, 40)])
Y = np.sin(X[:, 1]) + GROUPS**2


class Mine(RegressorMixin, BaseEstimator):
    """Takes groups, but makes no request for them."""

    fits = []  # noqa: RUF012

    def fit(self, X, y, groups=None):
        self.fits.append(groups is not None and len(groups) == len(X))
        self.fitted_ = True
        return self

    def predict(self, X):
        return X[:, 1]


def scaled(estimator):
    return make_pipeline(StandardScaler(), estimator)


WRAPPERS = {
    "target": TransformedTargetRegressor,
    "target in a pipeline": lambda inner: scaled(TransformedTargetRegressor(scaled(inner))),
    "search": lambda inner: GridSearchCV(inner, {}, cv=2),
    "search by group": lambda inner: GridSearchCV(inner, {}, cv=GroupKFold(2)),
    "halving": lambda inner: HalvingGridSearchCV(inner, {}, cv=2),
    "halving by group": lambda inner: HalvingGridSearchCV(scaled(inner), {}, cv=GroupKFold(2)),
    "voting": lambda inner: VotingRegressor([("inner", inner), ("ridge", Ridge())]),
    "bagging": lambda inner: BaggingRegressor(inner, 2),
    "each output": MultiOutputRegressor,
    "chain": RegressorChain,
}


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("kind", WRAPPERS)
def test_groups_reach_every_fit_inside_any_wrapper(kind, routing):
    Mine.fits.clear()
    y = np.column_stack([Y, Y]) if kind in ("each output", "chain") else Y
    with config_context(enable_metadata_routing=routing):
        fit_by_group(WRAPPERS[kind](Mine()), X, y, GROUPS)
        assert get_config()["enable_metadata_routing"] is routing
    assert set(Mine.fits) == {True}


@pytest.mark.parametrize("kind", ["target", "search", "halving"])
def test_a_wrapped_gaussian_process_is_calibrated_by_group(kind):
    def deviations(model):
        return model.predict(X + 0.5, return_std=True)[1]

    fitted = fit_by_group(WRAPPERS[kind](GaussianProcessPoseRegressor()), X, Y, GROUPS)
    found = deviations(getattr(fitted, "regressor_", steps_of(fitted)[-1]))
    np.testing.assert_allclose(found, deviations(GaussianProcessPoseRegressor().fit(X, Y, GROUPS)))
    assert not np.allclose(found, deviations(GaussianProcessPoseRegressor().fit(X, Y)))


def test_an_estimator_without_routing_is_searched_by_group():
    search = GridSearchCV(scaled(AdaBoostRegressor(n_estimators=2)), {}, cv=GroupKFold(4))
    assert fit_by_group(search, X, Y, GROUPS).n_splits_ == 4


def step(inner):
    return Pipeline([("scale", StandardScaler()), ("last", inner)])


def mixed_searches(first, candidates, cv):
    options = {"cv": cv, "error_score": "raise"}
    grid = GridSearchCV(step(first), {"last": candidates}, **options)
    return {
        "search": grid,
        "halving": HalvingGridSearchCV(step(first), {"last": candidates}, **options),
        "in a pipeline": scaled(grid),
        "in a wrapper": TransformedTargetRegressor(grid),
        "around a wrapper": GridSearchCV(
            TransformedTargetRegressor(first), [{"regressor": candidates}], **options
        ),
    }


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("cv", [KFold(2, shuffle=True, random_state=0), GroupKFold(2)])
@pytest.mark.parametrize("first", [GaussianProcessPoseRegressor(), Ridge()])
@pytest.mark.parametrize("kind", mixed_searches(Ridge(), [], 2))
def test_a_search_may_mix_candidates_with_and_without_groups(kind, first, cv, routing):
    hopeless = DummyRegressor(strategy="constant", constant=1e3)
    model = clone(mixed_searches(first, [hopeless, GaussianProcessPoseRegressor()], cv)[kind])
    with config_context(enable_metadata_routing=routing):
        last = steps_of(fit_with_metadata(model, X, Y, groups=GROUPS))[-1]
    winner = steps_of(getattr(last, "regressor_", last))[-1]
    assert isinstance(winner, GaussianProcessPoseRegressor)
    assert winner._state["calibration"] or kind == "in a wrapper"


def test_candidates_that_all_take_groups_all_get_them():
    Mine.fits.clear()
    search = GridSearchCV(TransformedTargetRegressor(Mine()), {"regressor": [Mine(), Mine()]}, cv=2)
    fit_by_group(search, X, Y, GROUPS)
    assert set(Mine.fits) == {True}
