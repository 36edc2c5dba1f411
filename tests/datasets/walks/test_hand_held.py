"""A simulated phone moves as those of people who film do."""

import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter1d

from tests.datasets.walks.samples import clearance, one, plan

FPS = 30
HAND = {"mounts": "hand", "backgrounds": "static", "size": (64, 36), "duration": 40}


def smooth_path(walk):
    return gaussian_filter1d(walk.poses()[1], 0.25 * FPS, axis=0, mode="nearest")


def velocities(walk):
    """Return m/s along and across the level direction in which the camera looks."""
    x, y, _ = np.gradient(smooth_path(walk), walk.times, axis=0).T
    yaw = np.radians(walk.angles()[:, 0])
    return x * np.sin(yaw) + y * np.cos(yaw), x * np.cos(yaw) - y * np.sin(yaw)


@pytest.fixture(scope="module")
def walks():
    return plan(n_people=12, place="varied", **HAND)


def test_the_truth_is_defined_as_for_the_real_clips(walks):
    for walk in walks:
        truth, path = walk.truth(), smooth_path(walk)
        assert truth["height_cm"] == pytest.approx(100 * np.median(walk.poses()[1][:, 2]), abs=0.2)
        length = np.linalg.norm(np.diff(path, axis=0), axis=1).sum()
        assert truth["distance"] == pytest.approx(length, rel=0.003)


def test_steps_are_slow_short_and_soft(walks):
    table = pd.DataFrame([walk.truth() for walk in walks])
    assert table.speed.between(0.25, 1.15).all()
    assert table.cadence_hz.between(0.95, 1.85).all()
    assert 0.35 < (table.speed / table.cadence_hz).median() < 0.55
    bobs = [(w.poses()[1] - smooth_path(w))[:, 2].std() for w in walks]
    assert 0.003 < np.median(bobs) < 0.007


def test_people_stop_and_step_sideways_and_backwards(walks):
    ahead, aside = np.hstack([velocities(walk) for walk in walks])
    assert 0.1 < np.mean(np.hypot(ahead, aside) < 0.2) < 0.45
    assert np.mean(ahead < -0.15) > 0.03
    assert np.mean((np.abs(aside) > 0.25) & (np.abs(aside) > 2 * np.abs(ahead))) > 0.05


def test_some_begin_by_turning_on_the_spot_at_arms_length(walks):
    openers = [walk for walk in walks if walk.course.pace[0] == 0]
    assert 0 < len(openers) < len(walks)
    for walk in openers:
        standing = slice(np.argmax(walk.course.pace > 0))
        yaw_range = np.radians(np.ptp(walk.course.angles[standing, 0]))
        sweep = np.ptp(walk.course.positions[standing, 0])
        assert yaw_range > 0.2
        assert 0.12 < sweep / yaw_range < 0.45


def test_the_hand_rises_falls_and_tilts(walks):
    lifts = [np.ptp(smooth_path(walk)[:, 2]) for walk in walks]
    assert min(lifts) > 0.08
    assert 0.25 < max(lifts) < 0.33
    assert min(np.ptp(walk.angles()[:, 1]) for walk in walks) > 10


@pytest.mark.parametrize("place", ["hallway", "varied", "outdoors"])
@pytest.mark.parametrize("furniture", [False, True])
def test_the_phone_touches_nothing(place, furniture):
    for walk in plan(n_people=2, place=place, furniture=furniture, turns=True, **HAND):
        assert clearance(walk) > 0.05


def test_a_clip_with_no_steps_has_no_speed():
    truths = [walk.truth() for walk in plan(n_people=8, **{**HAND, "duration": 1})]
    assert 0 < pd.DataFrame(truths).speed.isna().sum() < len(truths)


def test_the_course_is_the_same_at_any_rate():
    np.testing.assert_allclose(one("hand", fps=60).poses()[1][::2], one("hand").poses()[1])
