"""The lifter that ships with the package, trained on motion from mocap.cs.cmu.edu."""

from functools import cache
from pathlib import Path
from typing import Any

from sklearn.pipeline import Pipeline

from sk_egoheight._core.models import steps_of
from sk_egoheight.persistence._files import load_model

MODEL_PATH = Path(__file__).with_name("cmu.model")


@cache
def shipped_lifter() -> Pipeline:
    return load_model(MODEL_PATH)


def lifter_of(model: Any) -> Pipeline | None:
    """Return the lifter that a model of the method "keypoints" has trained in its place."""
    return getattr(steps_of(model)[-1], "lifter_", None)
