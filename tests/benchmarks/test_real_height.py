from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from benchmarks.real_height._clips import AXES, Clip, handheld_clips, path_length, windows
from benchmarks.real_height._scores import Outcome, constant_guess, move, score
from benchmarks.real_height._script import height_above_plane
from benchmarks.real_height._variants import FAULTS, HARMLESS, OUTAGE_S, variant
from sk_egoheight import probe_video, read_frames
from sk_egoheight.io._video.writer import write_video

FPS = 8


@pytest.fixture
def clip(tmp_path):
    """A 22 s walk at 1 m/s with a shaking hand, which rises 1 cm a second."""
    times = np.arange(22 * FPS) / FPS
    frames = [np.full((24, 32), 40 + number, np.uint8) for number in range(len(times))]
    write_video(tmp_path / "walk.mp4", frames, FPS, crf=1)
    shake = 0.05 * (-1) ** np.arange(len(times))
    track = pd.DataFrame({"x": times, "y": shake, "z": 0.0, "height_cm": 140 + times})
    track.to_csv(tmp_path / "walk.csv", index=False)
    labels = "video,height_cm,fov,distance_m,kind\nwalk.mp4,151,64,21.7,walk\n"
    (tmp_path / "labels.csv").write_text(labels)
    return next(handheld_clips(tmp_path))


def test_windows_have_their_own_truth_and_a_distance_without_the_shake(clip):
    parts = list(windows(clip))
    assert [part.frames for part in parts] == [range(80), range(40, 120), range(80, 160)]
    assert_allclose([part.height_cm for part in parts], [145, 150, 155], atol=0.1)
    assert parts[1].distance == pytest.approx(79 / FPS, abs=0.01)
    assert path_length(clip.track[AXES].to_numpy()) == pytest.approx(clip.distance, abs=0.1)
    video = parts[1].video()
    assert len(video.source) == 80
    assert video.facts == {"fps": pytest.approx(FPS)}


def test_a_window_with_few_true_heights_is_skipped(clip):
    clip.track.loc[3:79, "height_cm"] = np.nan
    assert [part.frames.start for part in windows(clip)] == [40, 80]


def test_a_clip_with_no_clock_is_never_given_one(clip, tmp_path):
    clockless = replace(clip, fps=None)
    parts = list(windows(clockless))
    assert [part.frames for part in parts] == [range(100), range(50, 150)]
    for part in (parts[0], variant(clockless, "mirrored", tmp_path)):
        assert np.isnan(probe_video(part.video()).times).all()


def test_scores_count_refusals_and_judge_only_answers():
    outcomes = [Outcome(152, 148, 158), Outcome(144, 140, 146), Outcome(151, 100, 200), Outcome()]
    assert score([150] * 4, outcomes) == ("4", "75 %", "3.0", "67 %", "10.0")
    assert score([150], [Outcome(140)]) == ("1", "100 %", "10.0", "", "")
    assert score([150], [Outcome()]) == ("1", "0 %", "", "", "")


def test_the_constant_guess_leaves_out_the_clip_of_a_window():
    clips = [Clip(str(height), Path(), height_cm=height) for height in (100, 140, 160)]
    assert constant_guess(replace(clips[0], height_cm=90), clips).height_cm == 150


def test_a_move_tells_a_lost_answer_from_one_never_given():
    assert move(Outcome(150), Outcome(147)) == "-2.0 %"
    assert move(Outcome(150), Outcome()) == "**refused**"
    assert move(Outcome(), Outcome()) == "still refused"


@pytest.mark.parametrize("change", [*HARMLESS, *FAULTS])
def test_variants_keep_the_clock(clip, tmp_path, change, request):
    if change == "inset":
        request.getfixturevalue("real_data")  # It shows a real clip.
    times = probe_video(variant(clip, change, tmp_path).source).times
    cut = OUTAGE_S if change == "cut out" else 0
    assert times[-1] == pytest.approx(22 - 1 / FPS - cut, abs=1.01 / FPS if cut else 1e-5)
    gap = OUTAGE_S if change == "dropped" else 0
    assert np.diff(times).max() == pytest.approx(gap + 1 / FPS, abs=1.01 / FPS if gap else 1e-3)


def test_frozen_frames_repeat_in_mid_walk(clip, tmp_path):
    levels = read_frames(variant(clip, "frozen", tmp_path).source)[0].mean(axis=(1, 2))
    assert np.ptp(levels[82:93]) < 3


def test_the_script_finds_the_floor_beside_a_larger_wall():
    points = np.random.default_rng(0).uniform(-3, 1.5, (600, 3))
    points[:200, 1], points[200:, 0] = 1.5, 2  # y points down.
    centres, rotations = np.linspace([0, 0, 0], [0, 0, 5], 10), np.tile(np.eye(3), (10, 1, 1))
    assert height_above_plane(centres, rotations, points) == pytest.approx(1.5, abs=0.01)
    assert np.isnan(height_above_plane(centres, rotations, points[200:]))
