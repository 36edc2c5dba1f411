"""Video that plays sideways or upside down, against people who do lie down."""

import numpy as np
import pytest

from sk_egoheight import Video, estimate_pose, euler_to_matrix
from sk_egoheight.features._keypoints.tracking import KeypointTrack
from sk_egoheight.inference._poses.upright import find_upright
from tests.figures import HEIGHT, WIDTH, backdrop, keypoints_of, on_camera_axes, performance

ROOM = performance()[1]
LEAN = ["trunk_flexion", "trunk_lateral_flexion"]


def turned(keypoints, quarters, pan=0):
    """Estimate the pose in the video as it plays after so many turns to the left."""
    keypoints, sides = keypoints.copy(), (WIDTH, HEIGHT)
    for _ in range(quarters):
        keypoints[..., :2] = keypoints[..., 1::-1] * (1, -1) + (0, sides[0])
        sides = sides[::-1]
    frames = np.rot90(backdrop(len(keypoints), pan=pan).source, quarters, (1, 2))
    return estimate_pose(Video(frames, fps=20), keypoints=keypoints)


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_walk_is_the_same_however_it_plays(quarters):
    keypoints = keypoints_of(on_camera_axes(ROOM, 30))
    found, upright = turned(keypoints, quarters), turned(keypoints, 0)
    np.testing.assert_allclose(found.angles, upright.angles, atol=0.1)
    np.testing.assert_allclose(found.position, upright.position, atol=0.01)
    np.testing.assert_allclose(found.steps.length_m, upright.steps.length_m, atol=0.01)
    roll = euler_to_matrix([0, 0, 90 * quarters], "XYZ")
    np.testing.assert_allclose(found.joints, upright.joints @ roll, atol=0.001)


def test_a_moving_camera_cannot_tell_but_the_limbs_hold():
    keypoints = keypoints_of(on_camera_axes(ROOM, 30))
    found, upright = (turned(keypoints, quarters, pan=2) for quarters in (1, 0))
    assert (found.is_up_known, upright.is_up_known) == (False, True)
    assert found.angles[LEAN].isna().all(axis=None)
    assert found.angles_std[LEAN].isna().all(axis=None)
    limbs = found.angles.columns.drop(LEAN)
    np.testing.assert_allclose(found.angles[limbs], upright.angles[limbs], atol=0.1)


@pytest.mark.parametrize("exercise", ["rest", "push-up"])
def test_someone_on_the_floor_is_not_stood_up(exercise):
    standing = performance("box")[1][0]
    standing = standing - standing[[10, 13]].mean(axis=0)
    tips = 75 + 8 * np.sin(np.arange(60) / 4) * (exercise == "push-up")
    room = standing @ euler_to_matrix(np.outer(tips, (1, 0, 0)), "XYZ").swapaxes(1, 2)
    room[:, [4, 7]] = room[0, [4, 7]]  # The hands stay put.
    found = turned(keypoints_of(on_camera_axes(room, 90)), 0)
    assert found.has_person.all()
    assert found.angles[LEAN].isna().all(axis=None)
    assert np.isnan(found.position).all()
    across, height = np.ptp(found.room_joints[0, :-1], axis=0)[:2]
    assert across > 1.5 * height


def test_a_wide_lunge_is_not_taken_for_sideways_video():
    keypoints = keypoints_of(on_camera_axes(ROOM[:1] - ROOM[0, 0] * (1, 0, 1)), 0).repeat(40, 0)
    hips = keypoints[0, 11:13, :2].mean(axis=0)
    leg = np.linalg.norm(keypoints[0, 15, :2] - hips)
    keypoints[:, 13:, :2] = hips + leg * np.array(
        [(0.4, 0.3), (-0.4, 0.3), (0.75, 0.6), (-0.6, 0.6)]
    )
    sway = 0.15 * leg * np.sin(np.arange(40) / 4)[:, None]
    keypoints[:, [*range(5, 13), 14, 16], 0] += sway
    track = KeypointTrack(np.arange(40), keypoints, None, np.ones(40, bool), np.zeros(2))
    np.testing.assert_array_equal(find_upright(track, np.arange(40) / 20).axes, np.eye(3))
