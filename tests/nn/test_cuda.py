import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from sk_egoheight import TwoStreamRegressor, cnn_features
from sk_egoheight._core.cache import clear_memory_cache

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")


@pytest.fixture(scope="module")
def clips():
    """Full-sized, since cuDNN picks its algorithms by shape."""
    rng = np.random.default_rng(0)
    return rng.random((12, 4, 3, 60, 32, 32), np.float32), rng.uniform(85, 188, 12)


def fit(clips):
    clear_memory_cache()
    return TwoStreamRegressor(epochs=5, device="cuda", random_state=0).fit(*clips)


@pytest.mark.parametrize("by_timing", [False, True])
def test_a_seeded_fit_repeats_to_the_bit(clips, by_timing, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", by_timing)
    assert_array_equal(fit(clips).predict(clips[0]), fit(clips).predict(clips[0]))


def test_a_model_stays_on_the_cpu_and_predicts_the_same_there(clips):
    model = fit(clips)
    on_cuda = model.predict(clips[0])
    assert {weight.device.type for weight in model.net_.module_.parameters()} == {"cpu"}
    assert_allclose(model.set_params(device="cpu").predict(clips[0]), on_cuda, atol=0.1)  # cm


def test_features_are_those_of_the_cpu_and_the_module_stays_there():
    module = torch.nn.Sequential(torch.nn.Conv2d(3, 32, 5, 2), torch.nn.Conv2d(32, 32, 3))
    images = np.random.default_rng(0).integers(0, 256, (4, 61, 61), np.uint8)
    on_cuda, on_cpu = (cnn_features(images, module, device=name) for name in ("cuda", "cpu"))
    assert module[0].weight.device.type == "cpu"
    assert_allclose(on_cuda, on_cpu, atol=2e-3 * np.abs(on_cpu).max())
