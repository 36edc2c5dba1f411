from contextlib import suppress

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from sk_egoheight.io import MotionError, joint_angles, read_bvh, read_motion
from sk_egoheight.pose import forward_kinematics, wrap_degrees
from sk_egoheight.pose._capture.up_axis import find_up
from tests.motion_files import CASES, bone_axes, hinged_angles, rest_pose, write_bvh

RESTS = pytest.mark.parametrize(
    "rest", [rest_pose(), rest_pose(0), rest_pose(45, 30), bone_axes()], ids=["T", "I", "A", "heap"]
)
Z_UP = Rotation.from_euler("x", 90, degrees=True).as_matrix()


def free_angles(n, flexion, abduction):
    """Poses whose elbows and knees also abduct and twist, and whose limbs are near hanging."""
    rng = np.random.default_rng(1)
    angles = rng.uniform(-15, 15, (n, 10, 3))
    angles[:, 3::2, 0] = rng.uniform(*flexion, (n, 4))
    angles[:, 3::2, 1] = rng.uniform(-abduction, abduction, (n, 4))
    return angles.reshape(n, 30)


def test_a_short_take_keeps_its_hyperextended_elbow():
    clip, whole = (read_bvh(CASES / f"elbow_{name}.bvh").poses for name in ("clip", "whole"))
    assert_allclose(clip[:, 8:10], [[0, -8], [0, -12], [0, -10]], atol=1e-6)
    assert_allclose(clip, whole[:3], atol=1e-9)


@RESTS
def test_a_frame_reads_the_same_alone(tmp_path, rest):
    angles = np.vstack([free_angles(5, (-25, 60), 35), hinged_angles(3), np.eye(30)[0]])
    whole = read_bvh(write_bvh(tmp_path / "a.bvh", angles, rest)).poses
    for pose, expected in zip(angles, whole, strict=True):
        alone = read_bvh(write_bvh(tmp_path / "b.bvh", pose[None], rest), up="y").poses[0]
        assert_allclose(alone, expected, atol=1e-9)


@RESTS
def test_the_joints_stay_where_the_file_has_them(tmp_path, rest):
    angles = free_angles(50, (-40, 170), 60)
    motion = read_bvh(write_bvh(tmp_path / "a.bvh", angles, rest))
    joints = forward_kinematics(motion.poses, motion.skeleton)
    assert_allclose(joints, forward_kinematics(angles), atol=1e-5)


@pytest.mark.parametrize(("rest", "degrees"), [(rest_pose(), 1e-3), (bone_axes(), 0.5)])
def test_a_carrying_angle_is_abduction_and_no_twist(tmp_path, rest, degrees):
    angles = free_angles(50, (-10, 140), 8)
    assert_allclose(
        read_bvh(write_bvh(tmp_path / "a.bvh", angles, rest)).poses, angles, atol=degrees
    )


@RESTS
def test_twist_does_not_leap_as_a_limb_straightens(tmp_path, rest):
    angles = np.tile(free_angles(1, (0, 0), 0), (200, 1))
    angles[:, 9::6], angles[:, 10::6] = np.linspace(-8, 92, 200)[:, None], 5
    poses = read_bvh(write_bvh(tmp_path / "a.bvh", angles, rest)).poses
    assert np.abs(wrap_degrees(np.diff(poses, axis=0))).max() < 3


@pytest.mark.parametrize("name", ["end_sideways", "end_zero", "face_rig", "control"])
def test_the_head_follows_its_joint_whatever_hangs_from_it(name):
    head = read_bvh(CASES / f"head_{name}.bvh").poses[:, 3:6]
    assert_allclose(head, [[0, 0, 0], [0, 13.1, 0], [0, 26.4, 0]], atol=0.2)


def test_a_head_may_have_other_axes_than_the_spine(tmp_path):
    angles = free_angles(5, (20, 90), 5)
    path = write_bvh(tmp_path / "a.bvh", angles, bone_axes())
    header, rows = path.read_text().split("0.008333\n")
    # The head joint is turned a quarter, so that its end site points at an ear.
    header = header.replace("CHANNELS 0", "CHANNELS 1 Yrotation", 1)
    values = np.insert(np.loadtxt(rows.splitlines()), 9, 90, axis=1)
    np.savetxt(path, values, header=f"{header}0.008333", comments="")
    assert_allclose(read_bvh(path).poses[:, 3:6], angles[:, 3:6], atol=1e-3)


def test_a_y_up_rest_pose_in_a_z_up_world():
    motion = read_bvh(CASES / "z_up_motion.bvh")
    assert_allclose(motion.poses[:, :3], 0, atol=1e-6)
    assert_allclose(motion.root, [[0, 0.93, 0]] * 3, atol=0.005)


@pytest.mark.parametrize("rest", [rest_pose(), rest_pose(whole=(90, 0, 0)), bone_axes()])
@pytest.mark.parametrize("rotation", [(0, 0, 0), (90, 0, 0), (180, 0, 0), (0, 0, -90)])
def test_up_is_the_axis_along_which_the_body_stands_on_the_floor(tmp_path, rest, rotation):
    angles, world = free_angles(4, (20, 30), 5), Rotation.from_rotvec(rotation, degrees=True)
    root = world.apply([-150, 90, 200])
    motion = read_bvh(
        write_bvh(tmp_path / "a.bvh", angles, rest, world=world.as_matrix(), root=root)
    )
    assert_allclose(motion.poses[:, 1:3], angles[:, 1:3], atol=1e-3)
    assert_allclose(motion.root[:, 1], 0.9, atol=1e-5)


@pytest.mark.parametrize("world", [np.eye(3), Z_UP, Z_UP @ Z_UP])
def test_up_with_the_pelvis_kept_at_the_origin(tmp_path, world):
    angles = free_angles(4, (20, 30), 5)
    motion = read_bvh(write_bvh(tmp_path / "a.bvh", angles, world=world, root=(0, 0, 0)))
    assert_allclose(motion.poses[:, :3], angles[:, :3], atol=1e-3)


@pytest.mark.parametrize("root", [(0, 12, 0), (30, 12, 250), (0, 60, -100), (0, 60, 250)])
@pytest.mark.parametrize("yaw", [0, 90])
def test_someone_on_the_floor_or_a_bed_stays_lying(tmp_path, root, yaw):
    angles = np.zeros((2, 30))
    angles[:, :2] = yaw, 85
    motion = read_bvh(write_bvh(tmp_path / "a.bvh", angles, root=root))
    assert_allclose(motion.poses, angles, atol=1e-3)


def test_a_climber_who_may_be_lying_on_a_bed_can_be_stood_up(tmp_path):
    angles = np.zeros((2, 30))
    path = write_bvh(tmp_path / "a.bvh", angles, world=Z_UP, root=(0, 60, 200), order="XYZ")
    assert_allclose(read_motion(path, up="z").poses, angles, atol=1e-3)
    assert_allclose(joint_angles(path, up="z").trunk_flexion, 0, atol=1e-3)


def test_legs_and_spine_that_rest_side_by_side_are_no_standing_body(tmp_path):
    # As in LaFAN1, whose thighs have the spine's direction and the opposite left.
    angles = free_angles(5, (5, 15), 5)
    rest = bone_axes()
    rest[2:] = Rotation.from_euler("x", 180, degrees=True).as_matrix() @ rest[2:]
    assert_allclose(read_bvh(write_bvh(tmp_path / "a.bvh", angles, rest)).poses, angles, atol=0.5)


@pytest.mark.parametrize(("world", "root"), [(Z_UP, (0, -200, 12)), (np.eye(3), (0, 0, 0))])
def test_someone_who_never_stands(tmp_path, world, root):
    angles = np.zeros((3, 30))
    angles[:, :2] = [90, 85], [90, 85], [0, 85]
    motion = read_bvh(write_bvh(tmp_path / "a.bvh", angles, world=world, root=root))
    assert_allclose(motion.poses, angles, atol=1e-3)


def test_a_body_under_the_floor_of_its_rest_pose_is_not_laid_down(tmp_path):
    angles = np.zeros((2, 30))
    angles[:, 1] = 35
    path = write_bvh(tmp_path / "a.bvh", angles, world=Z_UP, root=(0, -250, 200), order="XYZ")
    with pytest.raises(MotionError, match=r"a\.bvh: cannot tell which way is up.*up='z'"):
        read_bvh(path)
    assert_allclose(read_bvh(path, up="z").poses, angles, atol=1e-3)


@pytest.mark.parametrize("trial", ["01_02", "01_05", "01_06", "01_08", "01_12"])
def test_no_second_of_real_climbing_gets_the_wrong_vertical(real_data, trial):
    motion = read_motion(real_data / "mocap" / "varied" / f"{trial}.amc")
    joints = forward_kinematics(motion.poses, motion.skeleton, motion.root)
    clips, n_right = np.split(joints, range(30, len(joints), 30))[:-1], 0
    for clip in clips:
        for world, rest, up in (np.eye(3), "y", "y"), (Z_UP, "z", "z"), (Z_UP, None, "z"):
            with suppress(ValueError):
                assert find_up((clip - clip[0, 0]) @ world.T, rest) == up
                assert find_up(clip @ world.T, rest) == up
                n_right += 1
    assert n_right > 0.95 * 3 * len(clips)


def body(pitch=0, hips=0, root=(0, 0, 0), yaw=0):
    angles = np.zeros((2, 30))
    angles[:, :2], angles[:, [18, 24]] = (yaw, pitch), hips
    return forward_kinematics(angles, root=root)


@pytest.mark.parametrize(("world", "up"), [(np.eye(3), "y"), (Z_UP, "z")])
@pytest.mark.parametrize("rest", [None, "y"])
@pytest.mark.parametrize("yaw", [0, 90, 180, 270])
@pytest.mark.parametrize(
    "pose",
    [
        {"pitch": 30, "hips": 0},  # leaning, with the origin at the pelvis
        {"pitch": -90, "root": (1.5, 0.07, 1.5)},  # supine
        {"pitch": -90, "root": (-1.5, 0.07, -1.5)},
        {"hips": 90, "root": (1.5, 0.07, -1.5)},  # sitting on the floor
    ],
)
def test_postures_whose_longest_axis_is_not_the_vertical(world, up, rest, yaw, pose):
    # Lying along a rest pose's vertical may also be standing above the floor.
    may_refuse = rest not in (None, up) and yaw in (0, 180) and "root" in pose
    with suppress(*[ValueError] * may_refuse):
        assert find_up(body(**pose, yaw=yaw) @ world.T, rest) == up


def test_someone_who_lies_with_their_feet_at_zero_is_not_stood_up():
    with pytest.raises(ValueError, match=r"cannot tell which way is up.*up='y' or up='z'"):
        find_up(body(pitch=90, root=(1, 0.07, 0.92)))


def test_a_pelvis_that_starts_at_the_origin_is_on_no_floor():
    walk = forward_kinematics(np.zeros((9, 30)), root=np.linspace((0, 0, 0), (0, 0.3, 0), 9))
    assert find_up(walk @ Z_UP.T, "y") == "z"


@pytest.mark.parametrize("depth", [0.2, 0.3, 0.6])
def test_standing_off_the_floor_is_not_lying_across_the_rest_pose(depth):
    assert find_up(body(root=(0.1, 1.6, depth)), "y") == "y"
