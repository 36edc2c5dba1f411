import json
import re

import cv2
import numpy as np
import pytest
from safetensors import safe_open

from sk_egoheight import load_model, wrap_degrees
from sk_egoheight.persistence._files import FORMAT_VERSION
from tests.persistence.store_models import MODELS, predict


def test_the_current_format_has_a_model_of_each_kind():
    stored = {path.stem for path in MODELS.glob(f"format-{FORMAT_VERSION}/*.model")}
    assert stored == {"auto", "geometry", "two-stream", "hog", "pose-auto", "pose-bow"}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("path", sorted(MODELS.glob("*/*.model")), ids=lambda path: path.stem)
def test_a_stored_model_predicts_the_same(path):
    expected = json.loads(path.with_name("expected.json").read_text())
    found = predict(load_model(path), path.stem, path.parent)
    errors = np.abs(wrap_degrees(found - np.array(expected[path.stem])))  # cm or degrees
    # OpenCV 4 and 5 round a resampled window differently, which moves a few angles.
    same_pixels = expected["opencv"] == cv2.getVersionMajor() or "pose" not in path.stem
    assert (errors.max() if same_pixels else errors.mean()) < 1
    with safe_open(path, "numpy") as file:
        classes = re.findall(r'"class": "(.*?)"', file.metadata()["tree"])
    assert classes
    assert not [name for name in classes if "._" in name]


@pytest.mark.parametrize(("name", "n_inducing"), [("exact", None), ("inducing", 10)])
def test_a_gaussian_process_of_format_2_keeps_its_calibration(name, n_inducing):
    path = MODELS.with_name("format-2-processes") / f"{name}.model"
    model, notes = load_model(path, return_notes=True)
    assert model.n_inducing_ == n_inducing
    np.testing.assert_allclose(model.predict(notes["X"], return_std=True), notes["expected"], 1e-6)
