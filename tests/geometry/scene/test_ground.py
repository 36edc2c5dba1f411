from dataclasses import replace

import numpy as np
import pytest

from sk_egoheight.geometry._camera import DOWN
from sk_egoheight.geometry._odometry.reconstruction import Reconstruction
from sk_egoheight.geometry._scene.ground import GroundSearch, level
from tests.geometry.synthetic import points_on, trajectory

WALK = trajectory(count=100)
SURE, UNSURE = 1e6, 2e4  # the support of the map's scale


def flat(depth):
    return lambda z: depth + 0 * z


def find(path, points, support=SURE):
    """Search landmarks alone: the frames are blank."""
    places, frames = path.centres[points.frames] + points.offsets, np.arange(len(path))
    found = Reconstruction(
        frames, path, places, points.frames, points.errors, support + 0.0 * frames, None, False
    )
    return GroundSearch(np.zeros((len(path), 180, 240), np.uint8), found, DOWN).floor()


def travel(ground):
    return np.hypot(*level(ground)[0].centres[-1, ::2])


def test_a_lifted_hand_is_not_a_drift_of_scale():
    lift = 0.2 * np.sin(np.linspace(0, np.pi, len(WALK))) ** 4
    path = replace(WALK, centres=WALK.centres - np.outer(lift, DOWN))
    ground = find(path, points_on(path, flat(1)))
    heights = 1 - path.centres[:, 1]
    assert travel(ground) == pytest.approx(9.9 / np.median(heights), rel=0.01)
    found = 1 - level(ground)[0].centres[:, 1]
    np.testing.assert_allclose(found, heights / np.median(heights), atol=0.015)


def test_a_drift_of_scale_is_undone():
    units, points = np.geomspace(1, 1.4, len(WALK)), points_on(WALK, flat(1))
    steps = np.vstack([np.zeros(3), WALK.displacements * units[1:, None]])
    path = replace(WALK, centres=steps.cumsum(0))
    ground = find(
        path, replace(points, offsets=points.offsets * units[points.frames, None]), UNSURE
    )
    assert travel(ground) == pytest.approx(9.9, rel=0.02)
    assert not ground.slips.any()


def test_the_height_is_above_the_hill_underfoot():
    def hill(z):
        return 1 - 0.3 * np.exp(-(((z - 6) / 2.5) ** 2))

    path = replace(WALK, centres=WALK.centres + np.outer(hill(WALK.centres[:, 2]) - 1, DOWN))
    heights = find(path, points_on(path, hill)).surface.heights
    np.testing.assert_allclose(heights[15:], 1, atol=0.035)


def test_tables_beside_the_path_are_not_the_floor():
    tables = points_on(WALK, flat(0.45), (0.4, 1.2), 30) + points_on(WALK, flat(0.45), (-1.2, -0.4))
    ground = find(WALK, tables + points_on(WALK, flat(1), (-0.3, 0.3), 8))
    assert np.median(ground.surface.heights) == pytest.approx(1, abs=0.02)


def test_a_table_over_clutter_is_no_floor():
    clutter = points_on(WALK, lambda z: 0.9 + 0.3 * np.sin(997 * z), (-0.3, 0.3), 6)
    assert find(WALK, points_on(WALK, flat(0.45), (0.4, 1.2), 30) + clutter) is None


def test_mirrored_lamps_are_not_the_floor():
    lamps = points_on(WALK, flat(3), (-0.3, 0.3), 20, seed=1)
    ground = find(WALK, points_on(WALK, flat(1), (-0.6, 0.6), 12) + lamps)
    assert np.median(ground.surface.heights) == pytest.approx(1, abs=0.02)


def test_scattered_points_are_no_floor():
    assert find(WALK, points_on(WALK, lambda z: np.exp(997 * z % 1.5 - 1), per_frame=8)) is None


def test_a_glimpse_of_the_path_beneath_outweighs_any_amount_of_table():
    tables = points_on(WALK, flat(0.45), (0.6, 1.2), 40)
    ground = find(WALK, tables + points_on(WALK, flat(1), (-0.1, 0.1), 1))
    assert ground is None or np.median(ground.surface.heights) == pytest.approx(1, abs=0.02)
