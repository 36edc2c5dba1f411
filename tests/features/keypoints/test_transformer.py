"""BlazePose on real people, in scenes put together from the clips."""

import cv2
import numpy as np
import pytest

from benchmarks.real_pose.crossings import Trial, film, outcomes
from sk_egoheight import (
    Frame,
    KeypointTransformer,
    UnsupportedFootageError,
    Video,
    estimate_pose,
    read_frames,
)
from sk_egoheight.features._keypoints.networks import borrowed_networks
from sk_egoheight.features._keypoints.runtime import Network, without_outputs
from sk_egoheight.features._keypoints.search import Search, is_same_body
from sk_egoheight.features._keypoints.weights import LANDMARKS, read_weights
from sk_egoheight.pose._stick_figure import TWIN_KEYPOINTS

N_FRAMES, FPS, WIDTH = 36, 12, 270


@pytest.fixture(scope="module")
def clips(real_data):
    def read(name):
        indices = np.arange(N_FRAMES) * 5
        path = real_data / "people" / f"{name}.mp4"
        return read_frames(path, color=True, size=(480, WIDTH), indices=indices)[0]

    return read("squat"), read("sit-to-stand")


def keypoints(frames, **options):
    [rows] = KeypointTransformer(**options).transform([Video(np.asarray(frames), fps=FPS)])
    return rows.reshape(len(frames), 17, 3)


@pytest.fixture(scope="module")
def alone(clips):
    return keypoints(clips[0])


def distances(found, expected, shift=0):
    """The median distance of each frame's limb joints, in pixels; the person is 200 tall."""
    return np.median(np.linalg.norm(found[:, 5:, :2] - (shift, 0) - expected[:, 5:, :2], axis=2), 1)


def test_frames_are_rows_of_the_videos_track(clips, alone):
    video = Video(clips[0], fps=FPS)
    rows = KeypointTransformer().fit_transform([Frame(video, 9), Frame(video, 2)])
    np.testing.assert_array_equal(rows.reshape(2, 17, 3), alone[[9, 2]])
    assert (alone[:, 5:, 2].mean(axis=1) > 0.7).all()
    assert (alone[:, 5, 0] > alone[:, 6, 0]).all()  # She faces the camera.


def test_skipped_frames_are_interpolated(clips, alone):
    assert distances(keypoints(clips[0], network_fps=FPS / 2), alone).max() < 6


@pytest.mark.parametrize("person", [1, (WIDTH + 130, 280)])
def test_the_user_chooses_and_nobody_takes_the_place_of_one_who_leaves(clips, alone, person):
    both = np.concatenate(clips[::-1], axis=2)
    both[12:24, :, WIDTH:] = 90
    found = keypoints(both, person=person)
    errors = distances(found, alone, shift=WIDTH)
    assert np.isnan(errors[12:24]).all()
    assert not found[12:24, :, 2].any()
    assert errors[np.r_[:12, 28:N_FRAMES]].max() < 5


def test_a_box_chooses_too(clips, alone):
    both = np.concatenate(clips[::-1], axis=2)[:1]
    row = KeypointTransformer().transform([Frame(both, 0, box=(WIDTH + 90, 190, WIDTH + 170, 410))])
    assert distances(row.reshape(1, 17, 3), alone[:1], shift=WIDTH) < 5


def test_a_person_who_is_not_there_is_refused(clips):
    with pytest.raises(UnsupportedFootageError, match="no person 2: 1 "):
        keypoints(clips[0][:3], person=2)


def test_a_stranger_in_the_same_spot_is_not_followed(clips, alone):
    frames = clips[0].copy()
    frames[14:22] = clips[1][14:22]
    errors = distances(keypoints(frames), alone)
    assert np.isnan(errors[14:22]).all()
    assert errors[26:].max() < 5


def test_someone_who_passes_in_front_is_not_followed(clips, alone):
    passer = cv2.resize(clips[1][0, 240:430, 70:190], None, fx=1.6, fy=1.6)
    frames = np.pad(clips[0], ((0, 0), (0, 0), (200, 200), (0, 0)), "edge")
    for number, frame in enumerate(frames[8:28]):
        frame[160 : 160 + len(passer), 24 * number :][:, : passer.shape[1]] = passer
    errors = distances(keypoints(frames), alone, shift=200)
    assert np.nanmax(errors) < 25
    assert errors[-6:].max() < 5


def test_the_subject_may_arrive_after_a_bystander(clips, alone):
    small = np.stack([cv2.resize(frame, None, fx=0.6, fy=0.6) for frame in clips[1]])
    frames = np.concatenate([np.pad(small, ((0, 0), (96, 96), (0, 0), (0, 0))), clips[0]], axis=2)
    frames[:6, :, small.shape[2] :] = 80
    errors = distances(keypoints(frames), alone, shift=small.shape[2])
    assert np.isnan(errors[:6]).all()
    assert errors[10:].max() < 5


def test_legs_out_of_the_frame_get_no_angle_and_wide_bands(clips):
    whole, half = (estimate_pose(Video(clips[0][:, :rows], fps=FPS)) for rows in (480, 318))
    assert half.has_person.mean() > 0.9
    assert half.angles["left_knee_flexion"].isna().all()
    assert half.angles["left_elbow_flexion"].notna().mean() > 0.5
    ankles = np.s_[:, [10, 13]]
    assert np.nanmean(half.joints_std[ankles]) > 1.5 * whole.joints_std[ankles].mean()


@pytest.mark.parametrize("name", ["desk", "corridor"])
def test_things_are_not_people(real_data, name):
    pose = estimate_pose(real_data / "handheld" / f"{name}.mp4", network_fps=4)
    assert not pose.has_person.any()
    assert pose.angles.isna().all(axis=None)


def test_dropping_the_silhouette_changes_no_other_output(clips):
    content = read_weights(LANDMARKS)
    whole, pruned = Network(content, 1), Network(without_outputs(content, ["Identity_2"]), 1)
    for network in (whole, pruned):
        network.run(clips[0][0, 170:426, :256], black=0)
    for name in ("Identity", "Identity_1", "Identity_3", "Identity_4"):
        np.testing.assert_array_equal(pruned.output(name), whole.output(name))
    with pytest.raises(KeyError):
        pruned.output("Identity_2")


@pytest.mark.parametrize("gain", [0.6, (1, 0.9, 0.72)])
def test_a_sudden_change_of_light_loses_nobody(clips, alone, gain):
    frames = clips[0].copy()
    frames[18:] = frames[18:] * np.array(gain)
    assert distances(keypoints(frames), alone).max() < 6


def test_frames_far_apart_are_all_of_the_one_person(clips):
    assert estimate_pose(clips[0][::7]).has_person.all()


def test_legs_behind_a_desk_get_no_angle(clips):
    frames = clips[0].copy()
    frames[:, 315:] = (120, 90, 60)
    pose = estimate_pose(Video(frames, fps=FPS))
    assert pose.has_person.mean() > 0.9
    assert pose.angles["left_knee_flexion"].isna().mean() > 0.8
    assert not (pose.angles_std["left_knee_flexion"] < 15).any()


def test_a_long_black_lead_in_does_not_move_the_camera(clips):
    frames = np.concatenate([np.zeros_like(clips[0]), clips[0][:18]])
    assert np.isfinite(estimate_pose(Video(frames, fps=FPS)).position[-10:]).all()


def test_a_pixel_with_nobody_is_named(clips):
    with pytest.raises(UnsupportedFootageError, match="nobody is at the pixel"):
        keypoints(clips[0][:3], person=(5, 5))


def test_a_poster_is_not_preferred_to_a_living_person(clips, alone):
    poster = cv2.resize(clips[1][30], None, fx=1.5, fy=1.5)[200:680]
    frames = np.concatenate([np.broadcast_to(poster, (N_FRAMES, *poster.shape)), clips[0]], axis=2)
    assert distances(keypoints(frames), alone, shift=poster.shape[1]).max() < 5


@pytest.mark.parametrize("names", [("cam01.mp4", "cam03.mp4"), ("cam04.mp4", "cam01.mp4")])
def test_a_cut_to_another_camera_loses_neither_side(real_data, names):
    shots = [
        read_frames(real_data / "pose2sim" / name, color=True, size=(960, 540), indices=rows)[0]
        for name, rows in zip(names, (range(0, 50, 5), range(51, 80, 5)), strict=True)
    ]
    assert np.isfinite(keypoints(np.concatenate(shots))).all()


def test_a_cut_to_someone_else_is_not_followed(real_data, clips):
    path = real_data / "pose2sim" / "cam02.mp4"
    other = read_frames(path, color=True, size=(480, WIDTH), indices=range(0, 20, 5))[0]
    found = keypoints(np.concatenate([clips[1][:26], other]))
    assert np.isfinite(found).all(axis=(1, 2)).tolist() == [True] * 26 + [False] * 4


@pytest.mark.parametrize("path", ["the person walks past", "they pause, one behind the other"])
def test_a_lookalike_never_takes_the_track(real_data, path):
    video, joints = film(Trial("people/walk", path, size=1.15), real_data)
    [rows] = KeypointTransformer(person=tuple(joints[0, 0, 0])).transform([video])
    whose = outcomes(rows.reshape(-1, 17, 3)[:, 5:, :2], joints)
    assert (whose == "the copy").sum() <= 2
    assert (whose[:20] == "the person").all()
    assert "pause" in path or (whose[-15:] == "the person").all()


def test_a_lookalike_who_runs_past_does_not_carry_the_track_off(real_data):
    path = "the copy runs through the frame"
    trial = Trial("people/walk", path, is_in_front=True, start=10, delay=24)
    video, joints = film(trial, real_data)
    [rows] = KeypointTransformer(person=tuple(joints[0, 0, :2].mean(axis=0))).transform([video])
    whose = outcomes(rows.reshape(-1, 17, 3)[:, 5:, :2], joints)
    assert (whose == "the copy").sum() <= 2
    assert (whose[:30] == "the person").all()


def test_a_body_with_left_and_right_mixed_up_is_no_second_person(clips):
    with borrowed_networks() as networks:
        [body] = Search(networks).find(clips[0][0], [], [], is_fine=False)
    assert is_same_body(body._replace(keypoints=body.keypoints[TWIN_KEYPOINTS]), body)
    assert not is_same_body(body._replace(keypoints=body.keypoints + np.array([60, 0, 0])), body)


def test_a_cut_that_leaves_a_lookalike_in_the_persons_place_is_still_a_cut(clips):
    twins = np.concatenate([clips[0][:20], clips[0][14:34, :, ::-1]], axis=2)
    twins[14:, :, WIDTH:] = 255 - twins[14:, :, WIDTH:]
    found = keypoints(twins, person=(130, 280))
    assert np.isfinite(found).all(axis=(1, 2)).tolist() == [True] * 14 + [False] * 6


def test_a_black_frame_beside_a_lookalike_is_no_cut(clips):
    twins = np.concatenate([clips[0][:14], clips[0][14:28, :, ::-1]], axis=2)
    twins[5] = 0
    found = keypoints(twins, person=(130, 280))
    assert (np.delete(found, 5, axis=0)[..., 0] < WIDTH).all()


@pytest.mark.parametrize("is_seen_first", [True, False])
def test_a_cut_does_not_hand_the_track_to_a_lookalike(clips, is_seen_first):
    twins = np.concatenate([clips[0][:14], clips[0][14:28, :, ::-1]], axis=2)
    first = twins if is_seen_first else np.concatenate([clips[0][:14], 0 * clips[0][:14]], axis=2)
    closer = np.array([cv2.resize(frame[160:450, 50:-50], (2 * WIDTH, 480)) for frame in twins])
    found = keypoints(np.concatenate([first, closer[:, :, ::-1]]), person=(130, 280))
    assert np.isfinite(found).all(axis=(1, 2)).tolist() == [True] * 14 + [False] * 14


def test_black_bars_are_the_edge_of_the_picture(clips):
    cut = clips[0][:8, :350]
    boxed = np.pad(cut, ((0, 0), (60, 60), (0, 0), (0, 0)))
    found = keypoints(boxed, person=(130, 340))
    np.testing.assert_allclose(found - (0, 60, 0), keypoints(cut, person=(130, 280)), atol=1e-6)


def test_someone_in_the_dark_is_found(real_data):
    path = real_data / "people" / "walk.mp4"
    frames = read_frames(path, color=True, size=(480, WIDTH), indices=range(0, 50, 5))[0]
    assert distances(keypoints(frames // 12), keypoints(frames)).max() < 4


def test_a_jump_cut_loses_neither_side(clips):
    shots = np.roll(clips[0][:8], -70, axis=2), np.roll(clips[0][8:16], 90, axis=2)
    assert np.isfinite(keypoints(np.concatenate(shots))).all()


def test_a_real_squat_upside_down_has_the_same_angles(clips):
    upright, turned = (
        estimate_pose(Video(frames, fps=FPS)) for frames in (clips[0], clips[0][:, ::-1, ::-1])
    )
    assert (turned.angles - upright.angles).abs().mean(skipna=False).max() < 3
