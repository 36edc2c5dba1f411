import numpy as np
import pytest

from sk_egoheight.geometry._camera import Trajectory
from sk_egoheight.geometry._scene.gait import measure_gait
from tests.geometry.synthetic import CAMERA

TIMES = np.arange(120) / 10


def gait(speed, cadence, bob, sway=0.0, lift=0.0, heading=0.0, timed=True):
    phase, noise = 2 * np.pi * cadence * TIMES, np.random.default_rng(0).normal(0, 3e-4, (3, 120))
    ahead, aside = speed * TIMES, sway / 2 * np.sin(phase / 2)
    y = bob / 2 * np.sin(phase) + lift * np.sin(0.6 * TIMES)
    ground = (ahead + 1j * aside) * np.exp(1j * np.radians(heading))
    centres = (np.array([ground.imag, y, ground.real]) + noise).T
    return measure_gait(Trajectory(np.tile(np.eye(3), (120, 1, 1)), centres, CAMERA), TIMES, timed)


@pytest.mark.parametrize(
    ("speed", "cadence", "bob", "sway", "activity"),
    [
        (0.9, 1.8, 0.025, 0.03, "walking"),
        (0.7, 1.6, 0.005, 0.02, "walking"),  # slow and soft
        (0.2, 0.85, 0.006, 0.04, "walking"),  # a shuffle
        (2.0, 2.7, 0.06, 0.01, "running"),
        (0.45, 0.9, 0.025, 0.03, "unknown"),  # slow motion
        (1.8, 3.6, 0.025, 0.03, "unknown"),  # time-lapse
    ],
)
def test_steps_are_found_under_a_rising_hand(speed, cadence, bob, sway, activity):
    found = gait(speed, cadence, bob, sway, lift=0.08)
    assert found.cadence == pytest.approx(cadence, rel=0.02)
    assert found.speed == pytest.approx(speed, rel=0.02)
    assert found.bob == pytest.approx(bob, rel=0.15)
    assert found.activity == activity


def test_a_glide_and_frames_with_no_clock_have_no_steps():
    assert np.isnan(gait(0.9, 1.8, 0.0, lift=0.08).cadence)
    assert np.isnan(gait(0.9, 1.8, 0.025, timed=False).cadence)


@pytest.mark.parametrize("heading", [0, 90, 180])
def test_the_sidestep_is_the_angle_to_the_line_of_sight(heading):
    assert gait(0.6, 1.5, 0.02, heading=heading).sidestep == pytest.approx(heading, abs=2)
