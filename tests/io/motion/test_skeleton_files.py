import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from sk_egoheight.io import MotionError, read_amc, read_bvh, read_motion
from sk_egoheight.pose import Skeleton
from tests.motion_files import CASES, MIXAMO, hinged_angles, rest_pose, write_amc, write_bvh

ANGLES = hinged_angles(6)
RESTS = st.builds(rest_pose, st.floats(0, 90), st.floats(-90, 90), st.floats(0, 20))


@settings(max_examples=12)
@given(RESTS, st.permutations("XYZ").map("".join), st.integers(0, 99))
def test_both_formats_give_the_same_angles_from_any_rest_pose(tmp_path_factory, rest, order, seed):
    folder, angles = tmp_path_factory.mktemp("motion"), hinged_angles(5, seed)
    for path in (
        write_bvh(folder / "a.bvh", angles, rest, order),
        write_amc(folder / "a.amc", angles, rest, seed),
    ):
        motion = read_motion(path, up="y")
        assert motion.angular
        assert_allclose(motion.poses, angles, atol=1e-3)
        assert_allclose(motion.times, np.arange(5) / 120)
        assert_allclose(motion.skeleton.lengths, Skeleton().lengths, atol=1e-5)
        assert not motion.poses[:, [10, 11, 28, 29]].any()


def test_a_rest_pose_may_face_anywhere_or_be_z_up(tmp_path):
    turned = write_bvh(tmp_path / "turned.bvh", ANGLES, rest_pose(whole=(0, 130, 0)))
    assert_allclose(read_bvh(turned).poses, ANGLES, atol=1e-3)
    z_up = rest_pose(whole=(90, 0, 0))
    path = write_bvh(tmp_path / "z.bvh", ANGLES, z_up, world=z_up[0])
    assert_allclose(read_bvh(path).poses, ANGLES, atol=1e-3)


def test_limbs_that_never_bend_are_untwisted(tmp_path):
    standing = np.zeros((2, 30))
    path = write_bvh(tmp_path / "a.bvh", standing)
    assert_allclose(read_bvh(path).poses, standing, atol=1e-3)


@pytest.mark.parametrize(
    "naming",
    [
        ["mixamorig:" + name for name in MIXAMO],
        ["{Side}" + name for name in ("Shoulder", "Elbow", "Wrist", "Hip", "Knee", "Ankle")],
        ["{s}" + name for name in ("Shldr", "ForeArm", "Hand", "Thigh", "Shin", "Foot")],
        [name + "_{s}" for name in ("upperarm", "lowerarm", "hand", "thigh", "calf", "foot")],
        ["Bip01 {S} " + name for name in ("UpperArm", "Forearm", "Hand", "Thigh", "Calf", "Foot")],
        [name + ".{S}" for name in ("upper_arm", "forearm", "hand", "thigh", "shin", "foot")],
        ["Ann_{S}" + name for name in ("UArm", "FArm", "Hand", "Thigh", "Shin", "Foot")],
        ["{Side}" + name for name in ("Arm", "ForeArm", "Hand", "Leg", "Shin", "Foot")],
        ["m" + name + "{Side}" for name in ("Shoulder", "Elbow", "Wrist", "Hip", "Knee", "Ankle")],
        [n + ".{S}" for n in ("shoulder", "lower_arm", "hand", "upperleg01", "lowerleg01", "foot")],
        [f"mixamorig{name}_JNT" for name in MIXAMO],
    ],
)
def test_common_joint_names(tmp_path, naming):
    path = write_bvh(tmp_path / "a.bvh", ANGLES, naming=naming)
    assert_allclose(read_bvh(path).poses, ANGLES, atol=1e-3)


def test_character_creators_neck(tmp_path):
    path = write_bvh(tmp_path / "a.bvh", ANGLES)
    path.write_text(path.read_text().replace("JOINT Neck", "JOINT CC_Base_NeckTwist01"))
    assert_allclose(read_bvh(path).poses, ANGLES, atol=1e-3)


def test_other_joint_names_need_a_mapping(tmp_path):
    path = write_bvh(tmp_path / "a.bvh", ANGLES, naming=(*MIXAMO[:4], "Genou{S}", MIXAMO[5]))
    with pytest.raises(MotionError, match=r"a\.bvh: .*left_knee, right_knee.*joints="):
        read_bvh(path)
    with pytest.raises(MotionError, match="left_knee does not hang from its left_hip"):
        read_bvh(path, joints={"left_knee": "GenouR", "right_knee": "GenouL"})
    motion = read_bvh(path, joints={"left_knee": "GenouL", "right_knee": "GenouR"}, scale=0.02)
    assert_allclose(motion.poses, ANGLES, atol=1e-3)
    assert_allclose(motion.root[0], [0.2, 1.8, 0.6], atol=1e-6)


def test_only_an_added_rest_frame_is_dropped(tmp_path):
    held, rest = np.repeat(ANGLES[:1], 3, axis=0), np.zeros((1, 30))
    added = read_bvh(write_bvh(tmp_path / "a.bvh", np.vstack([rest, held]), rest_pose(35)))
    assert_allclose(added.poses, held, atol=1e-3)
    assert added.times[0] == 0
    gradual = np.linspace(rest[0], ANGLES[0], 6)
    assert len(read_bvh(write_bvh(tmp_path / "b.bvh", gradual, rest_pose(35))).poses) == 6


@pytest.mark.parametrize("rate", [120, 29.97, 100])
def test_frame_time_is_read_without_its_rounding(tmp_path, rate):
    times = read_bvh(write_bvh(tmp_path / "a.bvh", ANGLES, rate=rate)).times
    assert 1 / times[1] == pytest.approx(rate, abs=1e-9 if rate == 120 else 1e-3)


@pytest.mark.parametrize(("write", "name"), [(write_bvh, "a.bvh"), (write_amc, "a.amc")])
def test_windows_text_reads_the_same(tmp_path, write, name):
    path = write(tmp_path / name, ANGLES)
    for file in tmp_path.iterdir():
        text = file.read_text().replace("\n", " \r\n").replace(" ", "\t ")
        file.write_bytes(text.encode("utf-8-sig"))
    assert_allclose(read_motion(path).poses, ANGLES, atol=1e-3)


@given(st.floats(0, 0.98), st.sampled_from(["a.bvh", "a.asf"]))
def test_a_cut_file_is_named(tmp_path_factory, share, name):
    folder = tmp_path_factory.mktemp("cut")
    path = (
        write_bvh(folder / name, ANGLES) if "bvh" in name else write_amc(folder / "a.amc", ANGLES)
    )
    text = (folder / name).read_text()
    (folder / name).write_text(text[: int(len(text) * share)])
    with pytest.raises(MotionError, match=r"a\.(bvh|asf|amc): "):
        read_motion(path)


def test_amc_gaps_stay_gaps(tmp_path):
    path = write_amc(tmp_path / "a.amc", ANGLES)
    text = path.read_text()
    text = text[: text.index("\n3\n")] + text[text.index("\n4\n") : text.rindex("rtibia")]
    path.write_text(text)
    motion = read_amc(path, rate=60)
    assert_allclose(motion.times * 60, [0, 1, 3, 4, 5])
    assert_allclose(motion.poses[:4], ANGLES[[0, 1, 3, 4]], atol=1e-3)
    assert np.isnan(motion.poses[4]).any()


def test_amc_does_not_guess_between_skeletons(tmp_path):
    for name in ("a.amc", "b.amc"):
        write_amc(tmp_path / name, ANGLES)
    path = (tmp_path / "a.amc").rename(tmp_path / "c.amc")
    with pytest.raises(MotionError, match=r"put c\.asf beside it"):
        read_amc(path)
    assert len(read_amc(path.rename(tmp_path / "a_01.amc")).poses) == 6


def test_one_real_walker_is_the_same_body_in_both_formats(real_data):
    bvh = read_bvh(real_data / "mocap/bvh/16_16.bvh")
    amc = read_amc(real_data / "mocap/asf_amc/16_17.amc")
    assert (len(bvh.poses), len(amc.poses)) == (510, 518)
    assert_allclose(bvh.skeleton.lengths, amc.skeleton.lengths, atol=0.005)
    assert_allclose(bvh.skeleton.sockets, amc.skeleton.sockets, atol=0.01)
    assert_allclose(bvh.poses[:, 1:].mean(axis=0), amc.poses[:, 1:].mean(axis=0), atol=5)


def test_real_boxing_stays_clear_of_gimbal_lock(real_data):
    poses = read_amc(real_data / "mocap/asf_amc/14_02.amc").poses
    assert np.abs(poses[:, 1::3]).max() < 75


@pytest.mark.parametrize("name", ["leg_and_shin", "no_head", "no_neck"])
def test_other_joints_stand_in_for_a_missing_hip_head_or_neck(name):
    expected = read_bvh(CASES / "head_control.bvh").poses
    if name == "no_neck":
        expected[:, 4] = 0, 20, 40
    assert_allclose(read_bvh(CASES / f"{name}.bvh").poses, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("text", "rate"),
    [
        *[("0.0042", 240), ("0.0041", 240), ("0.033", 30), ("0,033", 30), ("0.017", 60)],
        *[(".0083", 120), ("0.042", 24), ("0.011", 90), ("0.016683", 60 / 1.001)],
        *[("0.008", 125), ("0.0125", 80), ("0.04", 25), ("0.014286", 70), ("0.037", 27)],
        *[("0.03", 1 / 0.03), ("0.0315", 1 / 0.0315)],
    ],
)
def test_a_short_frame_time_means_the_usual_rate(tmp_path, text, rate):
    (tmp_path / "a.bvh").write_text((CASES / "elbow_clip.bvh").read_text().replace("0.04", text))
    assert 1 / read_bvh(tmp_path / "a.bvh").times[1] == pytest.approx(rate)


def test_bvh_with_decimal_commas(tmp_path):
    path = write_bvh(tmp_path / "a.bvh", ANGLES)
    path.write_text(path.read_text().replace(".", ","))
    assert_allclose(read_bvh(path).poses, ANGLES, atol=1e-3)


def test_a_long_bvh_takes_little_more_memory_than_its_numbers(tmp_path):
    path = write_bvh(tmp_path / "a.bvh", ANGLES)
    header, rows = path.read_text().split("0.008333\n")
    path.write_text(f"{header}0.008333\n" + f"{rows}\n" * 7000)
    tracemalloc.start()
    poses = read_bvh(path).poses
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_allclose(poses, np.tile(ANGLES, (7000, 1)), atol=1e-3)
    # The file's 33 numbers a frame, the 33 of the result, and one block.
    assert peak < 2 * 8 * 66 * len(poses)


def test_a_trimmed_amc_keeps_the_clock_of_the_capture(tmp_path):
    path = write_amc(tmp_path / "a.amc", ANGLES)
    text = path.read_text()
    path.write_text(text[text.index("\n4\n") :])
    assert_allclose(read_amc(path, rate=10).times, [0.3, 0.4, 0.5])


def test_an_asf_unit_that_gives_no_human_is_not_believed(tmp_path):
    path = write_amc(tmp_path / "a.amc", ANGLES)
    asf = path.with_suffix(".asf")
    asf.write_text(asf.read_text().replace("length 0.45\n", "length 0.1\n"))
    assert read_amc(path).skeleton.leg_length == pytest.approx(0.84)


@pytest.mark.parametrize(
    ("z_up", "factor"), [(True, 1), (False, 2.54 / 0.45), (True, 0.0254 / 0.45)]
)
def test_a_real_cmu_file_in_other_axes_and_units(real_data, tmp_path, z_up, factor):
    source = real_data / "mocap/bvh/02_01.bvh"
    header, rows = source.read_text().split(".0083333")
    rotation = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]]) if z_up else np.eye(3)
    lines = header.splitlines()
    for index, words in enumerate(map(str.split, lines)):
        if words[0] == "OFFSET":
            lines[index] = "OFFSET {} {} {}".format(*rotation @ np.array(words[1:], float) * factor)
    header, values = "\n".join(lines), np.loadtxt(rows.splitlines())
    values[:, :3] = values[:, :3] @ rotation.T * factor
    if z_up:
        header = header.replace("Zrotation Yrotation", "Yrotation Zrotation")
        values[:, 3::3] *= -1
    np.savetxt(tmp_path / "a.bvh", values, header=f"{header} .0083333", comments="")
    motion, expected = read_bvh(tmp_path / "a.bvh"), read_bvh(source)
    assert_allclose(motion.poses, expected.poses, atol=1e-6)
    assert_allclose(motion.root, expected.root, atol=1e-6)
    assert_allclose(motion.skeleton.lengths, expected.skeleton.lengths, atol=1e-6)


def test_joints_that_make_no_limb_are_refused(tmp_path):
    path = write_bvh(tmp_path / "a.bvh", ANGLES)
    with pytest.raises(MotionError, match="left_hip, left_knee, left_ankle make no limb"):
        read_bvh(path, joints={"left_hip": "Hips", "left_knee": "LeftUpLeg"})
