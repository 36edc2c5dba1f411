"""Crossings of drawn bodies, whose outcome no library's rounding can tip."""

import numpy as np
import pytest

from sk_egoheight.features._keypoints.lookalikes import Sighting, own_sightings
from sk_egoheight.features._keypoints.networks import Body, Region

TIMES = np.arange(-40, 41) / 20
SHAPE = np.c_[np.resize([-15, 15], 17), np.linspace(-100, 100, 17)]


def body(x, size):
    keypoints = np.c_[size * SHAPE + (x, 0), np.ones(17)]
    return Body(
        1, 1, keypoints, 0 * keypoints, Region(np.array([x, 0]), np.array([0, -120 * size]))
    )


def followed_after_crossing(pause_s, size_of_copy=1.0):
    """Return where the person is put after two walk into one outline, wait, and walk on."""
    places = 150 * np.sign(TIMES) * (np.abs(TIMES) - pause_s / 2).clip(0)
    sightings = []
    for row, x in enumerate(places):
        sightings.append(Sighting(row, body(x, 1), True, 0))
        if abs(x) > 20:
            sightings.append(Sighting(row, body(-x, size_of_copy), False, 0))
    own = own_sightings(sightings, TIMES)
    assert [each.row for each in own[:10]] == list(range(10))
    return [each.body.region.centre[0] for each in own if each.row >= 70]


@pytest.mark.parametrize(("pause_s", "size_of_copy"), [(0, 1), (0.4, 0.85)])
def test_motion_or_size_settles_who_came_out(pause_s, size_of_copy):
    places = followed_after_crossing(pause_s, size_of_copy)
    assert len(places) == 11
    assert min(places) > 0


@pytest.mark.parametrize("pause_s", [0.4, 2])
def test_nobody_is_picked_after_a_cover_that_the_motion_leaves_open(pause_s):
    assert not followed_after_crossing(pause_s)
