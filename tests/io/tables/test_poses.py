import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from sk_egoheight.io import read_motion, read_pose_table
from sk_egoheight.io._tables.write import write_table
from sk_egoheight.pose import ANGLE_NAMES


def read(folder, text, **options):
    (folder / "poses.csv").write_bytes(text.encode())
    return read_pose_table(folder / "poses.csv", **options)


@given(
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), ("\t", ".")]),
    st.sampled_from(["", "\ufeff", "Trial 3, by the door\n\n"]),
    st.sampled_from(["\n", "\r\n", "\n\n"]),
    st.sampled_from([str.lower, str.upper]),
)
def test_any_dialect_gives_the_same_poses(tmp_path_factory, marks, start, end, case):
    rows = ["Time (s)| Knee (deg) |hip_flexion", "0.5|190.25|", "0|12.5| -3"]
    text = case(end.join(rows)).replace(".", marks[1]).replace("|", marks[0])
    motion = read(tmp_path_factory.mktemp("table"), start + text)
    assert (motion.target_names, motion.angular) == (("knee", "hip_flexion"), True)
    assert_allclose(motion.times, [0, 0.5])
    assert_allclose(motion.poses, [[12.5, -3], [-169.75, np.nan]])


def test_workbook_with_the_body_in_another_order(tmp_path):
    table = pd.DataFrame([np.arange(30.0)], columns=ANGLE_NAMES).assign(frame=4)
    table[table.columns[::-1]].to_excel(tmp_path / "a.xlsx", index=False)
    motion = read_pose_table(tmp_path / "a.xlsx")
    assert motion.poses.tolist() == [list(range(30))]
    assert motion.frames.tolist() == [4]


@pytest.mark.parametrize(
    ("text", "unit", "values"),
    [
        ("time,knee (rad)\n0,0.5", "deg", [28.6479]),
        ("time,knee (°),remarks\n0,5°,slipped", "deg", [5]),
        ("time,hip_rot_x,hip_rot_y,hip_rot_z\n0,1,2,3", "deg", [1, 2, 3]),
        ("time,hip z (mm),hip y (mm),hip x (cm)\n0,1,2,3", "m", [0.03, 0.002, 0.001]),
        ("hip_x,hip_y,hip_z\n1,2,3", "", [1, 2, 3]),
    ],
)
def test_headers_give_the_unit(tmp_path, text, unit, values):
    motion = read(tmp_path, text)
    assert motion.unit == unit
    assert_allclose(motion.poses[0], values, rtol=1e-5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,knee\n0,1", "cannot tell whether knee is an angle"),
        (
            "time,knee_deg,a_x,a_y,a_z\n0,1,1,1,1",
            "knee_deg looks like an angle, in a table of points",
        ),
        ("time,a_x_mm,a_y,a_z\n0,1,1,1", "a_y needs a unit"),
        ("time,knee_deg\n0,1\n0,2", "row 3: time '0' is listed twice"),
        ("time,knee_deg\n0,1\n,2", "row 3: time '' cannot place"),
        ("frame,knee_deg\n0.5,1", "row 2: frame '0.5' cannot place"),
        ("time,knee_deg\n0,bent\n1,5", "row 2: knee_deg is 'bent'"),
        ("1,2\n3,4", "no header row"),
    ],
)
def test_unclear_tables_are_refused(tmp_path, text, message):
    with pytest.raises(ValueError, match=rf"poses\.csv.*{message}"):
        read(tmp_path, text)


def test_the_caller_may_say_what_the_targets_are(tmp_path):
    assert read(tmp_path, "time,knee\n0,1", angular=True).angular
    assert read(tmp_path, "time,knee_position\n0,1", angular=True).angular
    with pytest.warns(UserWarning, match="not using mocap_frame"):
        assert read(tmp_path, "time,mocap_frame,knee\n0,9,1", angular=True).poses.shape == (1, 1)


def test_a_code_for_a_gap_is_refused_but_a_winding_heading_is_not(tmp_path):
    path = tmp_path / "poses.csv"
    path.write_text("frame,yaw\n0,300\n1,400\n2,\n3,600\n")
    np.testing.assert_allclose(read_pose_table(path).poses.ravel(), [-60, 40, np.nan, -120])
    path.write_text("frame,yaw\n0,10\n1,-999\n2,12\n")
    with pytest.raises(ValueError, match="row 3: yaw is '-999'"):
        read_pose_table(path)


def test_a_clock_is_never_taken_for_an_angle(tmp_path):
    path = tmp_path / "poses.csv"
    path.write_text("Time (seconds),knee\n0,10\n0.5,12\n")
    assert read_pose_table(path, angular=True).times.tolist() == [0, 0.5]
    path.write_text("Time (min),knee\n0,10\n0.5,12\n")
    assert read_pose_table(path, angular=True).times.tolist() == [0, 30]
    path.write_text("Time (ticks),knee\n0,10\n0.5,12\n")
    with pytest.raises(ValueError, match=r"Time \(ticks\) is not known. Give it as time, in sec"):
        read_pose_table(path, angular=True)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_table_with_both_units_gives_either_kind(tmp_path, suffix):
    values = {"left_knee_flexion_deg": 12.0, **{f"left_knee_{axis}_m": 0.5 for axis in "xyz"}}
    values |= {f"{name}_std": 0.1 for name in values}
    labels = {"video": "1.mp4", "status": ["ok", "no person"], "frame": [0, 1], "time": [0, 0.1]}
    path = tmp_path / f"poses{suffix}"
    write_table(pd.DataFrame(labels | {name: [v, np.nan] for name, v in values.items()}), path)
    for angles in read_motion(path), read_motion(path, angular=True):
        assert (angles.target_names, angles.unit) == (("left_knee_flexion",), "deg")
        assert_allclose(angles.poses, [[12], [np.nan]])
    points = read_motion(path, angular=False)
    assert (points.target_names[0], points.unit) == ("left_knee_x", "m")
    assert_allclose(points.poses, [[0.5] * 3, [np.nan] * 3])


def test_angles_among_points_are_named_and_can_be_chosen(tmp_path):
    text = "time,hip_x,hip_y,hip_z,HipAngles_X,HipAngles_Y,HipAngles_Z\n0,10,20,900,15,2,-3"
    with pytest.raises(ValueError, match="HipAngles_X looks like an angle"):
        read(tmp_path, text)
    for angular, left_out, values in (True, "hip_x", [15, 2, -3]), (False, "HipA", [10, 20, 900]):
        with pytest.warns(UserWarning, match=f"not using {left_out}"):
            assert read(tmp_path, text, angular=angular).poses.tolist() == [values]


@pytest.mark.parametrize("angular", [None, True])
@pytest.mark.parametrize("other", ["pelvis_ty", "Hips.Xposition", "knee_angle_r_moment"])
def test_what_is_no_angle_never_becomes_degrees(tmp_path, angular, other):
    with pytest.warns(UserWarning, match=f"not using {other}"):
        motion = read(tmp_path, f"time,pelvis_tilt,{other},knee_angle_r\n0,4,1,12", angular=angular)
    assert motion.target_names == ("pelvis_tilt", "knee_angle_r")


@pytest.mark.parametrize(
    "header",
    [
        "time,Subject No,x_hip,y_hip,z_hip,knee_visibility,kneeX,kneeY,kneeZ",
        ",,hip,,,,knee,,\ntime,Subject No,x,y,z,score,x,y,z",
        "time,Subject No,hip,,,,knee,,\n,,x,y,z,score,x,y,z\ns,,m,m,m,,m,m,m",
    ],
)
def test_points_however_they_are_headed(tmp_path, header):
    motion = read(tmp_path, header + "\n0,7,1,2,3,0.9,4,5,6")
    assert motion.target_names == ("hip_x", "hip_y", "hip_z", "knee_x", "knee_y", "knee_z")
    assert motion.poses.tolist() == [[1, 2, 3, 4, 5, 6]]


@pytest.mark.parametrize("cells", ["-9999,5,6", "9999.99,5,6", "1e10,5,6", "0,0,0", "-1,-1,-1"])
def test_a_code_for_a_lost_point_is_a_gap(tmp_path, cells):
    header = ",".join(f"{point}_{axis} (mm)" for point in ("root", "knee") for axis in "xyz")
    motion = read(tmp_path, f"{header}\n0,0,0,999,5,6\n0,0,0,{cells}")
    assert_allclose(1000 * motion.poses, [[0, 0, 0, 999, 5, 6], [0, 0, 0, *[np.nan] * 3]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time;knee_deg\n0;1.234\n0,5;12", "row 2: knee_deg '1.234' is ambiguous"),
        ("time,timestamp,knee_deg\n0,5,1", "both time and timestamp"),
        ("time,knee_deg,knee_rad\n0,5,1", "both knee_deg and knee_rad"),
        ("mocap_time,knee_deg\n0,1", "is mocap_time the time"),
    ],
)
def test_what_could_be_read_two_ways_is_refused(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, text, angular=True)


@pytest.mark.parametrize(("unit", "angular"), [("_mm", None), ("", False)])
def test_other_numbers_beside_points_are_no_targets(tmp_path, unit, angular):
    header = ",".join(f"x_Head{side}_{axis}{unit}" for side in "LR" for axis in "zyx")
    with pytest.warns(UserWarning, match="not using cycle"):
        motion = read(tmp_path, f"{header},cycle\n1,2,3,4,5,6,7", angular=angular)
    assert motion.target_names[2:4] == ("x_headl_z", "x_headr_x")


def test_milliseconds_with_no_unit_are_not_taken_for_seconds(tmp_path):
    rows = "".join(f"\n{33 * row},5" for row in range(9))
    with pytest.raises(ValueError, match=r"Timestamp goes up by 33 .* time_ms"):
        read(tmp_path, "Timestamp,knee_deg" + rows)
    for header, step in [("time_ms", 0.033), ("Time (s)", 33), ("seconds", 33)]:
        assert_allclose(read(tmp_path, f"{header},knee_deg{rows}").times[1], step)
    assert read(tmp_path, "time,knee_deg" + rows.replace(",", " s,")).times[1] == 33


def test_frame_numbers_tell_sparse_seconds_from_milliseconds(tmp_path):
    def table(frames, time):
        return "frame,time,knee_deg" + "".join(f"\n{frames * i},{time * i},5" for i in range(9))

    assert_allclose(read(tmp_path, table(150, 5)).times, 5 * np.arange(9))
    for frames, time in [(1, 33), (150, 5000), (10, 10)]:
        with pytest.raises(ValueError, match="time_ms"):
            read(tmp_path, table(frames, time))


def test_sparse_rows_that_name_their_images_are_read(tmp_path):
    rows = "".join(f"\n{row}.png,{10 * row},5" for row in range(9))
    with pytest.warns(UserWarning, match="read as seconds"):
        motion = read(tmp_path, "image,time,knee_deg" + rows)
    assert (motion.frames[1], motion.times[1]) == ("1.png", 10)
