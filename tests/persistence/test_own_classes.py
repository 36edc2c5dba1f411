"""A user's own classes and functions load only when they are named as trusted."""

import importlib
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sk_egoheight import FrameSampler, VideoRegressor, load_model, save_model
from sk_egoheight.cli import main
from tests.persistence.store_models import MODELS

WALK = str(MODELS / "format-1" / "walk.mp4")
NAMES = ["my_steps.Centred", "my_steps.halve"]
SOURCE = """
from sk_egoheight import ImageTransformer

class Centred(ImageTransformer):
    def __init__(self, size=2, memory=None):
        self.size = size
        self.memory = memory

    def fit_transform(self, X, y):
        self.centre_ = X[0].mean()
        return self.fit(X).transform(X)

    def transform_images(self, images):
        return images.reshape(len(images), -1) - self.centre_

def halve(X):
    return X / 2
"""


@pytest.fixture
def saved(tmp_path, monkeypatch):
    """A model's path, its prediction, and its module, which is no longer imported."""
    (tmp_path / "my_steps.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    steps = importlib.import_module("my_steps")
    last = VideoRegressor(make_pipeline(FunctionTransformer(steps.halve), Ridge()))
    model = make_pipeline(FrameSampler(), steps.Centred(memory=tmp_path / "cache"), last)
    model.fit([WALK, np.full((2, 32, 16), 90, np.uint8)], [170, 100])
    save_model(model, tmp_path / "own.model")
    del sys.modules["my_steps"]
    yield tmp_path / "own.model", model.predict([WALK]), steps
    sys.modules.pop("my_steps", None)


def test_nothing_is_imported_without_trust(saved):
    with pytest.raises(ValueError, match=r"trusted=\['my_steps.Centred', 'my_steps.halve'\]"):
        load_model(saved[0])
    assert "my_steps" not in sys.modules
    with pytest.raises(ValueError, match=r"trusted=\['my_steps.halve'\]"):
        load_model(saved[0], trusted="my_steps.Centred")


def test_trusted_code_predicts_the_same(saved):
    path, expected, steps = saved
    steps.Centred.__module__ = "moved"
    for trusted in (NAMES, [steps.Centred, steps.halve]):
        model = load_model(path, trusted=trusted)
        assert model[1].memory is None
        np.testing.assert_array_equal(model.predict([WALK]), expected)


def test_a_trusted_name_that_is_gone_is_named(saved):
    saved[0].with_name("my_steps.py").write_text("")
    with pytest.raises(ValueError, match=r"my_steps\.Centred cannot be imported"):
        load_model(saved[0], trusted=NAMES)


def test_the_command_says_what_to_trust(saved):
    command = ["predict", WALK, "--model", str(saved[0])]
    trust = [word for name in NAMES for word in ("--trust", name)]
    refused = CliRunner().invoke(main, command)
    assert refused.exit_code == 1
    assert " ".join(trust) in refused.output
    answered = CliRunner().invoke(main, command + trust)
    assert answered.exit_code == 0, answered.output
    assert f"{saved[1][0]:.0f}" in answered.output
