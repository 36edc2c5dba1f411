import struct

import ezc3d
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose

from sk_egoheight.io import MotionError, read_c3d, read_motion, read_trc, write_motion
from tests.motion_files import CASES, write_c3d, write_trc

NAMES = ["Left hip", "NA", "007"]
POINTS = np.random.default_rng(0).uniform(1, 900, (40, 3, 3))
WRITERS = pytest.mark.parametrize(("write", "name"), [(write_trc, "a.trc"), (write_c3d, "a.c3d")])


@WRITERS
@given(lost=arrays(bool, (40, 3)), mark=st.sampled_from([0.0, np.nan]))
def test_points_round_trip_with_their_gaps(tmp_path_factory, write, name, lost, mark):
    stored = np.where(lost[..., None], mark, POINTS)
    motion = read_motion(write(tmp_path_factory.mktemp("points") / name, stored, NAMES, rate=240))
    expected = np.where(lost[..., None], np.nan, POINTS / 1000)
    assert_allclose(motion.poses, expected.reshape(40, 9), rtol=1e-6)
    assert_allclose(motion.times, np.arange(40) / 240)
    assert motion.target_names[::3] == ("Left hip_x", "NA_x", "007_x")
    assert not motion.angular


def test_trimmed_files_keep_the_clock_of_the_capture(tmp_path):
    assert read_trc(write_trc(tmp_path / "a.trc", POINTS, NAMES, 60, first=121)).times[0] == 2
    assert read_c3d(write_c3d(tmp_path / "a.c3d", POINTS, NAMES, 60, first=120)).times[0] == 2


def test_trc_from_a_european_spreadsheet(tmp_path):
    path = write_trc(tmp_path / "a.trc", POINTS, NAMES, unit="cm")
    text = path.read_text().replace(".", ",").replace("\n", "\t\t\r\n")
    path.write_bytes(text.encode("utf-8-sig"))
    assert_allclose(read_trc(path).poses, POINTS.reshape(40, 9) / 100)


def test_c3d_keeps_only_labelled_positions(tmp_path):
    names = ["Ann:LKNE", "*1", "Ann:LKneeAngles"]
    motion = read_c3d(write_c3d(tmp_path / "a.c3d", POINTS, names, angles=names[2:]))
    assert motion.target_names == ("LKNE_x", "LKNE_y", "LKNE_z")


@WRITERS
@pytest.mark.parametrize("share", [0, 0.02, 0.3, 0.8])
def test_a_cut_file_is_named(tmp_path, write, name, share):
    path = write(tmp_path / name, POINTS, NAMES)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(MotionError, match=name):
        read_motion(path)


def test_refusals(tmp_path):
    with pytest.raises(MotionError, match="unknown unit 'px'"):
        read_trc(write_trc(tmp_path / "a.trc", POINTS, NAMES, unit="px"))
    with pytest.raises(MotionError, match="no hip joint centres"):
        read_motion(write_trc(tmp_path / "b.trc", POINTS, NAMES), angular=True)
    with pytest.raises(MotionError, match=r"must be \.bvh"):
        read_motion(tmp_path / "a.fbx")
    with pytest.raises(FileNotFoundError, match=r"c\.trc"):
        read_motion(tmp_path / "c.trc")


@WRITERS
@pytest.mark.parametrize("code", [9999999, -9999])
def test_a_code_for_a_lost_point_is_a_gap(tmp_path, write, name, code):
    stored = POINTS.copy()
    stored[3, 1], stored[4, 1, 0] = code, -999
    poses = read_motion(write(tmp_path / name, stored, NAMES)).poses
    assert np.argwhere(np.isnan(poses)).tolist() == [[3, 3], [3, 4], [3, 5]]


@pytest.mark.parametrize(
    ("per_metre", "unit"), [(1, "mm"), (1000, "m"), (100, "m"), (1, "Meters"), (1000, "mm")]
)
def test_a_unit_that_gives_no_body_is_not_believed(tmp_path, per_metre, unit):
    body, names = np.random.default_rng(0).uniform(0.1, 1.7, (5, 8, 3)), list("ABCDEFGH")
    paths = [write_trc(tmp_path / "a.trc", body * per_metre, names, unit=unit)]
    if unit == "mm":
        paths.append(write_c3d(tmp_path / "a.c3d", body * per_metre, names))
    for path in paths:
        assert_allclose(read_motion(path).poses, body.reshape(5, -1), rtol=1e-6)


def test_trc_with_a_name_over_each_column_and_times_in_milliseconds(tmp_path):
    lines = ["PathFileType", "DataRate\tNumFrames\tNumMarkers\tUnits", "50\t2\t1\tmm"]
    lines += [
        "Frame#\tTime\tnose_x\tnose_y\tnose_z",
        "\t\tX1\tY1\tZ1",
        "1\t0\t1\t2\t3",
        "2\t20\t4\t5\t6",
    ]
    (tmp_path / "a.trc").write_text("\n".join(lines))
    motion = read_trc(tmp_path / "a.trc")
    assert motion.target_names == ("nose_x", "nose_y", "nose_z")
    assert_allclose(motion.times, [0, 0.02])


def point_names(motion):
    return [name[:-2] for name in motion.target_names[::3]]


@pytest.mark.parametrize(
    ("name", "start"),
    # Frame 70,000 at 100 Hz. C3D has no frame 0, so frame 1 is at time 0.
    [("starts_late.trc", 2.5), ("starts_late.c3d", 699.99)],
)
def test_times_are_the_files_own(name, start):
    assert_allclose(read_motion(CASES / name).times[:3], start + np.arange(3) / 100)


def test_uneven_trc_times_stay_uneven(tmp_path):
    text = (CASES / "starts_late.trc").read_text().replace("2.51", "2.5131")
    (tmp_path / "a.trc").write_text(text)
    assert read_trc(tmp_path / "a.trc").times.tolist() == [2.5, 2.5131, 2.52]


@pytest.mark.parametrize(
    ("name", "expected", "last"),
    [
        ("commas.trc", ["R.ASIS", "L.ASIS"], [80, 980, -120]),
        ("virtual_markers.trc", ["R.ASIS", "L.ASIS", "V_Mid", "V_Knee", "V_Knee#2"], [31, 500, 90]),
        ("four_letter_labels.c3d", ["RHIP", "R.Knee", "R.Knee.Inner"], [20, 470, 60]),
        ("unlabelled_marker.c3d", ["LHip", "RHip", "Head"], [203.168, 308.517, 978.281]),
    ],
)
def test_each_labelled_point_has_a_name_of_its_own(name, expected, last):
    motion = read_motion(CASES / name)
    assert point_names(motion) == expected
    assert_allclose(motion.poses[0, -3:] * 1000, last, atol=1e-3)


@WRITERS
@pytest.mark.parametrize("stray", ["*12", "Unlabeled 1004", "Ann:Unlabelled_3", "U_7", "New 0003"])
def test_unlabelled_points_are_left_out(tmp_path, write, name, stray):
    motion = read_motion(write(tmp_path / name, POINTS, ["R.Knee", stray, "R_knee"]))
    assert point_names(motion) == ["R.Knee", "R_knee#2"]
    assert_allclose(motion.poses, POINTS[:, ::2].reshape(40, 6) / 1000, rtol=1e-6)


@pytest.mark.parametrize(("header", "rows"), [",,", ";;", "\t ", " \t", "  "])
def test_any_separator_in_trc(tmp_path, header, rows):
    lines = write_trc(tmp_path / "a.trc", POINTS, "ABC").read_text().splitlines()
    text = [f"{line}\t\t".replace("\t", header if i < 6 else rows) for i, line in enumerate(lines)]
    (tmp_path / "a.trc").write_text("\n".join(text))
    assert_allclose(read_trc(tmp_path / "a.trc").poses, POINTS.reshape(40, 9) / 1000)


def test_a_trc_marker_with_no_name_keeps_its_columns(tmp_path):
    motion = read_trc(write_trc(tmp_path / "a.trc", POINTS, ["A", "", "C"]))
    assert_allclose(motion.poses, POINTS[:, ::2].reshape(40, 6) / 1000)


def long_c3d(path, first, n_frames, counted):
    """Write frames that the header's 16 bits cannot number, as Vicon does."""
    c3d = ezc3d.c3d()
    group = c3d["parameters"]["POINT"]
    group["RATE"]["value"], group["LABELS"]["value"] = [100], ["A"]
    for end, frame in ("START", first), ("END", first + counted - 1):
        c3d.add_parameter("TRIAL", f"ACTUAL_{end}_FIELD", [frame % 2**16, frame // 2**16])
    c3d["data"]["points"] = np.ones((4, 1, n_frames))
    c3d.write(str(path))
    content = bytearray(path.read_bytes())
    struct.pack_into("<2H", content, 6, min(first, 0xFFFF), 0xFFFF)
    path.write_bytes(content)
    return path


def test_a_long_c3d_trial_is_never_read_in_part(tmp_path):
    times = read_c3d(long_c3d(tmp_path / "a.c3d", 100_001, 50, 50)).times
    assert_allclose(times, 1000 + np.arange(50) / 100)
    with pytest.raises(MotionError, match="cut short: it has 50 of its 90 frames"):
        read_c3d(long_c3d(tmp_path / "b.c3d", 100_001, 50, 90))
    with pytest.raises(MotionError, match="only 65,535 of its frames"):
        read_c3d(long_c3d(tmp_path / "c.c3d", 1, 66_000, 66_000))


def test_pixels_under_the_name_of_metres_are_refused(tmp_path):
    """Sports2D writes them so. Its file in metres may be flat too."""
    flat, names = np.random.default_rng(0).uniform(1, 400, (4, 8, 3)) * (1, 1, 0), list("abcdefgh")
    with pytest.raises(MotionError, match="pixels"):
        read_trc(write_trc(tmp_path / "px.trc", flat, names, unit="m"))
    motion = read_trc(write_trc(tmp_path / "m.trc", flat / 200, names, unit="m"))
    assert_allclose(motion.poses, flat.reshape(4, -1) / 200, atol=1e-4)


@WRITERS
def test_model_outputs_among_the_markers_are_no_positions(tmp_path, write, name):
    path = write(tmp_path / name, POINTS, ["LKneeAngles", "InferiorAngle", "RHipMoment"])
    assert point_names(read_motion(path)) == ["InferiorAngle"]


@WRITERS
def test_a_name_in_a_windows_code_page_is_read_and_can_be_written(tmp_path, write, name):
    path = write(tmp_path / name, POINTS, ["Huefte", "b", "c"])
    path.write_bytes(path.read_bytes().replace(b"Huefte", "Hüften".encode("cp1252")))
    write_motion(read_motion(path), tmp_path / "copy.trc")
    assert_allclose(read_trc(tmp_path / "copy.trc").poses, POINTS.reshape(40, 9) / 1000, atol=1e-4)


def test_utf16_is_named(tmp_path):
    path = write_trc(tmp_path / "a.trc", POINTS, NAMES)
    path.write_text(path.read_text(), encoding="utf-16")
    with pytest.raises(MotionError, match="save it as UTF-8"):
        read_trc(path)


def test_trc_with_no_row_of_axes_and_a_gap_as_windows_prints_it(tmp_path):
    lines = ["PathFileType 4", "DataRate NumFrames NumMarkers Units", "50 2 1 m", "Frame# Time a"]
    (tmp_path / "a.trc").write_text("\n".join([*lines, "1 0 1 2 3", "2 0.02" + " -nan(ind)" * 3]))
    np.testing.assert_equal(read_trc(tmp_path / "a.trc").poses, [[1, 2, 3], [np.nan] * 3])


def test_a_c3d_file_whose_frame_count_has_wrapped_is_not_read_short(tmp_path):
    path = write_c3d(tmp_path / "long.c3d", np.ones((32, 2, 3)), ["LKNE", "RKNE"])
    stored = path.read_bytes()
    start = 512 * (int.from_bytes(stored[16:18], "little") - 1)
    frames = stored[start : start + 32 * 32]
    path.write_bytes(stored[:start] + frames * (1 + 2**16 // 32))
    with pytest.raises(ValueError, match=r"long\.c3d: ezc3d reads only 32 of its frames"):
        read_c3d(path)


@WRITERS
def test_a_marker_whose_name_only_ends_like_a_model_output_is_kept(tmp_path, write, name):
    path = write(tmp_path / name, POINTS, ["Al:LeftPower", "Al:AirForce", "Al:LNormalizedGRF"])
    assert point_names(read_motion(path)) == ["LeftPower", "AirForce"]


def test_flat_millimetres_called_metres_are_not_said_to_be_pixels_for_sure(tmp_path):
    flat = np.random.default_rng(0).uniform(1, 1500, (4, 8, 3)) * (1, 1, 0)
    with pytest.raises(MotionError, match=r"pixels or its unit is wrong.*correct the unit"):
        read_trc(write_trc(tmp_path / "a.trc", flat, list("abcdefgh"), unit="m"))
