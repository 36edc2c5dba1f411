import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.dummy import DummyRegressor

from sk_egoheight.metrics import (
    angular_error,
    angular_error_scorer,
    joint_position_error,
    joint_position_error_scorer,
    kinematic_error_scorer,
)
from sk_egoheight.pose import Skeleton


@given(st.floats(-720, 720), st.floats(-180, 180), st.integers(-3, 3))
def test_angular_error_takes_the_short_way(angle, gap, turns):
    assert angular_error([angle], [angle + gap + 360 * turns]) == pytest.approx(abs(gap), abs=1e-9)


def test_angular_error_is_a_weighted_mean_and_not_a_root_mean_square():
    true, predicted = np.zeros((2, 2)), [[0, 2], [10, -6]]
    assert angular_error(true, predicted) == 4.5
    assert angular_error(true, predicted, multioutput="raw_values").tolist() == [5, 4]
    assert angular_error(true, predicted, sample_weight=[1, 0]) == 1


def test_a_bent_knee_moves_only_its_ankle():
    bent = np.zeros((1, 30))
    bent[0, 21] = 60
    options = {"angular": True, "skeleton": Skeleton().scaled(2), "multioutput": "raw_values"}
    errors = joint_position_error(np.zeros((1, 30)), bent, **options)
    assert errors == pytest.approx(np.eye(15)[10] * 0.84)


def test_scorers_are_negative_errors():
    X, y = np.zeros((3, 1)), np.full((3, 30), 2.0)
    model = DummyRegressor(strategy="constant", constant=np.zeros(30)).fit(X, y)
    assert angular_error_scorer(model, X, y) == -2
    assert joint_position_error_scorer(model, X, y) == pytest.approx(-np.sqrt(12))
    assert kinematic_error_scorer(model, X, y) == -joint_position_error(y, 0 * y, angular=True)


@pytest.mark.parametrize("metric", [angular_error, joint_position_error])
def test_bad_pairs_are_refused(metric):
    with pytest.raises(ValueError, match="same, non-empty shape"):
        metric(np.zeros((4, 3)), np.zeros((1, 3)))
    with pytest.raises(ValueError, match="NaN"):
        metric([[0, 0, np.nan]], [[0, 0, 0]])


def test_positions_come_in_threes():
    with pytest.raises(ValueError, match="x, y and z"):
        joint_position_error(np.zeros((3, 4)), np.zeros((3, 4)))


def test_a_refused_frame_costs_more_than_the_mean_pose():
    true = np.array([[0.0, 0, 0], [3, 4, 0]])
    predicted = np.array([[np.nan] * 3, true[1]])
    assert angular_error(true, predicted) == 45
    assert joint_position_error(true, predicted) == 2.5
    assert np.isnan(predicted[0]).all()
