import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.model_selection import (
    GridSearchCV,
    LeaveOneGroupOut,
    cross_val_predict,
    cross_validate,
)

import sk_egoheight as sk
from sk_egoheight import GeometricHeightRegressor, interval_coverage, interval_width
from sk_egoheight.geometry._table import COLUMNS
from tests.geometry.corridor import film
from tests.geometry.tables import ODD_CORRIDOR, draw


@pytest.fixture(scope="module")
def one_corridor():
    return GeometricHeightRegressor().fit(*draw(3, ODD_CORRIDOR))


def score(model, X, y):
    heights, intervals = model.predict(X, return_interval=True)
    return np.abs(heights - y).mean(), interval_coverage(y, intervals), interval_width(intervals)


def test_three_people_teach_it_a_corridor(one_corridor):
    X, y, _ = draw(15, ODD_CORRIDOR, seed=1)
    untrained = GeometricHeightRegressor().fit(*draw(3, look=5.0))
    error, coverage, _ = score(one_corridor, X, y)
    assert error < 2 < 8 < score(untrained, X, y)[0]
    assert coverage > 0.8


def test_intervals_hold_for_new_people_in_new_places():
    error, coverage, _ = score(GeometricHeightRegressor().fit(*draw(10)), *draw(40, seed=1)[:2])
    assert error < 4.5
    assert 0.84 < coverage < 0.96


@pytest.mark.parametrize("unlike", [{"look": 1.0}, {"portrait": True}])
def test_unfamiliar_footage_falls_back_on_geometry(one_corridor, unlike):
    error, coverage, width = score(one_corridor, *draw(20, seed=2, **unlike)[:2])
    assert error < 5
    assert coverage > 0.8
    assert width > 2 * score(one_corridor, *draw(3, ODD_CORRIDOR, seed=1)[:2])[2]


def test_appearance_answers_a_refused_video_only_if_it_is_familiar(one_corridor):
    X, y, _ = draw(3, seed=3, refused=True)
    answered = np.equal(one_corridor.refusals(X), None)
    error, _, width = score(one_corridor, X[answered], y[answered])
    assert answered.mean() > 0.7
    assert error < 8
    assert width > 30
    X, y, _ = draw(2, seed=3, refused=True, look=1.0)
    assert all(reason.startswith("no floor") for reason in one_corridor.refusals(X))
    assert np.isnan(np.column_stack(one_corridor.predict(X, return_interval=True))).all()
    assert -1 < one_corridor.score(X, y) < 0.1


def test_appearance_does_not_answer_for_a_contradicted_fov_with_no_floor(one_corridor):
    X, _, _ = draw(3, seed=3, refused=True)
    X[:, [COLUMNS.index(name) for name in ("fov", "measured_fov", "measured_fov_error")]] = (
        39, 64, 0.01,
    )  # fmt: skip
    assert all("fov is given as 39" in reason for reason in one_corridor.refusals(X))
    insisting = GeometricHeightRegressor(insist=True).fit(*draw(3, ODD_CORRIDOR))
    assert np.isfinite(insisting.predict(X)).mean() > 0.7


def test_groups_reach_it_with_routing_on_and_off():
    X, y, people = draw(3)
    options = {"cv": LeaveOneGroupOut(), "params": {"groups": people}, "return_estimator": True}
    off = cross_validate(GeometricHeightRegressor(), X, y, groups=people, **options)
    with sklearn.config_context(enable_metadata_routing=True):
        on = cross_validate(GeometricHeightRegressor(), X, y, **options)
    scale = on["estimator"][0].interval_scale_
    assert scale == off["estimator"][0].interval_scale_
    assert scale != GeometricHeightRegressor().fit(X[6:], y[6:]).interval_scale_


def test_one_walk_is_enough_to_fit():
    X, y, _ = draw(2)
    assert score(GeometricHeightRegressor().fit(X[:1], y[:1]), X, y)[0] < 8


def test_metres_and_scaled_tables_are_named():
    X, y, _ = draw(2)
    with pytest.raises(ValueError, match="heights in cm"):
        GeometricHeightRegressor().fit(X, y / 100)
    with pytest.raises(ValueError, match="WalkGeometryTransformer, unscaled"):
        GeometricHeightRegressor().fit(X + 0.5, y)


def test_columns_are_found_by_name():
    X, y, _ = draw(3)
    table = pd.DataFrame(X, columns=[*COLUMNS, "shade", "tint"])
    expected = GeometricHeightRegressor().fit(X, y).predict(X)
    for same in (table.iloc[:, ::-1], table.add_prefix("walks__"), table.drop(columns="sway")):
        np.testing.assert_allclose(GeometricHeightRegressor().fit(same, y).predict(same), expected)
    blind, blanked = table.drop(columns="door_over_height"), table.assign(door_over_height=np.nan)
    found = [GeometricHeightRegressor().fit(t, y).predict(t) for t in (blind, blanked)]
    np.testing.assert_allclose(*found)
    assert np.abs(found[0] - expected).max() > 1
    with pytest.raises(ValueError, match="needs WalkGeometryTransformer's refusal"):
        GeometricHeightRegressor().fit(table.drop(columns="refusal"), y)


@pytest.mark.parametrize("width", [len(COLUMNS), len(COLUMNS) + 2])
def test_an_array_that_lacks_a_column_is_named_or_refused(width):
    X, y, _ = draw(3)
    lacking = np.delete(X[:, :width], COLUMNS.index("sway"), axis=1)
    with pytest.raises(ValueError, match="WalkGeometryTransformer"):
        GeometricHeightRegressor().fit(lacking, y)
    model = GeometricHeightRegressor(columns=[name for name in COLUMNS if name != "sway"])
    assert score(model.fit(lacking, y), lacking, y)[0] < 5


def test_priors_are_a_parameter():
    X, y, _ = draw(6, ODD_CORRIDOR)
    odd = sk.Priors(door_cm=ODD_CORRIDOR[0], ceiling_cm=ODD_CORRIDOR[1])
    search = GridSearchCV(
        GeometricHeightRegressor(), {"priors": [None, odd]}, cv=[([0], np.arange(36))]
    )
    assert search.fit(X, y).best_params_ == {"priors": odd}


def test_it_takes_videos_too():
    videos = [sk.Video(film(height=height), fps=10, fov=70) for height in (1.4, 0.9)]
    model = GeometricHeightRegressor().fit(videos, [140, 90])
    assert model.n_features_in_ == len(COLUMNS)
    np.testing.assert_allclose(model.predict(videos), [140, 90], rtol=0.03)


@pytest.mark.parametrize("method", ["auto", "geometry"])
def test_one_hard_video_does_not_ruin_an_evaluation(small_walks, method):
    data = sk.load_egoheights(small_walks)
    videos = data.videos.copy()
    videos[0] = sk.Video(np.zeros((20, 160, 90), np.uint8), fps=10)
    pipeline = sk.make_height_pipeline(method)
    found = cross_val_predict(
        pipeline, videos, data.heights, groups=data.groups, cv=LeaveOneGroupOut()
    )
    assert np.flatnonzero(np.isnan(found)).tolist() == [0]
    assert np.nanmedian(np.abs(found - data.heights)) < 10
    pipeline.fit(data.videos, data.heights)
    assert pipeline[-1].refusals(pipeline[:-1].transform(videos))[0].startswith("no travel")
