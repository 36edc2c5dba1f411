"""The lifter and the fit, on simulated motion that is new to the lifter, and on a real walk."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.real_pose._clips import real_clips
from benchmarks.real_pose._scores import coverage, errors
from benchmarks.real_pose.variants import changed
from sk_egoheight import (
    KEYPOINT_NAMES,
    Video,
    estimate_pose,
    euler_to_matrix,
    joint_angles,
    read_motion,
)
from sk_egoheight.pose._skeleton import PART_JOINTS
from sk_egoheight.pose._stick_figure import LIMB_JOINTS
from tests.figures import backdrop, keypoints_of, on_camera_axes, performance

ROOM = performance()[1]
SEEN = on_camera_axes(ROOM, 30)
KEYPOINTS, VIDEO = keypoints_of(SEEN), backdrop(len(ROOM))
STATURE = 100 * (ROOM[:, 14, 1].max() + 0.01)


@pytest.fixture(scope="module")
def pose():
    return estimate_pose(VIDEO, stature=STATURE, keypoints=KEYPOINTS)


def error_mm(pose, truth=SEEN, kind="Procrustes, mm"):
    return errors(pose.joints[:, LIMB_JOINTS], truth[:, LIMB_JOINTS])[kind]


@pytest.mark.parametrize("azimuth", [0, 100, 200])
@pytest.mark.parametrize("action", ["walk", "box"])
def test_any_side_gives_the_pose(action, azimuth):
    seen = on_camera_axes(performance(action)[1], azimuth)
    assert error_mm(estimate_pose(VIDEO, keypoints=keypoints_of(seen)), seen, "centred, mm") < 75


def test_the_fit_beats_its_frames_alone(pose):
    no_clock = estimate_pose(VIDEO.source, keypoints=KEYPOINTS)
    assert np.isnan(no_clock.times).all()
    assert error_mm(pose) < min(45, error_mm(no_clock))


def test_bones_keep_their_lengths_and_scale_with_the_stature(pose):
    lengths = np.linalg.norm(np.diff(pose.joints[:, PART_JOINTS], axis=2), axis=-1)
    assert np.ptp(lengths, axis=0).max() < 1e-6
    half = estimate_pose(VIDEO, stature=STATURE / 2, keypoints=KEYPOINTS)
    np.testing.assert_allclose(2 * half.joints, pose.joints, atol=1e-9)
    pd.testing.assert_frame_equal(half.angles, pose.angles)


def test_a_fixed_camera_gives_the_position_and_the_steps(pose):
    travelled = np.linalg.norm(pose.position[-1] - pose.position[0])
    assert travelled == pytest.approx(np.linalg.norm(ROOM[-1, 0] - ROOM[0, 0]), rel=0.2)
    assert np.abs(pose.position[:, 1] - ROOM[:, 0, 1]).mean() < 0.08
    assert len(pose.steps) >= 4
    assert (pose.steps.side != pose.steps.side.shift()).all()
    speed = np.linalg.norm(np.diff(ROOM[:, 0, ::2], axis=0), axis=1).mean() * VIDEO.fps
    assert (pose.steps.length_m / pose.steps.duration_s).mean() == pytest.approx(speed, rel=0.15)


def test_someone_who_stays_in_place_takes_no_steps():
    boxing = keypoints_of(on_camera_axes(performance("box")[1]))
    assert estimate_pose(VIDEO, keypoints=boxing).steps.empty


def test_a_moving_camera_gives_neither():
    moving = estimate_pose(backdrop(len(ROOM), pan=2), keypoints=KEYPOINTS)
    assert not moving.is_camera_fixed
    assert moving.steps.empty
    assert error_mm(moving) < 45
    assert np.abs(moving.room_joints[:, [10, 13], 1].min(axis=1) - 0.07).max() < 0.01


def test_a_short_gap_is_bridged_and_a_long_one_is_not(pose):
    keypoints = KEYPOINTS.copy()
    keypoints[10:13] = keypoints[30:45] = np.nan
    found = estimate_pose(VIDEO, stature=STATURE, keypoints=keypoints)
    assert np.flatnonzero(~found.has_person).tolist() == list(range(30, 45))
    assert np.isnan(found.joints_std[30:45]).all()
    assert found.angles[30:45].isna().all(axis=None)
    assert np.abs(found.joints - pose.joints)[10:13].mean() < 0.03


def test_a_hidden_joint_has_a_wide_band(pose):
    keypoints = KEYPOINTS.copy()
    keypoints[:, KEYPOINT_NAMES.index("left_wrist"), 2] = 0
    found = estimate_pose(VIDEO, stature=STATURE, keypoints=keypoints)
    assert found.joints_std[:, 4].mean() > 1.5 * pose.joints_std[:, 4].mean()
    assert found.angles.isna().all().tolist() == [n == "left_elbow_flexion" for n in found.angles]


def test_swapped_sides_and_wild_points_are_passed_over(pose):
    keypoints = KEYPOINTS.copy()
    keypoints[5::9, 11:] = keypoints[5::9][:, [12, 11, 14, 13, 16, 15]]
    keypoints[20, 9, :2] += 25
    assert error_mm(estimate_pose(VIDEO, keypoints=keypoints)) < error_mm(pose) + 4


def test_long_clips_have_no_seams():
    room = performance(seconds=16)[1]
    seen = on_camera_axes(room)
    found = estimate_pose(backdrop(len(room)), keypoints=keypoints_of(seen))
    jolts = np.abs(np.diff(found.joints, 2, axis=0)).max(axis=(1, 2))
    assert jolts[[126, 127, 254, 255]].max() < np.quantile(jolts, 0.99)
    assert error_mm(found, seen) < 45


def test_keypoints_come_as_a_table_of_some_frames(pose, tmp_path):
    columns = [f"{name}_{value}" for name in KEYPOINT_NAMES for value in ("x", "y", "score")]
    table = pd.DataFrame(KEYPOINTS.reshape(len(KEYPOINTS), -1), columns=columns)
    table.rename_axis("frame")[::2].to_csv(tmp_path / "keypoints.csv")
    found = estimate_pose(VIDEO, stature=STATURE, keypoints=tmp_path / "keypoints.csv")
    assert np.nanmean(np.abs(found.joints - pose.joints)) < 0.015
    timed = estimate_pose(VIDEO, stature=STATURE, keypoints=table.assign(time=pose.times))
    np.testing.assert_allclose(timed.joints, pose.joints)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"keypoints": KEYPOINTS[:50]}, "50 rows of keypoints, for the 60 frames"),
        ({"keypoints": KEYPOINTS * (4, 4, 1)}, "outside the 320 x 180 pixels"),
        ({"keypoints": KEYPOINTS[:, :12]}, "shape"),
        ({"keypoints": KEYPOINTS, "person": 0}, "cannot go with keypoints"),
        ({"stature": 1.75}, "stature is in cm"),
        ({"fov": 200}, "fov"),
        ({"person": "tall"}, "person must be"),
        ({"network_fps": 0}, "network_fps"),
    ],
)
def test_bad_input_is_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        estimate_pose(VIDEO, **options)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".trc", ".mot", ".bvh"])
def test_each_file_reads_back(pose, suffix, tmp_path):
    pose.save(path := tmp_path / f"walk{suffix}")
    motion = read_motion(path)
    np.testing.assert_allclose(motion.times, pose.times, atol=1e-4)
    if suffix in (".csv", ".xlsx"):
        np.testing.assert_allclose(motion.poses, pose.angles, atol=1e-4)
        joints = read_motion(path, angular=False).poses[:, 3:45]
        np.testing.assert_allclose(joints, pose.joints[:, 1:].reshape(len(joints), -1), atol=1e-4)
    else:
        # The formats' knees are hinges, so a nearly straight one loses its sideways bend.
        knees = joint_angles(motion)["left_knee_flexion"]
        misses = np.abs(knees.to_numpy() - pose.angles["left_knee_flexion"].to_numpy())
        assert misses[knees > 25].max() < 0.1
        assert misses.max() < 3


def test_another_suffix_is_refused(pose, tmp_path):
    with pytest.raises(ValueError, match=r"\.trc, \.mot, \.bvh"):
        pose.save(tmp_path / "walk.fbx")
    assert not list(tmp_path.iterdir())


def test_a_real_walk_is_nearer_than_mediapipe(real_data):
    [clip] = (each for each in real_clips(real_data) if each.video.stem == "walk")
    found = estimate_pose(Video(clip.video))
    scores = errors(found.joints[:, LIMB_JOINTS], clip.truth) | coverage(found, clip.truth, clip.up)
    assert scores["frames, %"] == 100
    assert scores["Procrustes, mm"] < 0.75 * 76  # MediaPipe's on this clip.
    assert scores["joints covered, %"] > 80
    assert found.steps.side.tolist()[-2:] == ["left", "right"]


def test_a_stretch_taken_back_to_front_is_turned_round():
    seen = on_camera_axes(performance("box")[1])
    keypoints = keypoints_of(seen)
    mixed = keypoints.copy()
    mixed[14:26, 5::2], mixed[14:26, 6::2] = keypoints[14:26, 6::2], keypoints[14:26, 5::2]
    found, expected = (estimate_pose(VIDEO, keypoints=each) for each in (mixed, keypoints))
    np.testing.assert_allclose(found.joints, expected.joints)


def test_a_pirouette_is_not():
    standing = ROOM[0] - ROOM[0, 0] * (1, 0, 1)
    seen = np.stack([on_camera_axes(standing, 27 * frame) for frame in range(len(ROOM))])
    assert error_mm(estimate_pose(VIDEO, keypoints=keypoints_of(seen)), seen, "centred, mm") < 90


def test_keypoints_that_no_body_has_give_no_pose(pose):
    rng = np.random.default_rng(0)
    scattered = estimate_pose(VIDEO, keypoints=rng.uniform(0, 180, (len(ROOM), 17, 2)))
    assert scattered.has_person.mean() < 0.1
    assert scattered.steps.empty
    assert not estimate_pose(VIDEO, keypoints=np.full((len(ROOM), 17, 2), 100)).has_person.any()
    keypoints = KEYPOINTS.copy()
    keypoints[30, :, :2] = 100
    assert error_mm(estimate_pose(VIDEO, keypoints=keypoints)) < error_mm(pose) + 2


def test_an_image_is_not_taken_for_a_video():
    with pytest.raises(ValueError, match=r"image\[None\]"):
        estimate_pose(np.zeros((64, 48, 3), np.uint8))


def test_a_mot_holds_no_gap_inside_a_row(tmp_path):
    keypoints = KEYPOINTS.copy()
    keypoints[3:, KEYPOINT_NAMES.index("left_wrist")] = np.nan
    keypoints[20:35, KEYPOINT_NAMES.index("left_ankle")] = np.nan
    estimate_pose(VIDEO, keypoints=keypoints).save(tmp_path / "walk.mot")
    text = (tmp_path / "walk.mot").read_text()
    assert "nRows=45" in text
    assert "NaN" not in text
    assert ("elbow_flex_r" in text, "elbow_flex_l" in text) == (True, False)


def test_nothing_is_smoothed_across_a_cut():
    shots = [on_camera_axes(ROOM, 30)[:30], on_camera_axes(ROOM, 130, distance=5)[30:]]
    found = estimate_pose(VIDEO, keypoints=keypoints_of(np.vstack(shots)))
    alone = [estimate_pose(backdrop(30), keypoints=keypoints_of(shot)).joints for shot in shots]
    assert np.linalg.norm(found.joints - np.vstack(alone), axis=-1)[28:32].mean() < 0.03


def test_frames_that_repeat_are_no_cuts():
    keypoints = keypoints_of(on_camera_axes(ROOM, 90))[::3].repeat(3, axis=0)
    keypoints[2::3] = np.nan  # The network too sees two frames in three.
    assert estimate_pose(VIDEO, keypoints=keypoints).has_person[:-1].all()


def test_a_real_balance_has_no_steps_and_bands_that_hold_its_knees(real_data):
    [clip] = (each for each in real_clips(real_data) if each.video.stem == "cam03")
    found = estimate_pose(clip.video)
    assert found.steps.empty
    assert coverage(found, clip.truth, clip.up)["knees covered, %"] > 85


def test_the_bands_hold_the_elbows_of_hands_at_the_chest(real_data):
    [clip] = (each for each in real_clips(real_data) if each.video.stem == "sit-to-stand")
    [(_, video, seen)] = changed(clip, ["as filmed"])
    scores = coverage(estimate_pose(video), seen.truth, seen.up)
    assert scores["elbows, degrees"] < 19
    assert scores["elbows covered, %"] > 85
    assert scores["knees band, degrees"] < 17


def test_the_leans_band_holds_under_a_rolled_camera():
    turn = euler_to_matrix([15, 0, 0], "ZXY")
    seen = on_camera_axes(performance("box")[1]) @ turn
    found = estimate_pose(VIDEO, keypoints=keypoints_of(seen))
    assert coverage(found, seen[:, LIMB_JOINTS], -turn[1])["lean covered, %"] > 85


@pytest.mark.parametrize("stretch", [9 / 16, 16 / 9])
def test_a_stretched_picture_gives_the_same_pose(stretch):
    seen = on_camera_axes(performance("box")[1], 30)
    keypoints = keypoints_of(seen, noise_m=0.015)
    video = Video(np.zeros((len(seen), 180, round(320 * stretch)), np.uint8), fps=20)
    found = estimate_pose(video, keypoints=keypoints * (stretch, 1, 1))
    assert error_mm(found, seen) < error_mm(estimate_pose(VIDEO, keypoints=keypoints), seen) + 15
    assert np.abs(found.pixels[:, LIMB_JOINTS] - keypoints[:, 5:, :2] * (stretch, 1)).mean() < 1


def test_a_whole_clip_taken_back_to_front_is_turned_round(real_data):
    [clip] = (each for each in real_clips(real_data) if each.video.stem == "cam02")
    [(_, video, seen)] = changed(clip, ["240 pixels"])  # The face is pixelated, too.
    assert errors(estimate_pose(video).joints[:, LIMB_JOINTS], seen.truth)["centred, mm"] < 120


def test_black_bars_do_not_change_the_distance(pose):
    video = Video(np.pad(VIDEO.source, ((0, 0), (0, 0), (120, 120))), fps=VIDEO.fps)
    found = estimate_pose(video, stature=STATURE, keypoints=np.add(KEYPOINTS, (120, 0, 0)))
    np.testing.assert_allclose(found.position, pose.position, atol=0.01)
