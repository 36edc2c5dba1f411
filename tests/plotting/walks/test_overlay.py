import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from sk_egoheight import HeightEstimate, Video, probe_video, read_frames
from sk_egoheight.io._video.writer import write_video
from sk_egoheight.plotting._walks.marks import COLOURS
from sk_egoheight.plotting._walks.overlay import walk_at, write_walk_video
from tests.plotting.walks.synthetic import (
    FOCAL,
    FPS,
    coloured,
    estimate_of,
    grey_frames,
    straight_walk,
)


def redrawn(frames, walk, folder):
    write_walk_video(Video(frames, fps=FPS), estimate_of(walk), folder / "drawn.mp4")
    return read_frames(folder / "drawn.mp4", color=True)[0]


def test_every_frame_has_the_floor_where_its_own_pose_sees_it(tmp_path):
    frames = grey_frames()
    drawn = redrawn(frames, straight_walk(), tmp_path)
    assert len(drawn) == len(frames)
    assert (frames == 110).all()
    for index, image in enumerate(drawn):
        time = index / FPS
        below = image[130:, 150:170].astype(int)
        greenness = (below[..., 1] - below[..., 0]).sum(1).clip(0) ** 2
        row = 130 + np.average(np.arange(len(below)), weights=greenness)
        assert row == pytest.approx(119.5 + FOCAL * (1 + time / 10) / (3 - time), abs=1.2)


def test_a_turned_picture_has_an_upright_horizon_that_stays_off_the_bars(tmp_path):
    frames = grey_frames()
    frames[:, :50] = frames[:, -50:] = 0
    sideways = straight_walk(Rotation.from_euler("z", 90, degrees=True).as_matrix())
    x, y = coloured(redrawn(frames, sideways, tmp_path)[4], COLOURS["horizon"]).T
    assert_allclose([x.min(), x.max(), y.min(), y.max()], [159.5, 159.5, 50, 189], atol=2)


def test_no_pose_is_made_up_between_parts_or_beyond_the_walk():
    walk = straight_walk(parts=[0] * 5 + [1] * 6)
    clock = np.arange(33) / FPS
    missing = [index for index in range(33) if walk_at(walk, index, clock) is None]
    assert missing == [13, 14, 31, 32]


def test_the_video_keeps_an_uneven_clock_and_needs_no_walk(tmp_path):
    times = np.array([0, 0.1, 0.1, 0.2, 0.9, 1.0])
    write_video(tmp_path / "in.mp4", grey_frames()[:6], 10, times=times)
    write_walk_video(tmp_path / "in.mp4", HeightEstimate(150, np.nan, np.nan), tmp_path / "out.mp4")
    assert_allclose(probe_video(tmp_path / "out.mp4").times, times, atol=1e-3)


def test_odd_frames_with_no_clock(tmp_path):
    write_walk_video(grey_frames()[:, 1:, 1:], estimate_of(straight_walk()), tmp_path / "out.mp4")
    assert probe_video(tmp_path / "out.mp4").width == 318
