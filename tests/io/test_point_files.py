import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose

from sk_egoheight.io import MotionError, read_c3d, read_motion, read_trc
from tests.motion_files import write_c3d, write_trc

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
    with pytest.raises(MotionError, match="unknown unit 'ft'"):
        read_trc(write_trc(tmp_path / "a.trc", POINTS, NAMES, unit="ft"))
    with pytest.raises(MotionError, match="no hip joint centres"):
        read_motion(write_trc(tmp_path / "b.trc", POINTS, NAMES), angular=True)
    with pytest.raises(MotionError, match=r"must be \.bvh"):
        read_motion(tmp_path / "a.fbx")
    with pytest.raises(FileNotFoundError, match=r"c\.trc"):
        read_motion(tmp_path / "c.trc")
