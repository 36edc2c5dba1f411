from dataclasses import replace

import numpy as np
import pytest

from sk_egoheight.geometry._camera import Camera, nearest_rotation
from sk_egoheight.geometry._odometry.reconstruction import reconstruct
from tests.geometry.synthetic import CAMERA, tracks_of, trajectory

SHAPE = CAMERA.height, CAMERA.width


def path_error(found, truth):
    """After the best similarity, as a share of the path's extent."""
    ours, theirs = (c - c.mean(0) for c in (found.trajectory.centres, truth.centres[found.frames]))
    ours = ours @ nearest_rotation(ours.T @ theirs)
    ours *= (ours * theirs).sum() / (ours**2).sum()
    return np.linalg.norm(ours - theirs, axis=1).max() / np.linalg.norm(np.ptp(theirs, axis=0))


@pytest.mark.parametrize("velocity", [(0, 0, 0.1), (0, 0, -0.1), (0.1, 0, 0), (-0.06, -0.02, 0.06)])
def test_any_direction_of_travel_gives_one_map(velocity):
    truth = trajectory(velocity)
    (found,) = reconstruct(tracks_of(truth, keyframe_step=2, moving=0.2), SHAPE, CAMERA.fov)
    np.testing.assert_array_equal(found.frames, np.arange(len(truth)))
    assert path_error(found, truth) < 0.005


def test_the_scale_lasts_through_a_stop():
    walk = trajectory(count=50)
    truth = replace(walk, centres=walk.centres[np.r_[:20, [20] * 4, 20:46]])
    (found,) = reconstruct(tracks_of(truth), SHAPE, CAMERA.fov)
    assert path_error(found, truth) < 0.005


def test_a_turn_on_the_spot_is_no_travel():
    truth = replace(trajectory(yaw_rate=0.03), centres=np.zeros((40, 3)))
    assert reconstruct(tracks_of(truth), SHAPE, CAMERA.fov) == []


@pytest.mark.parametrize(("fov", "k1"), [(50, 0.0), (80, 0.05), (120, 0.3)])
def test_the_lens_is_found_within_its_error(fov, k1):
    camera = Camera.from_fov(SHAPE, fov, k1)
    (found,) = reconstruct(tracks_of(trajectory(yaw_rate=0.01, camera=camera)), SHAPE, None)
    assert abs(np.log(found.lens.camera.focal / camera.focal)) < found.lens.focal_error < 0.05
    assert found.lens.camera.k1 == pytest.approx(k1, abs=0.01)
    assert not found.zooms


@pytest.mark.parametrize("offset", [(0, 0), (0, -50), (60, 30)])
def test_the_principal_point_is_found_where_it_is_off_centre(offset):
    camera = replace(CAMERA, offset=offset)
    (found,) = reconstruct(tracks_of(trajectory(yaw_rate=0.01, camera=camera)), SHAPE, None)
    assert found.lens.camera.offset == pytest.approx(offset, abs=3 if any(offset) else 0.01)
    assert found.lens.camera.focal == pytest.approx(camera.focal, rel=0.02)


def test_a_stated_fov_is_used_and_the_measured_one_kept():
    (found,) = reconstruct(tracks_of(trajectory(yaw_rate=0.01)), SHAPE, 60)
    assert found.trajectory.camera.fov == pytest.approx(60, abs=1)
    assert found.lens.camera.fov == pytest.approx(CAMERA.fov, abs=1)
