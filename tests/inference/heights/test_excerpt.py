import numpy as np

from sk_egoheight import Video, read_frames
from sk_egoheight.inference._heights.footage import excerpt
from sk_egoheight.inference._heights.request import Request
from tests.footage import encode, numbered


def test_an_excerpt_is_sampled_as_a_trimmed_copy_would_be(tmp_path):
    stamps = np.array([*range(0, 400, 40), *range(420, 1000, 40), 1010, 1070, 1100]).tolist()
    frames, lossless = numbered(len(stamps)), {"qp": "0"}
    whole = encode(tmp_path / "whole.mkv", frames, milliseconds=stamps, options=lossless)
    copy = encode(tmp_path / "copy.mkv", frames[10:], milliseconds=stamps[10:], options=lossless)
    part = excerpt(Request.of(Video(whole), {"start": 0.41}))
    np.testing.assert_array_equal(part.source, read_frames(copy, fps=part.fps)[0])
