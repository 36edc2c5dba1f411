import numpy as np
import pytest
from sklearn.pipeline import Pipeline

from sk_egoheight import (
    GaussianProcessPoseRegressor,
    KeypointEmbedding,
    PoseLifter,
    angular_error,
    estimate_pose,
    load_model,
    make_pose_pipeline,
    make_poses,
    save_model,
)
from sk_egoheight.inference._lifter import MODEL_PATH
from tests.figures import backdrop, keypoints_of, on_camera_axes, performance


def views(seed, azimuth):
    angles, joints = performance(seconds=10, fps=10, seed=seed)
    return keypoints_of(on_camera_axes(joints, azimuth)), angles


@pytest.fixture(scope="module")
def lifter():
    X, y = map(np.concatenate, zip(*(views(seed, 40) for seed in range(3)), strict=True))
    model = PoseLifter(KeypointEmbedding((96, 48), n_epochs=8), n_views=20_000, n_inducing=40)
    return model.fit(X, y, groups=np.repeat(range(3), 100))


@pytest.mark.parametrize("azimuth", [40, 150, 270])
def test_it_holds_for_other_people_and_cameras(lifter, azimuth):
    X, y = views(7, azimuth)
    mean, std = lifter.predict(X, return_std=True)
    limbs = np.s_[:, 6::3]
    constant = np.broadcast_to(y.mean(axis=0), y.shape)
    assert angular_error(y[limbs], mean[limbs]) < 0.65 * angular_error(y[limbs], constant[limbs])
    assert (np.abs(mean - y)[limbs] < 1.645 * std[limbs]).mean() > 0.7


def test_the_training_camera_gets_the_captures_own_heading(lifter):
    X, y = views(7, 40)
    assert angular_error(y[:, :1], lifter.predict(X)[:, :1]) < 15


def test_size_and_place_in_the_image_do_not_matter_and_nobody_is_nan(lifter):
    X = views(7, 0)[0][:5]
    moved = X * (3, 3, 1) + (500, -40, 0)
    moved[4] = np.nan
    found = lifter.predict(moved)
    np.testing.assert_allclose(found[:4], lifter.predict(X)[:4], atol=0.05)
    assert np.isnan(found[4]).all()


def test_it_replaces_the_shipped_lifter(lifter):
    X = views(7, 0)[0][:20]
    own, shipped = (estimate_pose(backdrop(20, 10), keypoints=X, model=m) for m in (lifter, None))
    assert 0 < np.abs(own.joints - shipped.joints).mean() < 0.04
    with pytest.raises(ValueError, match="fitted"):
        estimate_pose(backdrop(20), keypoints=X, model=PoseLifter())


def test_other_targets_are_refused():
    X, y = views(0, 0)
    with pytest.raises(ValueError, match="30 angles"):
        PoseLifter().fit(X, y[:, :4])
    with pytest.raises(ValueError, match="30 angles"):
        make_pose_pipeline("keypoints", angular=False)


def test_the_shipped_lifter_is_a_small_ordinary_pipeline_with_its_credit():
    model, notes = load_model(MODEL_PATH, return_notes=True)
    assert isinstance(model, Pipeline)
    assert isinstance(model[-1], GaussianProcessPoseRegressor)
    assert "mocap.cs.cmu.edu" in notes["credit"]
    assert MODEL_PATH.stat().st_size < 5e6


def test_an_angle_that_only_rounding_varies_does_not_swamp_the_score(lifter):
    X, y = views(7, 40)
    noisy = y + np.random.default_rng(0).normal(0, 1e-15, y.shape)
    assert lifter.score(X, noisy) == pytest.approx(lifter.score(X, y))


def test_the_pipeline_learns_from_footage_and_survives_a_file(real_data, tmp_path):
    data = make_poses(tmp_path, n_subjects=1, actions=["walk"], duration=4, fps=10, size=(240, 320))
    test = data.sequences == data.sequences[-1]
    model = make_pose_pipeline("keypoints", random_state=0).set_params(
        regressor__embedding=KeypointEmbedding((96, 48), n_epochs=8),
        regressor__n_views=15_000,
        regressor__n_inducing=40,
    )
    save_model(model.fit(data.frames[~test], data.poses[~test]), tmp_path / "walk.model")
    found = load_model(tmp_path / "walk.model").predict(data.frames[test])
    constant = np.broadcast_to(data.poses[~test].mean(axis=0), found.shape)
    assert angular_error(data.poses[test], found) < angular_error(data.poses[test], constant)
