import numpy as np
import pandas as pd
import pytest
from PIL import Image

from sk_egoheight import Frame, FrameSampler, ImageTransformer, UnsupportedFootageError, Video
from sk_egoheight._core.rows import check_videos
from tests.footage import encode, numbered


class Brightness(ImageTransformer):
    def __init__(self, size=None):
        self.size = size

    def transform_images(self, images):
        return np.rint((images.mean(axis=2) - 20) / 3)


@pytest.fixture
def path(tmp_path):
    return encode(tmp_path / "a.mp4", numbered(6), options={"crf": "8"})


@pytest.mark.parametrize(
    "holder", [list, tuple, np.array, pd.Series, lambda rows: pd.DataFrame({"v": rows})]
)
@pytest.mark.parametrize("row", [str, lambda path: path, Video])
def test_any_holder_of_any_kind_of_video(path, holder, row):
    X = holder([row(path), row(path)])
    assert [len(frames) for frames in FrameSampler(2).fit_transform(X)] == [3, 3]
    assert Brightness(1).fit_transform(X)[1].ravel().tolist() == list(range(6))


def test_frames_come_back_in_row_order_from_one_pass(path, tmp_path, decoded):
    Image.fromarray(numbered(10)[9]).save(tmp_path / "still.png")
    rows = [Frame(path, 4), tmp_path / "still.png", Frame(path, 1), numbered(8)[7], Frame(path, 4)]
    assert Brightness(1).fit_transform(rows).ravel().tolist() == [4, 9, 1, 7, 4]
    assert len(decoded()) == 1


def test_a_long_video_is_described_in_batches():
    frames = np.tile(numbered(70, (5, 5)), (9, 1, 1))
    assert Brightness(1).transform([frames])[0].ravel().tolist() == list(range(70)) * 9


def test_all_bad_videos_are_listed_before_any_is_decoded(path, decoded):
    with pytest.raises(ValueError, match=r"(?s)2 faults.*nowhere\.mp4.*row 2 of X"):
        FrameSampler().transform([path, "nowhere.mp4", None])
    assert not decoded()


@pytest.mark.parametrize(
    ("X", "cause"),
    [
        ("a.mp4", r"as in \['a.mp4'\]"),
        ([np.zeros((8, 8, 3))], "colour image or a video"),
        ([np.zeros((8, 8)), np.zeros((2, 8, 8))], "mixes images and videos"),
        ([np.zeros((8, 8)), np.zeros((9, 8))], "set size="),
        ([Frame(np.zeros((2, 8, 8)), 2)], "only 2 frames"),
    ],
)
def test_bad_image_rows_say_why(X, cause):
    with pytest.raises(ValueError, match=cause):
        Brightness().transform(X)


def test_a_portrait_video_is_refused_by_a_landscape_model(path, tmp_path):
    portrait = encode(tmp_path / "tall.mp4", numbered(2, (48, 32)))
    with pytest.raises(UnsupportedFootageError, match=r"tall\.mp4: the video is portrait"):
        FrameSampler().fit([path]).transform([portrait])
    assert len(FrameSampler().fit([path, portrait]).transform([portrait])) == 1


@pytest.mark.parametrize("dtype", [float, "Float64", "Int64", object])
@pytest.mark.parametrize("columns", [["video", "fps", "fov"], ["fov", "fps", "video"]])
def test_columns_beside_the_videos_are_their_facts(path, columns, dtype):
    facts = pd.DataFrame({"fps": [12, None], "fov": [None, 64]}, index=[7, 3], dtype=dtype)
    X = facts.assign(video=[path, Video(path, speed=1.2)])[columns]
    assert [video.facts for video in check_videos(X)] == [{"fps": 12}, {"fov": 64, "speed": 1.2}]
    assert Brightness(1).fit_transform(X)[1].ravel().tolist() == list(range(6))


def test_frames_in_memory_take_their_rate_from_a_column():
    X = pd.DataFrame({"video": [numbered(6), numbered(4)], "fps": [10, 20]})
    assert [video.fps for video in check_videos(X)] == [10, 20]


def test_a_column_that_is_no_fact_is_named(path):
    with pytest.raises(ValueError, match=r"columns video, height_cm\. .* only fps, fov"):
        FrameSampler().fit(pd.DataFrame({"video": [path], "height_cm": [150]}))
