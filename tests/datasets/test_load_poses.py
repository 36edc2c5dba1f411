import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from PIL import Image

from sk_egoheight.datasets import load_poses
from sk_egoheight.datasets._poses.align import pair_by_time
from sk_egoheight.io._video.writer import write_video
from tests.motion_files import CASES, hinged_angles, write_amc, write_bvh, write_trc

CLIP = np.zeros((6, 16, 16), np.uint8)


def table(folder, text, name="poses.csv"):
    (folder / name).write_text(text)
    return folder / name


def indices(data):
    return [frame.index for frame in data.frames]


@given(
    arrays(bool, 40).filter(np.any),
    st.sampled_from([24, 29.97, 60, 240]),
    st.sampled_from([30, 100, 120]),
    st.floats(-0.2, 0.2),
)
def test_a_pose_comes_from_its_own_moment_and_never_across_a_gap(whole, fps, rate, offset):
    frame_times, sample_times = np.arange(30) / fps + offset, np.arange(40) / rate
    pairing = pair_by_time(frame_times, sample_times, whole, 1 / fps)
    taken = pairing.blend(np.where(whole, sample_times, np.nan)[:, None])[:, 0]
    assert (np.abs(taken - frame_times[pairing.frames]) < 0.5 / max(fps, rate)).all()
    blended = (pairing.share > 0) & (pairing.share < 1)
    assert (pairing.after - pairing.before == 1)[blended].all()
    below = np.floor(frame_times * rate).astype(int)
    inside = [i for i, b in enumerate(below) if 0 <= b < 39 and whole[b] and whole[b + 1]]
    assert set(inside) <= set(pairing.frames)


@pytest.mark.parametrize(("write", "name"), [(write_bvh, "a.bvh"), (write_amc, "a.amc")])
def test_video_beside_a_faster_capture(tmp_path, write, name):
    angles = hinged_angles(24)
    write_video(tmp_path / "a.mp4", CLIP, 30)
    motion = write(tmp_path / name, angles)
    data = load_poses(tmp_path / "a.mp4", motion)
    assert_allclose(data.poses, angles[::4], atol=1e-3)
    assert_allclose(data.times, np.arange(6) / 30)
    assert data.angular
    assert list(data.skeletons) == ["a.mp4"] == list(set(data.sequences))
    early = load_poses(tmp_path / "a.mp4", motion, offset=-7 / 120, step=2)
    assert (indices(early), early.n_dropped) == ([2, 4], 2)
    assert_allclose(early.poses, angles[[1, 9]], atol=1e-3)


def test_blending_passes_through_180(tmp_path):
    data = load_poses(CLIP, table(tmp_path, "time,yaw\n0,170\n0.1,-160"), fps=30)
    assert_allclose(data.poses[:, 0], [170, -180, -170, -160])


def test_missing_rows_and_empty_cells_are_gaps(tmp_path):
    text = "time,yaw\n0,0\n0.02,1\n0.04,\n0.06,3\n0.08,4\n0.14,7\n0.16,8"
    data = load_poses(np.zeros((20, 8, 8)), table(tmp_path, text), fps=100)
    assert indices(data) == [0, 1, 2, 6, 7, 8, 14, 15, 16]
    assert_allclose(data.poses[:, 0], np.array(indices(data)) / 2)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("frame,yaw\n4,9\n0,8", [0, 4]), ("frame,yaw\n1,8\n6,9", [0, 5])],
)
def test_frame_numbers_need_no_clock(tmp_path, text, expected):
    data = load_poses(CLIP, table(tmp_path, text))
    assert (indices(data), data.poses.tolist()) == (expected, [[8], [9]])


def test_images_by_name_with_boxes(tmp_path):
    for name in ("f2.png", "f10.png"):
        Image.fromarray(CLIP[0]).save(tmp_path / name)
    text = "image,yaw,left,top,right,bottom\nshots\\f10.png,5,1,2,8,9\nf2.png,6,,,,"
    data = load_poses(tmp_path, table(tmp_path, text))
    assert data.poses.tolist() == [[6], [5]]
    assert [frame.box for frame in data.frames] == [None, (1, 2, 8, 9)]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("yaw,pitch\n1,2\n3,4", {}, "6 frames but 2 poses"),
        ("frame,yaw\n0,1\n6,2", {}, "frame 6, but only 6 frames"),
        ("time,yaw\n0,1", {}, "give their fps"),
        ("time,yaw\n90,1", {"fps": 30}, "no frame falls within"),
        ("frame,yaw\n0,1", {"offset": 1}, "paired by time"),
        ("frame,yaw,pitch\n0,1,\n1,,2\n2,3,", {}, "most often in pitch"),
        ("frame,yaw\n0,1", {"targets": ["roll"]}, "no values for roll"),
    ],
)
def test_what_cannot_be_paired_is_refused(tmp_path, text, options, message):
    with pytest.raises(ValueError, match=message):
        load_poses(CLIP, table(tmp_path, text), **options)


def test_an_amc_rate_is_not_assumed_against_the_evidence(tmp_path):
    path = write_amc(tmp_path / "a.amc", hinged_angles(6))
    with pytest.raises(ValueError, match="does not record its rate"):
        load_poses(CLIP, path, fps=60)
    assert_allclose(load_poses(CLIP, path, fps=60, rate=60).poses, hinged_angles(6), atol=1e-3)


def test_points_are_positions_about_the_hips(tmp_path):
    points = np.tile([[1.0, 1, 5], [3, 1, 5], [2, 4, 5], [0, 0, 0]], (6, 1, 1))
    points[2, 2] = np.nan
    path = write_trc(tmp_path / "a.trc", points, ["LHip", "RHip", "Head", "Unseen"], unit="m")
    data = load_poses(CLIP, path, fps=60)
    assert (data.angular, data.unit, indices(data)) == (False, "m", [0, 1, 3, 4, 5])
    assert data.poses[0].tolist() == [-1, 0, 0, 1, 0, 0, 0, 3, 0]
    assert data.roots[0].tolist() == [2, 1, 5]
    hip = load_poses(CLIP, path, fps=60, targets=["RHip"], center=False)
    assert hip.poses.tolist() == [[3, 1, 5]] * 6


def test_a_table_of_recordings(tmp_path):
    (tmp_path / "clips").mkdir()
    for shade, name in enumerate("abc"):
        write_video(tmp_path / "clips" / f"{name}.mp4", CLIP + 50 * shade, 10)
    table(tmp_path, "time,yaw,pitch\n0,1,2\n0.1,3,4", "one.csv")
    table(tmp_path, "time,pitch,yaw\n0,2,1\n0.1,4,3", "two.csv")
    rows = (
        "clips\\a.mp4;one.csv;Anna;box;\nclips/b.mp4;one.csv;anna ;Box;0,1\nclips/c.mp4;two.csv;007"
    )
    data = load_poses(table(tmp_path, f"Lab day\nVideo;Motion;Subject;Action;Offset (s)\n{rows}"))
    assert data.groups.tolist() == ["Anna"] * 3 + ["007"] * 2
    assert data.actions.tolist() == ["box"] * 3 + ["unknown"] * 2
    assert data.poses.tolist() == [[1, 2], [3, 4], [3, 4], [1, 2], [3, 4]]
    assert (len(set(data.sequences)), len(set(data.takes))) == (3, 2)


def test_faults_in_a_table_name_their_rows(tmp_path):
    for shade, name in enumerate("ab"):
        write_video(tmp_path / f"{name}.mp4", CLIP + 50 * shade, 10)
    table(tmp_path, "time,yaw\n0,1", "one.csv")
    table(tmp_path, "time,roll\n0,1", "two.csv")
    with pytest.raises(ValueError, match=r"(?s)row 3: person is empty.*row 3: .*first in row 2"):
        load_poses(table(tmp_path, "video,motion,person\na.mp4,one.csv,A\n./a.mp4,one.csv,"))
    with pytest.raises(ValueError, match=r"(?s)row 3: .*share roll, yaw.*row 4: .*c\.mp4: no such"):
        load_poses(table(tmp_path, "video,motion\na.mp4,one.csv\nb.mp4,two.csv\nc.mp4,one.csv"))


def test_real_video_and_points_pair_one_to_one(real_data):
    data = load_poses(real_data / "pose2sim/cam01.mp4", real_data / "pose2sim/balancing.trc")
    assert (data.poses.shape, indices(data)) == ((100, 63), list(range(100)))
    assert_allclose(data.poses[0, :3] + data.roots[0], [-0.0650, 0.9015, -1.4006], atol=1e-4)


def test_chosen_points_stay_relative_to_the_hips(tmp_path):
    points = np.random.default_rng(0).normal(size=(4, 3, 3))
    points[2, 0] = np.nan
    motion = write_trc(tmp_path / "a.trc", points, ["LHip", "RHip", "LWrist"], unit="m")
    whole, wrist = (
        load_poses(np.zeros((4, 8, 8)), motion, fps=60, targets=names) for names in (None, "LWrist")
    )
    np.testing.assert_allclose(wrist.poses, whole.poses[:, 6:])
    assert wrist.n_dropped == 1


def two_recordings(folder, header, first, second):
    for shade, name in enumerate("ab"):
        write_video(folder / f"{name}.mp4", CLIP + 50 * shade, 10)
    table(folder, "time,yaw\n0,1\n0.1,2", "one.csv")
    return table(
        folder, f"Video file,MoCap,{header}\na.mp4,one.csv,{first}\nb.mp4,one.csv,{second}"
    )


@pytest.mark.parametrize(
    "header", ["Participant ID,time_offset", "Subject No,Sync offset (s)", "Actor,offset_ms"]
)
def test_other_names_in_a_table_of_recordings(tmp_path, header):
    data = load_poses(two_recordings(tmp_path, header, "1,0", "2,0.1 s"))
    assert (data.groups.tolist(), data.poses.ravel().tolist()) == (["1", "1", "2"], [1, 2, 2])


@pytest.mark.parametrize("header", ["offset_frames", "Delay (s)", "Test subject", "particpant"])
def test_a_column_that_may_be_needed_is_not_passed_over(tmp_path, header):
    with pytest.raises(ValueError, match=re.escape(header)):
        load_poses(two_recordings(tmp_path, header, "1", "2"))


def test_a_copy_of_a_video_is_refused(tmp_path):
    listing = two_recordings(tmp_path, "person", "Ann", "Ben")
    (tmp_path / "b.mp4").write_bytes((tmp_path / "a.mp4").read_bytes())
    with pytest.raises(ValueError, match=r"row 3: b\.mp4 .* a copy of the video in row 2"):
        load_poses(listing)


def test_an_unlabelled_marker_costs_no_frames():
    data = load_poses(np.zeros((200, 8, 8)), CASES / "unlabelled_marker.c3d", fps=100)
    assert (data.poses.shape, data.n_dropped) == ((200, 9), 0)


def test_a_marker_seen_briefly_is_left_out_and_named(tmp_path):
    points = np.random.default_rng(0).normal(size=(6, 4, 3))
    names = ["LHip", "RHip", "Head", "Wand"]
    write_trc(tmp_path / "b.trc", points, names)
    points[1:, 3] = np.nan
    path = write_trc(tmp_path / "a.trc", points, names)
    for name in "ab":
        write_video(tmp_path / f"{name}.mp4", CLIP + ord(name), 60)
    with pytest.warns(UserWarning, match=r"a\.trc: left out Wand"):
        data = load_poses(table(tmp_path, "video,motion\na.mp4,a.trc\nb.mp4,b.trc"))
    assert (data.poses.shape, data.n_dropped) == ((12, 9), 0)
    assert indices(load_poses(CLIP, path, fps=60, targets=names)) == [0]


def test_thigh_markers_are_not_the_hips(tmp_path):
    data = load_poses(CLIP[:3], CASES / "thigh_wands.trc", fps=50)
    assert_allclose(data.roots, [[0.05, 0.82, 0]] * 3, atol=1e-9)
    points = np.random.default_rng(0).normal(size=(6, 4, 3))
    path = write_trc(tmp_path / "a.trc", points, ["LThigh", "RThigh", "L_HJC", "R_HJC"], unit="m")
    assert_allclose(load_poses(CLIP, path, fps=60).roots, points[:, 2:].mean(axis=1))


def test_the_offset_is_on_the_captures_own_clock():
    data = load_poses(CLIP, CASES / "starts_late.trc", fps=100, offset=2.48)
    assert indices(data) == [2, 3, 4]
