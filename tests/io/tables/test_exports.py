import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sk_egoheight import read_motion

NEXUS = """Trajectories
50
,,Walker:LKNE,,,Walker:RKNE,,
Frame,Sub Frame,X,Y,Z,X,Y,Z
,,mm,mm,mm,mm,mm,mm
1,0,10,100,480,10,-100,490
2,0,14,100,481,,,
"""
WHOLE_NEXUS = (
    "Devices\n1000\n,,Plate - Force,,\nFrame,Sub Frame,Fx,Fy,Fz\n,,N,N,N\n"
    + "1,0,1,2,3\n" * 80
    + """
Model Outputs
50
,,Walker:LKneeAngles,,,Walker:LKneeForce,,
Frame,Sub Frame,X,Y,Z,X,Y,Z
,,deg,deg,deg,N,N,N
101,0,15,2,-3,1,1,1

Trajectories
50
,,Walker:LKNE,,,,,,*7,,,Walker:RKNE,,,
Frame,Sub Frame,X,Y,Z,X',Y',Z',X,Y,Z,X,Y,Z
,,mm,mm,mm,mm/s,mm/s,mm/s,mm,mm,mm,mm,mm,mm
1,0,10,100,480,1,1,1,5,6,7,10,-100,490
2,0,14,100,481

"""
)
MOTIVE = """Format Version,1.23,Take Name,trial,Export Frame Rate,50,Length Units,Meters

,Type,Marker,Marker,Marker,Marker,Marker,Marker
,Name,Walker:LKNE,Walker:LKNE,Walker:LKNE,Walker:RKNE,Walker:RKNE,Walker:RKNE
,ID,1,1,1,2,2,2
,,Position,Position,Position,Position,Position,Position
Frame,Time (Seconds),X,Y,Z,X,Y,Z
0,0,0.01,0.1,0.48,0.01,-0.1,0.49
1,0.02,0.014,0.1,0.481,,,
"""
WHOLE_MOTIVE = f"""Format Version,1.25,Take Notes,,Length Units,Centimeters,Coordinate Space,Global

,Type,{",Bone" * 7}{",Bone Marker" * 3}{",Marker" * 9}
,Name,{",W:Hip" * 7}{",W:LKNE" * 6}{",W:RKNE" * 3}{",Unlabeled 1189" * 3}
,ID,{",1" * 19}
,Parent,{",Root" * 7}
,,{",Rotation" * 4}{",Position" * 15}
Frame,Time (Seconds),TimeCode,X,Y,Z,W{",X,Y,Z" * 5}
0,0,15:26:46:12,0,0,0,1,0,90,0,2,11,49,1,10,48,1,-10,49,,,
1,0.02,15:26:46:13,0,0,0,1,0,90,0,2,11,49,1.4,10,48.1,,,,7,8,9
"""
QUALISYS = """NO_OF_FRAMES\t2
FREQUENCY\t50
TIME_STAMP\t2020-01-01, 10:00:00\t5.2
MARKER_NAMES\tLKNE\tRKNE
{}10\t100\t480\t10\t-100\t490
{}14\t100\t481\t0.000\t0.000\t0.000
"""
EXPORTS = {
    "Nexus": NEXUS,
    "Nexus, several sections": WHOLE_NEXUS,
    "Nexus, under a title": "sep=,\nTrial 3\n\n" + NEXUS,
    "Motive": MOTIVE,
    "Motive, under a title": "Trial 3\n" + MOTIVE,
    "Motive, bones and markers": WHOLE_MOTIVE,
    "Motive, saved with decimal commas": MOTIVE.replace(",", ";").replace(".", ","),
    "Qualisys": QUALISYS.format("", ""),
    "Qualisys, with a clock": QUALISYS.format("Frame\tTime\tLKNE X\n1\t0\t", "2\t0.02\t"),
}


def read(folder, text, **options):
    (folder / "trial.csv").write_text(text)
    return read_motion(folder / "trial.csv", **options)


@pytest.mark.parametrize("name", EXPORTS)
def test_markers_come_in_metres_on_the_captures_clock(name, tmp_path):
    motion = read(tmp_path, EXPORTS[name])
    assert motion.target_names == tuple(f"{side}KNE_{axis}" for side in "LR" for axis in "xyz")
    assert (motion.unit, motion.frames) == ("m", None)
    assert_allclose(motion.times, [0, 0.02])
    expected = [[10, 100, 480, 10, -100, 490], [14, 100, 481, *[np.nan] * 3]]
    assert_allclose(1000 * motion.poses, expected)


def test_an_export_saved_as_a_workbook(tmp_path):
    rows = pd.Series(NEXUS.splitlines()).str.split(",", expand=True)
    rows.to_excel(tmp_path / "trial.xlsx", header=False, index=False)
    assert_allclose(read_motion(tmp_path / "trial.xlsx").poses, read(tmp_path, NEXUS).poses)


def test_the_angles_of_a_nexus_model(tmp_path):
    motion = read(tmp_path, WHOLE_NEXUS, angular=True)
    assert motion.target_names[0] == "LKneeAngles_x"
    assert (motion.times.tolist(), motion.poses.tolist()) == ([2], [[15, 2, -3]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (WHOLE_NEXUS.partition("Model")[0], "has no Trajectories"),
        (NEXUS.replace("481", "high"), r"row 7: LKNE_z \(mm\) is 'high'"),
        (NEXUS.replace("50", "0"), "not a frame rate"),
        (MOTIVE.partition("Frame,")[0], "cut short"),
        (MOTIVE.replace("Meters", "Cubits"), "'cubits' is not known"),
        (MOTIVE.replace("Marker", "Bone").replace("ters", "ters,Coordinate Space,Local"), "Global"),
        (QUALISYS.format("DATA_INCLUDED\tVelocity\n", ""), "Export as 3D"),
        ("\ta.c3d\n\tLKNE\n\tTARGET\n\tORIGINAL\nITEM\tX\n1\t0.5\n", "Visual3D"),
    ],
)
def test_an_export_that_cannot_be_used_says_why(text, cause, tmp_path):
    with pytest.raises(ValueError, match=f"trial.csv.*{cause}"):
        read(tmp_path, text)


@pytest.mark.parametrize("lost", ["NULL", ""])
def test_qualisys_rows_with_lost_markers_keep_their_time(lost, tmp_path):
    rows = [[lost] * 3 + ["4", "5", "6"], [lost] * 6, list("123456")]
    header = QUALISYS.partition("{}")[0].replace("FRAMES\t2", "FRAMES\t3")
    motion = read(tmp_path, header + "\n".join(map("\t".join, rows)))
    assert_allclose(motion.times[[0, -1]], [0, 0.04])
    assert_allclose(1000 * motion.poses[[0, -1]], [[*[np.nan] * 3, 4, 5, 6], range(1, 7)])


def test_vicons_segments_give_their_positions(tmp_path):
    header = "Segments\n50\n,,W:Head\nFrame,Sub Frame,RX,RY,RZ,TX,TY,TZ\n,,deg,deg,deg,mm,mm,mm\n"
    motion = read(tmp_path, header + "1,0,5,6,7,10,20,1500\n")
    assert (motion.unit, motion.poses.tolist()) == ("m", [[0.01, 0.02, 1.5]])


def test_deeplabcuts_points(tmp_path):
    text = "scorer" + ",DLC_3D" * 6 + "\nbodyparts,a,a,a,b,b,b\ncoords,x,y,z,x,y,z\n7,1,2,3,4,5,6\n"
    motion = read(tmp_path, text, angular=False)
    assert (motion.target_names[::3], motion.frames.tolist()) == (("a_x", "b_x"), [7])
    assert motion.poses.tolist() == [[1, 2, 3, 4, 5, 6]]


PLAIN_QUALISYS = QUALISYS.format("", "")
CLOCKED_QUALISYS = QUALISYS.format("\t\t\t\nFrame\tTime\n1\t0\t", "2\t0.02\t")


@pytest.mark.parametrize(
    "text",
    [
        PLAIN_QUALISYS.replace("\n", "\r\r\n"),
        PLAIN_QUALISYS.replace("\n", "\n\t\t\t\t\t\n"),
        CLOCKED_QUALISYS,
        QUALISYS.format("DATA_INCLUDED\t\n", ""),
        QUALISYS.format("DATA_INCLUDED\t3d\n", ""),
    ],
    ids=["CR CR LF", "padded blank lines", "tabs above the names", "no kind", "lower case"],
)
def test_the_layout_of_a_qualisys_export_changes_nothing(text, tmp_path):
    motion = read(tmp_path, text)
    assert_allclose(motion.times, [0, 0.02])
    assert_allclose(motion.poses, read(tmp_path, PLAIN_QUALISYS).poses)


def test_lost_qualisys_frames_count_and_blank_lines_do_not(tmp_path):
    header = QUALISYS.partition("{}")[0].replace("FRAMES\t2", "FRAMES\t4")
    text = header + ("\t" * 5 + "\n1\t2\t3\t4\t5\t6\n") * 2
    assert_allclose(read(tmp_path, text.replace("\n", "\r\r\n")).times, [0.02, 0.06])


def test_a_qualisys_export_with_no_clock_must_have_all_its_frames(tmp_path):
    with pytest.raises(ValueError, match="2 of its 3 frames"):
        read(tmp_path, PLAIN_QUALISYS.replace("FRAMES\t2", "FRAMES\t3"))
