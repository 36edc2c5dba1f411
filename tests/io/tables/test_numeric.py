import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sk_egoheight import read_pose_table
from sk_egoheight.io._tables.read import read_table

ROWS = st.lists(st.tuples(st.floats(-170, 170), st.floats(-170, 170)), min_size=1, max_size=60)


@given(ROWS, st.sampled_from(",;\t"), st.sampled_from(["{!r}", "{:.3f}", " {:+.2e}"]))
def test_plain_numbers_read_as_they_do_through_text(tmp_path_factory, rows, separator, style):
    path = tmp_path_factory.getbasetemp() / "numeric.csv"
    body = [separator.join([str(i), *map(style.format, row)]) for i, row in enumerate(rows)]
    found = []
    for first in ("frame", '"frame"'):
        header = separator.join([first, "knee_deg", "hip_deg"])
        path.write_text("\n".join(["Trial", "", header, "", *body, ""]))
        assert bool(read_table(path, ["frame"])._values) == (first == "frame")
        found.append(read_pose_table(path))
    np.testing.assert_array_equal(found[0].poses, found[1].poses)
    np.testing.assert_array_equal(found[0].frames, found[1].frames)


def test_a_fault_among_plain_numbers_quotes_its_cell_and_row(tmp_path):
    path = tmp_path / "poses.csv"
    path.write_text("frame,knee_deg\n0,1\n\n1,2\n01,3\n")
    with pytest.raises(ValueError, match="row 5: frame '01' is listed twice"):
        read_pose_table(path)


def test_images_with_numbers_for_names_keep_their_zeros(tmp_path):
    path = tmp_path / "poses.csv"
    path.write_text("image,knee_deg\n001,1\n002,2\n")
    assert read_pose_table(path).frames.tolist() == ["001", "002"]
