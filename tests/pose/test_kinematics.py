import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from sk_egoheight.pose import (
    ANGLE_NAMES,
    JOINT_NAMES,
    CameraCalibration,
    Skeleton,
    angles_to_rotations,
    euler_to_matrix,
    forward_kinematics,
    matrix_to_euler,
    rotations_to_angles,
    wrap_degrees,
)

ORDERS = st.sampled_from(["XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"])
ANY_ANGLE = st.floats(-720, 720) | st.sampled_from([-180.0, -90.0, 90.0, 180.0])


def joints_with(**angles):
    pose = [angles.get(name, 0) for name in ANGLE_NAMES]
    return dict(zip(JOINT_NAMES, forward_kinematics(pose), strict=True))


@given(st.floats(-1e6, 1e6) | ANY_ANGLE)
def test_wrapping_keeps_the_direction(angle):
    wrapped = wrap_degrees(angle)
    assert -180 <= wrapped < 180
    assert wrap_degrees(wrapped) == wrapped
    assert_allclose(np.exp(1j * np.radians(wrapped)), np.exp(1j * np.radians(angle)), atol=1e-9)


@given(arrays(float, 3, elements=ANY_ANGLE), ORDERS)
def test_euler_angles_agree_with_scipy_and_survive_gimbal_lock(angles, order):
    matrix = euler_to_matrix(angles, order)
    assert_allclose(matrix, Rotation.from_euler(order, angles, degrees=True).as_matrix(), atol=1e-9)
    assert_allclose(euler_to_matrix(matrix_to_euler(matrix, order), order), matrix, atol=1e-6)


@given(arrays(float, (2, 10, 3), elements=st.floats(-179, 179)))
def test_angles_round_trip(angles):
    angles = (angles * [1, 0.49, 1]).reshape(2, 30)
    assert_allclose(rotations_to_angles(angles_to_rotations(angles)), angles, atol=1e-8)


@given(arrays(float, (2, 30), elements=ANY_ANGLE), st.floats(0.5, 2))
def test_any_pose_keeps_the_skeleton(angles, size):
    body = Skeleton().scaled(size)
    joints = forward_kinematics(angles, body, root=[[1, 2, 3], [4, 5, 6]])
    measured = Skeleton.from_joints(joints, angles_to_rotations(angles)[:, 0])
    assert_allclose(measured.lengths, body.lengths)
    assert_allclose(measured.sockets, body.sockets, atol=1e-9)
    assert_allclose(joints[:, 0], [[1, 2, 3], [4, 5, 6]])


@pytest.mark.parametrize(("side", "outward"), [("left", 1), ("right", -1)])
def test_signs_are_anatomical(side, outward):
    knee, ankle, wrist = (f"{side}_{joint}" for joint in ("knee", "ankle", "wrist"))
    assert joints_with(**{f"{side}_upper_leg_flexion": 90})[knee][2] == pytest.approx(0.42)
    assert joints_with(**{f"{side}_lower_leg_flexion": 90})[ankle][2] == pytest.approx(-0.42)
    assert joints_with(**{f"{side}_lower_arm_flexion": 90})[wrist][2] == pytest.approx(0.26)
    hanging = joints_with(**{f"{side}_upper_arm_abduction": -35})
    assert_allclose(hanging[wrist], [0.18 * outward, -0.09, 0], atol=1e-9)


def test_yaw_turns_left_and_pitch_leans_forward():
    assert_allclose(joints_with(torso_yaw=90, torso_pitch=90)["neck"], [0.5, 0, 0], atol=1e-9)


def test_wrong_shapes_are_refused():
    with pytest.raises(ValueError, match="30 angles"):
        forward_kinematics(np.zeros((4, 45)))
    with pytest.raises(ValueError, match="order"):
        euler_to_matrix([0, 0, 0], "XYX")
    with pytest.raises(ValueError, match="lengths"):
        Skeleton(np.ones(9))


def test_projection_agrees_with_opencv():
    points = np.random.default_rng(0).uniform(-1, 1, (20, 3))
    rotation, translation = np.array([0.2, -0.4, 0.1]), np.array([0.1, 0.2, 4.0])
    matrix = np.array([[700.0, 0, 300], [0, 690, 230], [0, 0, 1]])
    distortion = np.array([-0.3, 0.1, 0.002, -0.007, 0.05])
    camera = CameraCalibration(matrix, cv2.Rodrigues(rotation)[0], translation, distortion)
    expected = cv2.projectPoints(points, rotation, translation, matrix, distortion)[0][:, 0]
    assert_allclose(camera.project(points), expected)
    assert np.isnan(camera.project([0, 0, -50])).all()
