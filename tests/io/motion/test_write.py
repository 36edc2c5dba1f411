from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sk_egoheight import (
    ANGLE_NAMES,
    JOINT_NAMES,
    Motion,
    MotionError,
    Skeleton,
    forward_kinematics,
    joint_angles,
    joint_motion,
    read_mot,
    read_motion,
    write_motion,
)

SUFFIXES = [".trc", ".mot", ".bvh"]
TIMES = np.arange(30) / 30


def exercise(times=TIMES, yaw=0):
    """Angles, roots and joints of a smooth movement in which no two limbs do the same."""
    rng = np.random.default_rng(0)
    angles = rng.uniform(-25, 25, 30) * np.sin(3 * times[:, None] + rng.uniform(0, 6, 30))
    for hinge in range(9, 30, 6):
        angles[:, hinge : hinge + 3] = (angles[:, hinge : hinge + 3] + 60) * (1, 0, 0)
    angles[:, 0] += yaw
    root = np.column_stack([times, 0.9 + 0 * times, 2 - times / 2])
    return angles, root, forward_kinematics(angles, root=root)


def written(motion, path):
    write_motion(motion, path)
    return read_motion(path)


def direction(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("kind", ["joints", "angles", "angles alone"])
def test_a_body_reads_back(tmp_path, suffix, kind):
    angles, root, joints = exercise(yaw=160)
    motion = {
        "joints": joint_motion(TIMES, joints),
        "angles": Motion(TIMES, angles, ANGLE_NAMES, "deg", Skeleton().scaled(0.8), root),
        "angles alone": Motion(TIMES, angles, ANGLE_NAMES, "deg"),
    }[kind]
    again = joint_angles(written(motion, tmp_path / f"body{suffix}"))
    np.testing.assert_allclose(again.index, TIMES, atol=1e-6)
    np.testing.assert_allclose(again.iloc[:, :-1], joint_angles(joints).iloc[:, :-1], atol=0.02)


@pytest.mark.parametrize("yaw", [0, 100, 190, 270])
def test_mot_poses_opensims_model_on_the_trc(tmp_path, yaw):
    joints = exercise(yaw=yaw)[2]
    joints[:, 2:8] += (0.03, 0.02, 0) * np.array([1, 1, 1, -1, -1, -1])[:, None]
    mot, trc = (
        written(joint_motion(TIMES, joints), tmp_path / name) for name in ("a.mot", "a.trc")
    )
    q = dict(zip(mot.target_names, mot.poses.T, strict=True))
    at = dict(zip(JOINT_NAMES, trc.poses.reshape(-1, 15, 3).swapaxes(0, 1), strict=True))
    assert np.abs(q["pelvis_rotation"]).max() < 90

    def ball(names, mirror=1):
        angles = np.column_stack([q[name] for name in names.split()]) * (1, mirror, mirror)
        return Rotation.from_euler("ZXY", angles, degrees=True)

    pelvis = ball("pelvis_tilt pelvis_list pelvis_rotation")
    torso = pelvis * ball("lumbar_extension lumbar_bending lumbar_rotation")
    hips = mot.root + pelvis.apply([-0.056276, -0.07849, 0])
    np.testing.assert_allclose(hips, at["pelvis"], atol=1e-3)
    for side, mirror in (("right", 1), ("left", -1)):
        s = side[0]
        femur = pelvis * ball(f"hip_flexion_{s} hip_adduction_{s} hip_rotation_{s}", mirror)
        tibia = femur * Rotation.from_euler("Z", -q[f"knee_angle_{s}"][:, None], degrees=True)
        humerus = torso * ball(f"arm_flex_{s} arm_add_{s} arm_rot_{s}", mirror)
        ulna = humerus * Rotation.from_euler("Z", q[f"elbow_flex_{s}"][:, None], degrees=True)
        bones = {"hip knee": femur, "knee ankle": tibia}
        for ends, bone in (bones | {"shoulder elbow": humerus, "elbow wrist": ulna}).items():
            start, end = (at[f"{side}_{name}"] for name in ends.split())
            np.testing.assert_allclose(bone.apply([0, -1, 0]), direction(end - start), atol=1e-4)


@pytest.mark.parametrize("knee", [-8, 0, 8])
def test_a_nearly_straight_knee_does_not_turn_the_hip(tmp_path, knee):
    angles = np.zeros((30, 30))
    angles[:, ANGLE_NAMES.index("right_lower_leg_flexion")] = knee
    joints = forward_kinematics(angles) + np.random.default_rng(0).normal(0, 0.003, (30, 15, 3))
    mot = written(joint_motion(TIMES, joints), tmp_path / "a.mot")
    q = dict(zip(mot.target_names, mot.poses.T, strict=True))
    assert np.abs(q["hip_rotation_r"]).max() < 10
    assert q["knee_angle_r"].mean() == pytest.approx(knee, abs=0.5)


def test_another_reader_finds_the_joints_in_bvh(tmp_path):
    bvhio = pytest.importorskip("bvhio")
    joints = exercise(yaw=170)[2]
    joints[3] = np.nan
    write_motion(joint_motion(TIMES, joints), tmp_path / "a.bvh")
    hips = bvhio.readAsHierarchy(str(tmp_path / "a.bvh"))
    ends = {"Neck": 1, "LeftHand": 4, "RightHand": 7, "LeftFoot": 10, "RightFoot": 13}
    for frame, shown in ((0, 0), (3, 2), (29, 29)):
        places = {j.Name: list(j.PositionWorld) for j, *_ in hips.loadPose(frame).layout()}
        expected = 100 * joints[shown, list(ends.values())]
        np.testing.assert_allclose([places[name] for name in ends], expected, atol=0.01)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_gap_stays_a_gap_on_the_same_clock(tmp_path, suffix):
    joints = exercise()[2]
    joints[[0, 10, 11, 12, 29]] = np.nan
    path = tmp_path / f"gaps{suffix}"
    knees = joint_angles(written(joint_motion(TIMES, joints), path)).left_knee_flexion.dropna()
    np.testing.assert_allclose(knees.index, TIMES[np.isfinite(joints[:, 0, 0])], atol=1e-6)
    assert ("nan" in path.read_text().lower()) == (suffix == ".trc")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_uneven_and_repeated_times(tmp_path, suffix):
    steps = np.random.default_rng(0).choice([1 / 60, 1 / 30, 1 / 24, 0], 40)
    times = np.cumsum([0, *steps[:20], 0.5, *steps[20:]])
    again = joint_angles(written(joint_motion(times, exercise(times)[2]), tmp_path / f"a{suffix}"))
    clock, knees = again.index.to_numpy(), again.left_knee_flexion
    assert clock[-1] == pytest.approx(times[-1], abs=1e-5)
    assert not ((clock > times[20] + 0.01) & (clock < times[21] - 0.01) & knees.notna()).any()
    assert knees.count() > 20
    errors = knees.to_numpy() - joint_angles(exercise(clock)[2]).left_knee_flexion
    assert errors.abs().max() < 0.3


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_single_frame(tmp_path, suffix):
    motion = joint_motion([0], exercise()[2][:1])
    assert len(written(motion, tmp_path / f"one{suffix}").poses) == 1


def test_other_targets_keep_their_names(tmp_path):
    values = np.arange(1.0, 91).reshape(30, 3)
    points = Motion(TIMES, values, ("bat tip_x", "bat tip_y", "bat tip_z"), "m")
    angles = Motion(TIMES, values, ("knee", "hip", "left ankle"), "deg")
    for motion, name in ((points, "a.trc"), (angles, "a.mot")):
        again = written(motion, tmp_path / name)
        assert again.target_names == tuple(n.replace(" ", "_") for n in motion.target_names)
        np.testing.assert_allclose(again.poses, values)
    for motion, name in (
        (points, "b.mot"),
        (points, "b.bvh"),
        (angles, "b.trc"),
        (angles, "b.bvh"),
    ):
        with pytest.raises(MotionError, match=rf"{name}.*(no hip joint centres|place no body)"):
            write_motion(motion, tmp_path / name)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("a.fbx", {}, "can be written as"),
        ("a.trc", {"times": None}, "no times"),
        ("a.mot", {"times": TIMES[::-1]}, "do not increase"),
        ("a.trc", {"unit": ""}, "no unit"),
        ("a.bvh", {"poses": np.full((30, 45), np.nan)}, "no frame has a pose"),
        ("a.bvh", {"times": np.append(TIMES[:-1], 1e7)}, "1,000,000 frames"),
    ],
)
def test_a_refusal_leaves_the_old_file(tmp_path, name, change, cause):
    (tmp_path / name).write_text("old")
    with pytest.raises(MotionError, match=f"{name}.*{cause}"):
        write_motion(replace(joint_motion(TIMES, exercise()[2]), **change), tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def storage(tmp_path, header, names, rows="0 0.5 0.93", suffix=".mot"):
    path = tmp_path / f"q{suffix}"
    path.write_text("\r\n".join([header, "endheader", "time\t" + "\t".join(names.split()), rows]))
    return path


@pytest.mark.parametrize(
    ("header", "names", "suffix", "knee"),
    [
        ("inDegrees=yes", "knee_angle_r pelvis_ty", ".mot", 0.5),
        ("name old.mot\ndatarows 1", "knee_angle_r pelvis_ty", ".mot", 0.5),
        ("inDegrees=no", "knee_angle_r pelvis_ty", ".mot", 28.648),
        (
            "inDegrees=no",
            "/jointset/k/knee_angle_r/value /jointset/g/pelvis_ty/value",
            ".sto",
            28.648,
        ),
    ],
)
def test_translations_are_no_angles(tmp_path, header, names, suffix, knee):
    motion = read_motion(storage(tmp_path, header, names, suffix=suffix))
    assert motion.target_names == ("knee_angle_r",)
    assert motion.poses.round(3).tolist() == [[knee]]
    assert motion.root.tolist() == [[0, 0.93, 0]]


def test_an_empty_cell_in_storage_is_a_gap(tmp_path):
    path = storage(tmp_path, "inDegrees=yes", "knee hip", "0\t\t2\n1\t3\t \n2\t4\t5\t")
    np.testing.assert_equal(read_mot(path).poses, [[np.nan, 2], [3, np.nan], [4, 5]])


def test_storage_cut_after_its_last_tab_has_no_gap_there(tmp_path):
    rows = "0\t1\t2\n1\t3\t"
    with pytest.raises(MotionError, match="must hold 3 numbers"):
        read_mot(storage(tmp_path, "inDegrees=yes", "knee hip", rows))
    assert np.isnan(
        read_mot(storage(tmp_path, "inDegrees=yes", "knee hip", rows + "\n")).poses[1, 1]
    )


def test_storage_may_mix_tabs_and_spaces_and_end_its_rows_in_a_tab(tmp_path):
    path = storage(tmp_path, "inDegrees=yes", "knee hip", "0\t1 2\t\n1\t3 4\t\n")
    assert read_mot(path).poses.tolist() == [[1, 2], [3, 4]]


def test_mocos_multipliers_are_no_angles(tmp_path):
    path = storage(tmp_path, "inDegrees=no", "/jointset/k/knee_angle_r/value lambda_cid3_p0")
    assert read_mot(path).target_names == ("knee_angle_r",)


@pytest.mark.parametrize(
    ("header", "names", "rows", "cause"),
    [
        ("inDegrees=yes", "ground_force_vx ground_torque_y", "0 1 2", "no joint angles"),
        ("inDegrees=no", "soleus_r add_long_r", "0 1 2", "no joint angles"),
        ("inDegrees=no", "knee_angle_r_moment /jointset/k/knee_angle_r/speed", "0 1 2", "no joint"),
        ("Speeds\ninDegrees=yes", "knee_angle_r pelvis_ty", "0 1 2", "holds speeds"),
        ("Accelerations\ninDegrees=yes", "knee_angle_r pelvis_ty", "0 1 2", "holds accelerations"),
        ("Positions\ninDegrees=yes", "pelvis_X pelvis_Ox", "0 1 2", "holds positions"),
        ("Inverse Dynamics\ninDegrees=no", "r_shoulder_elev r_elbow_flex", "0 1 2", "dynamics"),
        ("emg\ninDegrees=yes", "soleus_r flex_dig_r", "0 1 2", "no joint angles"),
        ("DataType=Quaternion", "pelvis_imu", "0 1,0,0,0", "holds quaternion"),
        ("version=1", "knee_angle_r pelvis_ty", "0 1 2", "must say inDegrees"),
        ("nRows=2\ninDegrees=yes", "knee hip", "0 1 2", "1 of its 2 rows"),
        ("inDegrees=yes", "knee hip", "0 1 2\n1 1", "must hold 3 numbers"),
        ("inDegrees=yes", "knee hip", "1 1 2\n0 1 2", "do not increase"),
    ],
)
def test_unusable_storage_is_named(tmp_path, header, names, rows, cause):
    with pytest.raises(MotionError, match=f"q.sto.*{cause}"):
        read_mot(storage(tmp_path, header, names, rows, ".sto"))


@pytest.mark.parametrize(
    "names", ["hip_adduction_r arm_add_r", "lumbar_extension lumbar_bending", "pro_sup deviation"]
)
def test_opensims_coordinates_are_angles_under_any_title(tmp_path, names):
    path = storage(tmp_path, "trial\ninDegrees=yes", names, "0 1 2", ".mot")
    assert read_mot(path).poses.tolist() == [[1, 2]]


def test_a_time_that_a_simulation_repeats_is_kept_once(tmp_path):
    path = storage(tmp_path, "Speeds up hill", "knee_angle_r", "0 1\n0.1 2\n0.1 2\n0.2 3")
    assert read_mot(path).times.tolist() == [0, 0.1, 0.2]


def test_pose2sims_spine_moves_the_trunk(tmp_path):
    names = "pelvis_tilt L5_S1_Flex_Ext L4_L5_Flex_Ext L5_S1_Lat_Bending L5_S1_axial_rotation"
    same = "pelvis_tilt lumbar_extension lumbar_bending lumbar_rotation"
    found = joint_angles(storage(tmp_path, "", names, "0 -5 -10 -15 8 20"))
    expected = joint_angles(storage(tmp_path, "", same, "0 -5 -25 8 20"))
    assert found.trunk_flexion.iloc[0] == pytest.approx(30)
    np.testing.assert_allclose(found, expected)
