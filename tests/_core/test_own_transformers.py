"""A user's transformer is never answered from the cache unless it asks to be."""

from types import SimpleNamespace

import numpy as np
import pytest
from cachetools import LRUCache

from sk_egoheight import (
    Frame,
    FrameSampler,
    HOGTransformer,
    ImageTransformer,
    OpticalFlowStacker,
    clear_cache,
    read_frames,
)
from sk_egoheight._core import cache
from tests.footage import encode, numbered, panning

ONE = np.ones((1, 1, 1), np.uint8)
helpers = SimpleNamespace(gain=1)


class Scaled(ImageTransformer):
    def __init__(self, size=None, n_jobs=None, memory=None):
        self.size = size
        self.n_jobs = n_jobs
        self.memory = memory

    def fit(self, X, y=1):
        self.gain_, self.described_ = y, 0
        return self

    def transform_images(self, images):
        self.described_ += len(images)
        return images[:, 0] * float(self.gain_ * helpers.gain)


class Keyed(Scaled):
    @property
    def cache_key(self):
        return self.gain_


@pytest.fixture(params=[None, "cache"])
def memory(request, tmp_path):
    clear_cache()
    return request.param and tmp_path / request.param


@pytest.mark.parametrize("kind", [Scaled, Keyed])
def test_a_new_fit_gives_new_features(kind, memory):
    model = kind(memory=memory)
    assert [model.fit(ONE, gain).transform(ONE).item() for gain in (2, 3)] == [2, 3]


@pytest.mark.parametrize("kind", [Scaled, type("HeirOfKeyed", (Keyed,), {})])
def test_an_edited_helper_gives_new_features(kind, memory, monkeypatch):
    for gain in (2, 3):
        monkeypatch.setattr(helpers, "gain", gain)
        assert kind(memory=memory).fit(ONE).transform(ONE).item() == gain


def test_a_subclass_of_a_built_in_step_is_a_users_own(monkeypatch):
    class Louder(HOGTransformer):
        def transform_images(self, images):
            return super().transform_images(images) + helpers.gain

    images = np.zeros((1, 24, 24), np.uint8)
    for gain in (2, 3):
        monkeypatch.setattr(helpers, "gain", gain)
        assert Louder().transform(images).max() == gain


def test_a_subclass_of_a_step_that_reads_videos_decodes_once(tmp_path, monkeypatch, decoded):
    class Brighter(FrameSampler):
        def __init__(self):
            super().__init__(step=2)

        def transform_video(self, video):
            frames = super().transform_video(video)
            frames += helpers.gain
            return frames

    path = encode(tmp_path / "a.mp4", numbered(6))
    for gain in (2, 3):
        monkeypatch.setattr(helpers, "gain", gain)
        [found], [plain] = Brighter().transform([path]), FrameSampler(2).transform([path])
        np.testing.assert_array_equal(found, plain + gain)
    assert len(decoded()) == 1


def test_a_class_with_a_key_describes_each_row_once(memory):
    model = Keyed(memory=memory).fit(ONE)
    assert [model.transform(ONE).item() for _ in range(3)] == [1, 1, 1]
    assert model.described_ == 1


def test_a_key_does_not_cover_a_function_among_the_parameters():
    class Applies(ImageTransformer):
        cache_key = 1

        def __init__(self, function):
            self.function = function

        def transform_images(self, images):
            return self.function(images[:, 0])

    results = [Applies(lambda pixels, n=n: pixels * n).transform(ONE).item() for n in (2, 3)]
    assert results == [2, 3]


def test_the_parameters_that_a_subclass_adds_are_in_its_key(tmp_path):
    class Amplified(OpticalFlowStacker):
        cache_key = 1

        def __init__(self, gain=1):
            super().__init__()
            self.gain = gain

        def transform_video(self, video):
            return super().transform_video(video) * self.gain

    path = encode(tmp_path / "a.mp4", panning(), 15)
    once, twice = (Amplified(gain).transform([path])[0] for gain in (1, 2))
    np.testing.assert_array_equal(twice, 2 * once)


@pytest.mark.parametrize("size", [None, (8, 6)])
@pytest.mark.parametrize("as_frames", [False, True])
def test_decoding_still_happens_once(tmp_path, decoded, memory, size, as_frames):
    paths = [encode(tmp_path / f"{n}.mp4", numbered(5 + n)) for n in range(2)]
    frames = [read_frames(path, size=size)[0] for path in paths]
    if as_frames:
        rows = [Frame(path, n) for n in (3, 1) for path in paths]
        expected = [video[n, 0] for n in (3, 1) for video in frames]
    else:
        rows, expected = paths, [video[:, 0] for video in frames]
    before = len(decoded())
    for gain in (1, 2):
        found = Scaled(size, n_jobs=2, memory=memory).fit(rows, gain).transform(rows)
        np.testing.assert_equal([row / gain for row in found], expected)
        if memory:
            clear_cache()
    assert len(decoded()) == before + 2


def test_a_video_too_long_for_the_cache_streams_through(tmp_path, monkeypatch):
    frames = numbered(12)
    room = LRUCache(2 * np.size(frames), getsizeof=lambda entry: entry[1])
    monkeypatch.setattr(cache, "_entries", room)
    path = encode(tmp_path / "a.mp4", frames)
    assert len(Scaled().fit([path]).transform([path])[0]) == 12
    assert not room
