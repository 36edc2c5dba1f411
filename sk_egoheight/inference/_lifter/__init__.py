"""The lifter that ships with the package, trained on motion from mocap.cs.cmu.edu."""

from functools import cache
from pathlib import Path

from sklearn.pipeline import Pipeline

from sk_egoheight.persistence._files import load_model

MODEL_PATH = Path(__file__).with_name("cmu.model")


@cache
def shipped_lifter() -> Pipeline:
    return load_model(MODEL_PATH)
