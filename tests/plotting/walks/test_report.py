import base64
import pickle
import re
from dataclasses import replace

import cv2
import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from sk_egoheight import HeightEstimate, Video, WalkDisplay
from sk_egoheight._core.cache import clear_memory_cache
from sk_egoheight.geometry._measurement import NO_TRAVEL, REFUSALS
from sk_egoheight.geometry._scale.refusals import _NO_CUE
from sk_egoheight.inference._heights.answer import Answer
from sk_egoheight.inference._heights.footage import answer_from_geometry
from sk_egoheight.inference._heights.request import Request
from sk_egoheight.io._video.errors import advice_for
from sk_egoheight.io._video.writer import write_video
from sk_egoheight.plotting._walks.marks import COLOURS
from sk_egoheight.plotting._walks.report import write_walk_report
from tests.plotting.walks.synthetic import FPS, coloured, estimate_of, grey_frames, straight_walk

ANSWER = Answer(150, 141, 160, estimate=estimate_of(straight_walk()))


@pytest.fixture
def clip(tmp_path):
    write_video(tmp_path / "a&b.mp4", grey_frames(), FPS)
    return Video(tmp_path / "a&b.mp4", fov=70)


@pytest.fixture
def report(tmp_path):
    """A function that returns the opening table, and then each video's section."""

    def write(videos, answers, **options):
        write_walk_report(videos, answers, tmp_path / "report.html", **options)
        return (tmp_path / "report.html").read_text(encoding="utf-8").split("<section ")

    return write


def frames_in(section):
    jpegs = map(base64.b64decode, re.findall('data:image/jpeg;base64,([^"]+)', section))
    return [cv2.imdecode(np.frombuffer(jpeg, np.uint8), 1)[..., ::-1] for jpeg in jpegs]


def test_an_answer_shows_its_doors_its_lens_and_the_cue_that_disagrees(clip, report):
    table, section = report([clip], [ANSWER])
    assert 'href="#video-1"' in table
    assert section.startswith('id="video-1"')
    assert "Disagrees: gait<" in table
    assert "doors 150 cm (140 to 161);" in section
    assert "gait 190 cm (170 to 212), which disagrees" in section
    assert "70° stated, 77.3° measured (75.5 to 79.1)" in section
    assert len(coloured(frames_in(section)[-1], COLOURS["doors"])) > 100
    assert section.count("data:image/png") == 1


def test_refusals_get_a_frame_and_advice_and_errors_cost_only_their_own_row(clip, report):
    answers = [
        answer_from_geometry(Request.of(clip, {})),
        Answer(refused=_NO_CUE, walk=straight_walk()),
        Answer(error="<b>gone.mp4: no such file"),
    ]
    table, still, unscaled, broken = report([clip, clip, "<b>gone.mp4"], answers)
    assert "0 answered, 2 refused, 1 with an error" in table
    assert len(frames_in(still)) == 1
    assert advice_for(NO_TRAVEL) in still
    assert "--distance" in unscaled
    assert "data:image/png" in unscaled
    assert "no such file" in broken
    assert "<img" not in broken
    assert "a&amp;b.mp4" in table
    assert "<b>gone" not in table + broken


def test_a_model_may_have_no_interval_and_no_walk(clip, report):
    bare = HeightEstimate(155, np.nan, np.nan)
    compared = replace(ANSWER.estimate, height_cm=155, low_cm=np.nan, high_cm=np.nan)
    answers = [Answer(155, estimate=found, by_model=True) for found in (None, bare, compared)]
    table, *sections = report([clip] * 3, answers)
    assert table.count("trained model") == 3
    for section in sections:
        assert "<b>155 cm</b>" in section
        assert frames_in(section)
        assert not re.search(r"\b(nan|None)\b", re.sub('src="[^"]+"', "", section))
    assert "For comparison" in sections[2]


def test_a_second_report_decodes_nothing(clip, report, tmp_path, decoded):
    first = report([clip], [ANSWER], memory=tmp_path / "cache")
    clear_memory_cache()
    assert report([clip], [ANSWER], memory=tmp_path / "cache") == first
    assert len(decoded()) == 1


def test_each_refusal_has_advice_of_its_own():
    advice = {advice_for(reason) for reason in ("unheard of", *REFUSALS[1:])}
    assert len(advice) == len(REFUSALS)


def test_advice_does_not_depend_on_the_words_of_a_refusal():
    assert advice_for("my model refuses a walk on stairs") == advice_for("unheard of")
    assert advice_for(pickle.loads(pickle.dumps(NO_TRAVEL))) == NO_TRAVEL.advice


def test_the_display_is_to_scale_and_breaks_between_parts():
    estimate = estimate_of(straight_walk(parts=[0] * 5 + [1] * 6))
    axes = WalkDisplay.from_predictions(grey_frames(), estimate, figure=Figure()).axes_
    heights = axes["steps"].lines[1].get_ydata()
    assert_allclose(heights[[0, 5, -1]], [150, np.nan, 165])
    assert_allclose(axes["path"].lines[1].get_xydata()[-1], [0, 1.5])
    assert [tuple(line.get_xdata()) for line in axes["cues"].lines[1::2]] == [
        (141, 160),
        (140, 161),
        (170, 212),
    ]
