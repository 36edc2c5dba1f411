"""Tables and stairs stand where the truth says, and the camera keeps clear of them."""

import numpy as np
import pytest

from tests.datasets.walks.samples import clearance, one, plan, scan, texture_share

SMALL = {"size": (36, 64)}


def level_surfaces(walk, texture):
    """Return the edges and corners of the level rectangles of `texture`."""
    scenery = walk.stage.scenery
    frames = scenery.frames[[material.texture == texture for material in scenery.materials]]
    return frames[(frames[:, :2, 2] == 0).all(axis=1)]


def test_table_tops_rival_the_floor_in_the_lower_half_of_the_view():
    walk = one(furniture=True, **SMALL)
    assert texture_share(walk, "table top", np.s_[18:]) > 0.3
    tops = level_surfaces(walk, "table top")[:, 2, 2].max()
    assert 100 * tops == pytest.approx(walk.truth()["table_cm"])
    assert 0.7 <= tops <= 1.1


@pytest.mark.parametrize("turns", [False, True])
def test_a_worn_camera_touches_no_table(turns):
    settings = {"mounts": "waist", "backgrounds": "static", "place": "varied", **SMALL}
    for walk in plan(n_people=4, furniture=True, turns=turns, **settings):
        assert clearance(walk) > 0.1


def test_a_scan_shows_a_desk_and_hardly_any_floor():
    walk = scan(**SMALL)
    assert texture_share(walk, "table top") > 0.5
    assert texture_share(walk, "floor") < 0.05 < texture_share(scan(standoff=0.8, **SMALL), "floor")
    assert 100 * np.median(walk.poses()[1][:, 2]) == pytest.approx(
        walk.truth()["height_cm"], abs=0.2
    )


@pytest.fixture(scope="module", params=["chest", "hand"])
def climbs(request):
    return plan(n_people=3, mounts=request.param, backgrounds="static", stairs=True, **SMALL)


def test_walks_stay_on_the_flight_or_begin_or_end_on_level_floor(climbs):
    ends = [walk.place.flight.weight(walk.poses()[1][[0, -1], 1]) for walk in climbs]
    assert np.round(ends).tolist() == [[1, 1], [0, 1], [1, 0]]
    shares = [walk.truth()["stairs_share"] for walk in climbs]
    assert shares[0] == 1
    assert max(shares[1:]) < 0.9


def test_the_camera_keeps_its_height_above_the_treads(climbs):
    for walk in climbs:
        positions, floors = walk.poses()[1], level_surfaces(walk, "floor")
        ends = floors[:, 2, 1], floors[:, :, 1].sum(axis=1)
        y = positions[:, 1:2]
        under = (np.minimum(*ends) <= y) & (y <= np.maximum(*ends))
        heights = positions[:, 2] - (under * floors[:, 2, 2]).max(axis=1)
        assert np.median(heights) == pytest.approx(walk.height, abs=0.04)
        assert np.abs(heights - walk.height).max() < 0.3
        assert clearance(walk) > 0.1


def test_each_step_climbs_one_ordinary_riser(climbs):
    course = climbs[0].course
    steps = 2 * np.ptp(course.strides)
    _, run, rise = (course.positions[-1] - course.positions[0]) / steps
    assert (run, rise) == pytest.approx((0.28, 0.17), abs=0.025)
    assert 0.9 < climbs[0].truth()["cadence_hz"] < 1.8
