from types import SimpleNamespace

import pytest

from sk_egoheight.geometry._camera import Camera
from sk_egoheight.geometry._measurement import Measure
from sk_egoheight.geometry._odometry.lens import LensEstimate
from sk_egoheight.geometry._walk.combination import _changes_lens
from sk_egoheight.geometry._walk.pooling import pool


def segment(measures=(), fov=64, focal_error=0.05):
    lens = LensEstimate(Camera.from_fov((270, 480), fov), focal_error, beside_zoom=True)
    return SimpleNamespace(
        gait=SimpleNamespace(seconds=60.0), measures=dict(measures), lens=lens, zooms=False
    )


def test_a_ceiling_counts_by_the_share_of_the_walk_that_shows_it():
    indoors = segment(
        dict.fromkeys(["ceiling_over_height", "door_over_height"], Measure(1.4, 0.01))
    )
    whole, half, brief = (pool([indoors] * n + [segment()] * (8 - n)) for n in (8, 4, 1))
    assert half["ceiling_over_height"] == pytest.approx(whole["ceiling_over_height"])
    assert brief["ceiling_over_height"].error > 0.3
    assert brief["door_over_height"] == pytest.approx(whole["door_over_height"])


def test_a_zoom_is_found_when_the_most_precise_lens_lies_midway():
    midway = segment(fov=57, focal_error=0.04)
    assert _changes_lens([segment(fov=64), midway, segment(fov=51)])
    assert not _changes_lens([segment(fov=60), midway, segment(fov=55)])
