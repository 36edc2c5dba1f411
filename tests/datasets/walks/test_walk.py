"""The simulated walks have the stated spreads, and their truth matches their pixels."""

from itertools import islice

import cv2
import numpy as np
import pandas as pd
import pytest

from sk_egoheight import find_vanishing_point
from sk_egoheight.datasets._walks.lens import Lens
from sk_egoheight.datasets._walks.route import FloorCurve
from tests.datasets.walks.samples import one, plan


def clean(walk, index):
    return next(walk.stage.images(walk.times[[index]], shutter=0))


def grey(walk, count):
    return [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in islice(walk.frames(), count)]


@pytest.fixture(scope="module")
def population():
    walks = plan(n_people=80, backgrounds="static", place="varied", duration=2)
    return pd.DataFrame([{**walk.truth(), "across": walk.course.across} for walk in walks])


def test_the_default_set_spans_waist_to_head_in_one_hallway():
    walks = plan()
    heights = [walk.height for walk in walks]
    assert len(walks) == 60
    assert (min(heights), max(heights)) == pytest.approx((0.85, 1.88), abs=0.06)
    assert len({(walk.place.seed, walk.place.width, walk.place.ceiling) for walk in walks}) == 1
    assert np.ptp([walk.course.progress[0] for walk in walks[:12]]) > 5
    assert plan(random_state=1)[0].place.width != walks[0].place.width


def test_spreads(population):
    assert population.cadence_hz.between(1.45, 2.15).all()
    assert np.ptp(population.cadence_hz) > 0.5
    assert np.log(population.speed / population.cadence_hz**2).std() == pytest.approx(
        0.1, abs=0.015
    )
    assert (population.pitch.mean(), population.pitch.std()) == pytest.approx((6, 5), abs=1)
    assert (population.width_cm.min(), population.width_cm.max()) == pytest.approx(
        (180, 350), abs=5
    )
    ceilings = population.ceiling_cm
    assert (ceilings.min(), ceilings.max()) == pytest.approx((240, 340), abs=5)


@pytest.mark.parametrize("column", ["pitch", "across", "ceiling_cm", "width_cm", "speed"])
def test_nothing_incidental_gives_the_height_away(population, column):
    assert abs(population[column].corr(population.height_cm)) < 0.2


@pytest.mark.parametrize(("running", "cadences"), [(False, (1.5, 2.1)), (True, (2.5, 2.9))])
def test_the_table_agrees_with_the_poses(running, cadences):
    walk = one(running=running)
    truth, (rotations, positions) = walk.truth(), walk.poses()
    assert 100 * positions[:, 2].mean() == pytest.approx(truth["height_cm"], abs=0.2)
    assert np.ptp(positions[:, 1]) == pytest.approx(truth["distance"], rel=0.01)
    assert truth["distance"] / walk.times[-1] == pytest.approx(truth["speed"], rel=0.005)
    pitch = -np.degrees(np.arcsin(rotations[:, 2, 2]))
    assert pitch.mean() == pytest.approx(truth["pitch"], abs=0.1)
    spectrum = np.abs(np.fft.rfft(positions[:, 2] - positions[:, 2].mean(), 3000))
    assert spectrum.argmax() / 100 == pytest.approx(truth["cadence_hz"], abs=0.02)
    assert cadences[0] < truth["cadence_hz"] < cadences[1]


def test_the_course_is_the_same_at_any_rate_and_size():
    np.testing.assert_allclose(one(fps=60, size=(96, 54)).poses()[1][::2], one().poses()[1])


def test_stops_shorten_the_distance_but_not_the_walking_speed():
    steady, halting = one().truth(), one(stops=True)
    speeds = 30 * np.linalg.norm(np.diff(halting.poses()[1], axis=0), axis=1)
    assert (speeds < 0.1).sum() > 30
    assert halting.truth()["speed"] == pytest.approx(steady["speed"], rel=0.02)
    assert halting.truth()["distance"] < 0.9 * steady["distance"]


def test_turns_keep_clear_of_the_walls():
    for walk in plan(n_people=2, place="varied", turns=True, running=True):
        assert np.ptp(walk.angles()[:, 0]) > 80
        middle = FloorCurve(walk.place.legs)
        assert walk.course.progress[-1] < middle.length - 2
        offsets = walk.poses()[1][::5, None] - middle.points(np.arange(0, middle.length, 0.1))
        assert np.hypot(*offsets.T[:2]).min(axis=0).max() < walk.place.width / 2 - 0.3


def test_stabilisation_calms_the_rotation_and_keeps_the_bob():
    plain, calm = one("waist"), one("waist", stabilised=True)
    assert np.diff(calm.angles(), axis=0).std() < 0.15 * np.diff(plain.angles(), axis=0).std()
    np.testing.assert_array_equal(calm.poses()[1], plain.poses()[1])


@pytest.mark.parametrize("distortion", [0, 0.5, 1])
def test_the_field_of_view_spans_the_longer_side(distortion):
    lens = Lens(90, 160, 110, distortion)
    columns, rows = np.array([159.5, 20, 79.5]), np.array([44.5, 7, 44.5])
    x, y = lens.rays(columns, rows)
    assert np.degrees(np.arctan(x[0])) == pytest.approx(55)
    np.testing.assert_allclose(lens.pixels(x, y), [columns, rows])


@pytest.mark.parametrize(
    "settings",
    [{"background": "dynamic"}, {"place": "outdoors", "fov": 120, "distortion": 0.7}],
    ids=["hallway", "fisheye"],
)
def test_true_flow_carries_one_frame_onto_another(settings):
    walk = one(size=(160, 240), **settings)
    (first, _), (second, _) = clean(walk, 60), clean(walk, 64)
    target = walk.flow(60, 64) + np.dstack(np.indices(first.shape, np.float32)[::-1])
    back = cv2.remap(second.copy(), target, None, cv2.INTER_LINEAR, borderValue=np.nan)
    assert np.nanmean(np.abs(back - first)) < 0.2 * np.abs(second - first).mean()


def test_the_floor_lies_at_the_labelled_height():
    walk = one(size=(240, 136))
    (rotations, positions), row, column = walk.poses(), 230, 68
    ray = rotations[0] @ [*walk.lens.rays(column, row), 1]
    point = positions[0] - ray * positions[0, 2] / ray[2]
    x, y, z = (point - positions[3]) @ rotations[3]
    expected = np.subtract(walk.lens.pixels(x / z, y / z), [column, row])
    np.testing.assert_allclose(walk.flow(0, 3)[row, column], expected, atol=1e-3)


def test_the_lines_show_the_true_pitch_and_roll():
    walk = one("waist")
    found = find_vanishing_point(grey(walk, 1)[0], fov=64)
    assert (found.pitch, found.roll) == pytest.approx(walk.angles()[0, 1:], abs=0.4)


def test_a_small_image_is_an_average_of_a_large_one():
    small, large = (clean(one(size=size), 0)[0].copy() for size in [(240, 136), (960, 544)])
    averaged = cv2.resize(large, small.shape[::-1], interpolation=cv2.INTER_AREA)
    sampled = large[1::4, 1::4]
    assert np.std(small - averaged) < np.std(sampled - averaged)
    assert np.mean(np.abs(small - averaged)) < 2.5


def test_passers_by_block_the_view_only_in_a_dynamic_background():
    def blocked(walk):
        images = walk.stage.images(walk.times[::6], shutter=0)
        return max((owner >= len(walk.stage.scenery.materials)).mean() for _, owner in images)

    assert blocked(one(background="dynamic", size=(96, 54))) > 0.08
    assert blocked(one(size=(96, 54))) == 0


def test_a_still_camera_records_noise_and_a_drifting_exposure():
    walk = one(size=(96, 54))
    walk.course.positions[:], walk.course.angles[:] = walk.course.positions[0], 0
    frames = np.array(grey(walk, 200), float)
    assert 1 < np.diff(frames, axis=0).std() < 5
    assert np.ptp(frames.mean(axis=(1, 2))) > 4
