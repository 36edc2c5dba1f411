import json
import subprocess
import sys
import warnings

import ezc3d
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from sk_egoheight import (
    ANGLE_NAMES,
    CLINICAL_ANGLE_NAMES,
    JOINT_NAMES,
    Motion,
    MotionError,
    PoseEstimate,
    Skeleton,
    Video,
    clinical_angles,
    euler_to_matrix,
    forward_kinematics,
    joint_angles,
    joint_motion,
    load_poses,
    read_motion,
    write_motion,
)
from sk_egoheight.cli._poses import pose
from sk_egoheight.inference._poses.outcome import save_poses
from sk_egoheight.pose._capture.joint_names import match_centres
from tests.io.motion.test_write import TIMES, exercise
from tests.motion_files import write_c3d, write_trc

ANGLES, ROOT, JOINTS = exercise()
LIMBS, COCO = JOINTS[:, 2:14], JOINT_NAMES[2:14]


def sided(words, sides="LR"):
    words = words.split()
    return [side + word for limb in (words[:3], words[3:]) for side in sides for word in limb]


THEIA = sided("uarm_4X4 larm_4X4 hand_4X4 thigh_4X4 shank_4X4 foot_4X4", ["l_", "r_"])


def points(positions, names):
    columns = tuple(f"{name}_{axis}" for name in names for axis in "xyz")
    return Motion(TIMES, positions.reshape(len(positions), -1), columns, "m")


@pytest.mark.parametrize(
    "names",
    [
        COCO,
        sided("Shoulder Elbow Wrist Hip Knee Ankle"),
        sided("SJC EJC WJC HJC KJC AJC", ["Anna:L", "Anna:R"]),
        sided("HUP HUO RAO FEP FEO TIO"),
    ],
)
def test_centres_are_found_among_skin_markers(names):
    markers = ["LKNE", "LThigh", "r_knee_study", "RSHO"]
    found = joint_angles(points(np.hstack([LIMBS[:, :4] + 0.1, LIMBS]), [*markers, *names]))
    assert tuple(found) == CLINICAL_ANGLE_NAMES
    np.testing.assert_allclose(found, clinical_angles(JOINTS), atol=1e-6)


@pytest.mark.parametrize("angles", [(90, 0, 0), (-90, 0, 0), (180, 0, 0), (0, 0, 90)])
def test_any_axis_can_be_up(angles):
    turned = LIMBS @ euler_to_matrix(angles, "XYZ").T + (0, 1.4, 0)
    np.testing.assert_allclose(joint_angles(points(turned, COCO)), joint_angles(JOINTS), atol=1e-6)


def test_someone_on_the_floor_is_not_stood_up():
    prone = forward_kinematics([[0, 90, *[0] * 28]], root=(3, 0.15, 3))
    assert joint_angles(prone).trunk_flexion[0] == pytest.approx(90)
    assert joint_angles(prone + 5, up="y").trunk_flexion[0] == pytest.approx(90)


def test_someone_on_a_bed_is_not_stood_up():
    supine = forward_kinematics([[0, -90, *[0] * 28]], root=(3, 0.7, 3))
    assert joint_angles(supine).trunk_flexion[0] == pytest.approx(-90)
    prone = forward_kinematics([[0, 90, *[0] * 28]], root=(3, 0.7, 3))  # Or a climber, with z up.
    with pytest.raises(ValueError, match=r"cannot tell which way is up.*up='y'"):
        joint_angles(prone)
    assert joint_angles(prone, up="y").trunk_flexion[0] == pytest.approx(90)


def test_centres_on_a_bed_with_no_unit_are_not_taken_for_angles(tmp_path):
    prone = forward_kinematics([[0, 90, *[0] * 28]], root=(3, 0.7, 3))[:, 2:14]
    table = pd.DataFrame(prone.reshape(1, -1), columns=points(LIMBS, COCO).target_names)
    table.to_csv(path := tmp_path / "a.csv", index=False)
    with pytest.raises(MotionError, match="which way is up"):
        read_motion(path, angular=True)
    assert read_motion(path, angular=True, up="y").target_names == ANGLE_NAMES


def test_a_walker_who_passes_the_origin_is_not_laid_down():
    root = np.linspace((0, 0, -1.9), (0, 0, 2.1), 9)
    walk = forward_kinematics(np.zeros((9, 30)), root=root)
    np.testing.assert_allclose(joint_angles(walk).trunk_flexion, 0, atol=1e-6)


def test_legs_alone_give_the_knees():
    found = joint_angles(points(LIMBS[:, 6:], COCO[6:])).dropna(axis=1)
    assert list(found) == ["left_knee_flexion", "right_knee_flexion"]


def test_a_rigid_torso_has_no_rotation_to_measure():
    found = joint_angles(Motion(TIMES, ANGLES, ANGLE_NAMES, "deg"))
    assert list(found.columns[found.isna().any()]) == ["trunk_rotation"]


def test_points_that_would_give_wrong_angles_are_refused(tmp_path):
    trochanters = LIMBS.copy()
    trochanters[:, [6, 9]] += (LIMBS[:, [6, 9]] - LIMBS[:, [9, 6]]) / 2
    for positions, names, cause in [
        (LIMBS, sided("SHO ELB WRA ASI KNE ANK"), "skin markers"),
        (trochanters, COCO, "skin markers"),
        (LIMBS * (1, 1, -1), COCO, "left-handed"),
        (np.hstack([LIMBS, LIMBS]), [f"{p}:{n}" for p in "AB" for n in COCO], "several points"),
    ]:
        write_trc(tmp_path / "walk.trc", positions, names)
        with pytest.raises(MotionError, match=f"walk.trc.*{cause}"):
            joint_angles(tmp_path / "walk.trc")


def test_other_names_can_be_given():
    names = [name.replace("left_knee", "GenouG") for name in COCO]
    assert joint_angles(points(LIMBS, names)).left_knee_flexion.isna().all()
    found = joint_angles(points(LIMBS, names), joints={"left_knee": "GenouG"})
    np.testing.assert_allclose(found.left_knee_flexion, ANGLES[:, 21])


@pytest.mark.parametrize("name", ["a.trc", "a.c3d", "a.csv"])
def test_centres_give_the_30_angles(tmp_path, name):
    path, z_up = tmp_path / name, LIMBS @ euler_to_matrix([90, 0, 0], "XYZ").T
    if name == "a.csv":
        motion = points(z_up, COCO)
        pd.DataFrame(motion.poses, pd.Index(TIMES, name="time"), motion.target_names).to_csv(path)
    else:
        (write_trc if name == "a.trc" else write_c3d)(path, 1000 * z_up, COCO, rate=30)
    motion = read_motion(path, angular=True)
    assert motion.target_names == ANGLE_NAMES
    assert np.isnan(motion.poses[:, 3:6]).all()
    np.testing.assert_allclose(
        *(np.delete(a, [3, 4, 5], 1) for a in (motion.poses, ANGLES)), atol=0.02
    )
    if name != "a.csv":
        np.testing.assert_allclose(motion.root, ROOT, atol=1e-4)
        np.testing.assert_allclose(motion.skeleton.lengths[1:], Skeleton().lengths[1:], atol=1e-4)
    data = load_poses(np.zeros((30, 8, 8), np.uint8), path, fps=30, angular=True)
    assert data.angular
    assert data.poses.shape == (30, 27)


def test_theias_segments_start_at_the_joint_centres(tmp_path):
    segments = np.tile(np.eye(4), (30, 12, 1, 1))
    segments[..., :3, 3] = 1000 * LIMBS
    c3d = ezc3d.c3d()
    c3d["parameters"]["POINT"]["RATE"]["value"] = [30]
    c3d.add_parameter("ROTATION", "LABELS", THEIA)
    c3d["data"]["points"] = np.ones((4, 0, 30))
    c3d["data"]["rotations"] = segments.transpose(2, 3, 1, 0)
    c3d.write(str(tmp_path / "pose.c3d"))
    found = joint_angles(tmp_path / "pose.c3d")
    np.testing.assert_allclose(found.index, TIMES)
    np.testing.assert_allclose(found, clinical_angles(JOINTS), atol=0.01)


def test_a_table_of_euler_angles_is_not_taken_for_centres(tmp_path):
    columns = points(LIMBS, COCO).target_names
    values = np.random.default_rng(0).uniform(-60, 60, (30, 36))
    pd.DataFrame(values, pd.Index(TIMES, name="time"), columns).to_csv(tmp_path / "a.csv")
    np.testing.assert_allclose(read_motion(tmp_path / "a.csv", angular=True).poses, values)


def test_real_captures(real_data):
    balancing = joint_angles(real_data / "pose2sim" / "balancing.trc")
    assert balancing.notna().all(axis=None)
    assert balancing.left_knee_flexion.max() == pytest.approx(67.3, abs=0.1)
    # These have y down, and their origin is level with the shoulders.
    for name, lean in (("squat", 17), ("walk", 3)):
        angles = joint_angles(real_data / "people" / f"{name}.csv")
        assert angles.trunk_flexion.mean() == pytest.approx(lean, abs=1)


def run(*arguments, status=0):
    result = CliRunner().invoke(pose, ["angles", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture
def capture(tmp_path):
    write_trc(
        tmp_path / "in.trc", 1000 * LIMBS @ euler_to_matrix([90, 0, 0], "XYZ").T, COCO, rate=30
    )
    return tmp_path / "in.trc"


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".mot", ".bvh", ".trc"])
def test_command_writes_by_the_suffix(capture, suffix):
    output = capture.with_name(f"out{suffix}")
    assert "angles in 30 of 30 frames" in run(capture, "-o", output).stdout
    motion = read_motion(output)
    np.testing.assert_allclose(motion.times, TIMES, atol=1e-5)
    if suffix in (".csv", ".xlsx"):
        found = pd.DataFrame(motion.poses, columns=motion.target_names)
    else:
        found = joint_angles(motion, up="y")
    np.testing.assert_allclose(found.iloc[:, :-1], clinical_angles(JOINTS)[:, :-1], atol=0.02)


def test_a_skeleton_is_measured_at_its_own_joints(tmp_path):
    bent = JOINTS.copy()
    upper = [*range(1, 8), 14]
    turn = euler_to_matrix([25, 0, 15], "YXZ")
    bent[:, upper] = (JOINTS[:, upper] - ROOT[:, None]) @ turn.T + ROOT[:, None]
    write_motion(joint_motion(TIMES, bent), tmp_path / "a.bvh")
    found, expected = joint_angles(tmp_path / "a.bvh"), clinical_angles(bent)
    np.testing.assert_allclose(found, expected, atol=0.5)


def test_command_prints_json_and_guards_its_input(capture):
    record = json.loads(run(capture, "--json").stdout)
    assert record["angles"][0]["left_knee_flexion"] == pytest.approx(ANGLES[0, 21], abs=0.01)
    assert "would be overwritten" in run(capture, "-o", capture, status=1).output
    assert "-o writes" in run(capture, "-o", capture.with_suffix(".c3d"), status=2).output


def test_command_needs_no_slow_import(capture):
    arguments = ["pose", "angles", capture, "-o", capture.with_suffix(".csv")]
    command = [sys.executable, "-X", "importtime", "-m", "sk_egoheight", *arguments]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "numpy" in imported
    assert not {"pandas", "cv2", "scipy"} & set(imported)


def estimate(name, times):
    angles = pd.DataFrame(clinical_angles(JOINTS), columns=CLINICAL_ANGLE_NAMES)
    body = JOINTS, JOINTS / 10, angles, angles / 10, ROOT, JOINTS
    return PoseEstimate(Video(name), times, *body, pd.DataFrame(), JOINTS[..., :2], 1)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx"])
@pytest.mark.parametrize("times", [TIMES, np.repeat(TIMES[::2], 2), TIMES * np.nan])
def test_our_own_tables_read_back(tmp_path, times, suffix):
    first, second = tmp_path / f"poses{suffix}", tmp_path / f"angles{suffix}"
    estimate("a.webm", times).save(first)
    assert read_motion(first).frames.tolist() == list(range(30))
    np.testing.assert_allclose(
        read_motion(first, angular=False).poses[:, :45], JOINTS.reshape(30, -1), atol=1e-5
    )
    run(first, "-o", second)
    for path in first, second:
        found = joint_angles(path)
        np.testing.assert_allclose(found, clinical_angles(JOINTS), atol=1e-3)
        np.testing.assert_allclose(found.index, np.fmin(times, range(30)), atol=1e-5)


@pytest.mark.parametrize("camera", [(5, 200), (90, 180)], ids=["tilted", "sideways"])
@pytest.mark.parametrize("lean", [0, 120])
def test_our_own_table_gives_the_body_in_the_room(tmp_path, camera, lean):
    room = forward_kinematics(ANGLES + lean * np.eye(30)[1], root=ROOT)
    room[5:8, 4] = np.nan  # The left wrist is out of view.
    seen = np.nan_to_num(room - room[:, :1]) @ euler_to_matrix([*camera, 0], "ZXY")
    angles = pd.DataFrame(clinical_angles(room), columns=CLINICAL_ANGLE_NAMES)
    body = seen, seen / 10, angles, angles / 10, ROOT, room
    poses = PoseEstimate(Video("a.mp4"), TIMES, *body, pd.DataFrame(), room[..., :2], 1)
    for name in "p.csv", "p.trc":
        poses.save(tmp_path / name)
    run(tmp_path / "p.csv", "-o", tmp_path / "a.trc")
    found, expected = (read_motion(tmp_path / name).poses for name in ("a.trc", "p.trc"))
    np.testing.assert_allclose(found, expected, atol=1e-4)
    run(tmp_path / "p.csv", "-o", tmp_path / "angles.csv")
    assert "no joints" in run(tmp_path / "angles.csv", "-o", tmp_path / "b.trc", status=1).output


@pytest.mark.parametrize("per_metre", [1, 100, 1000, 39.37])
def test_a_table_with_no_unit_and_no_times_becomes_a_trc(tmp_path, per_metre):
    motion, output = points(LIMBS * per_metre, COCO), tmp_path / "a.trc"
    table = pd.DataFrame(motion.poses, columns=motion.target_names)
    table.to_csv(path := tmp_path / "p.csv", index_label="frame")
    assert "--rate" in run(path, "-o", output, status=1).output
    if per_metre == 39.37:
        assert "no unit" in run(path, "-o", output, "--rate=30", status=1).output
        return
    run(path, "-o", output, "--rate=30")
    found = read_motion(output)
    np.testing.assert_allclose(found.times, TIMES, atol=1e-5)
    np.testing.assert_allclose(found.poses[:, 7::3], LIMBS[..., 1], atol=1e-5)


def test_a_table_of_several_videos_is_named_as_such(tmp_path):
    save_poses([estimate("a.mp4", TIMES), estimate("b.mp4", TIMES)], tmp_path / "poses.csv")
    with pytest.raises(MotionError, match="poses of 2 videos"):
        read_motion(tmp_path / "poses.csv")


def test_points_beside_other_numbers_give_their_angles(tmp_path):
    motion = points(LIMBS, COCO)
    table = pd.DataFrame(motion.poses, pd.Index(TIMES, name="time"), motion.target_names)
    for extra in "belt", "ankle_angle_deg":
        table.add_suffix("_m").assign(**{extra: 3.0}).to_csv(tmp_path / "a.csv")
        table.assign(**{extra: 3.0}).to_csv(tmp_path / "b.csv")
        for name in "a.csv", "b.csv":
            with warnings.catch_warnings(action="ignore"):
                found = joint_angles(tmp_path / name)
            np.testing.assert_allclose(found, clinical_angles(JOINTS), atol=1e-6)


def test_triples_that_are_no_positions_give_no_angles(tmp_path):
    in_picture = (LIMBS - JOINTS[:, :1]) * (0.2, -0.35, -0.2) + (0.5, 0.5, 0)
    stretched = LIMBS * np.geomspace(1, 5, 30)[:, None, None]
    for values, cause in (in_picture, "world landmarks"), (stretched, "not positions"):
        motion = points(values, COCO)
        pd.DataFrame(motion.poses, columns=motion.target_names).to_csv(tmp_path / "a.csv")
        with pytest.raises(MotionError, match=cause):
            joint_angles(tmp_path / "a.csv")


def test_the_positions_of_a_skeletons_bones_are_joint_centres(tmp_path):
    limbs = ("Arm ForeArm Hand", "UpLeg Leg Foot")
    names = [side + bone for limb in limbs for side in ("Left", "Right") for bone in limb.split()]
    names += ["LeftShoulder", "RightShoulder"]  # the collarbones
    bones = write_trc(tmp_path / "a.trc", JOINTS[:, [*range(2, 14), 1, 1]], names, unit="m")
    centres = write_trc(tmp_path / "b.trc", LIMBS, COCO, unit="m")
    pd.testing.assert_frame_equal(joint_angles(bones), joint_angles(centres))


@pytest.mark.parametrize("knee", ["Knee", "Epicondyle"])
def test_markers_on_segments_beside_named_joints_are_no_bones(tmp_path, knee):
    limbs = ("Shoulder Elbow Wrist", f"Trochanter {knee} Ankle")
    segments = ("UpperArm Forearm", "UpperLeg LowerLeg")
    names = [s + n for part in limbs + segments for s in ("Left", "Right") for n in part.split()]
    starts = np.array([0, 1, 3, 4, 6, 7, 9, 10])
    points = np.hstack([JOINTS[:, 2:14], (JOINTS[:, starts + 2] + JOINTS[:, starts + 3]) / 2])
    markers = write_trc(tmp_path / "a.trc", points, names, unit="m")
    with pytest.raises(MotionError, match="no hip joint centres"):
        joint_angles(markers)
    given = {f"{s.lower()}_hip": f"{s}Trochanter" for s in ("Left", "Right")}
    given |= {f"{s.lower()}_knee": s + knee for s in ("Left", "Right") if knee != "Knee"}
    centres = write_trc(tmp_path / "b.trc", LIMBS, COCO, unit="m")
    pd.testing.assert_frame_equal(joint_angles(markers, joints=given), joint_angles(centres))


def test_hips_that_the_user_names_decide_whether_the_points_are_bones():
    names = ["LeftTrochanter", "LeftUpperLeg", "LeftLowerLeg"]
    assert match_centres(names, np.ones(3, bool), {"left_hip": names[0]}) == {"left_hip": 0}
    assert match_centres(names, np.ones(3, bool), {"left_hip": names[1]})["left_knee"] == 2


def test_a_skeleton_may_name_its_last_bones_after_joints():
    names = ["LeftUpperLeg", "LeftLowerLeg", "LeftAnkle", "LeftLowerArm", "LeftWrist"]
    found = match_centres(names, np.ones(5, bool), None)
    assert [found[f"left_{name}"] for name in ("hip", "knee", "ankle", "wrist")] == [0, 1, 2, 4]
