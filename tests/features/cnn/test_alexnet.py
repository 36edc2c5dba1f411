"""AlexNet's layers, with a download that the tests stand in for."""

from urllib.error import URLError

import pytest
from numpy.testing import assert_allclose

from sk_egoheight import CNNFeatureTransformer, cnn_features
from sk_egoheight.features._cnn.networks import _load_alexnet
from tests.features.cnn.test_transformer import imagenet_input

models = pytest.importorskip("torchvision").models


@pytest.fixture
def download(monkeypatch):
    _load_alexnet.cache_clear()
    yield lambda get: monkeypatch.setattr(models.AlexNet_Weights, "get_state_dict", get)
    _load_alexnet.cache_clear()


def test_named_layers_are_those_of_torchvision(download, textures):
    net = models.alexnet().eval().requires_grad_(False)
    download(lambda *_, **__: net.state_dict())
    inputs = imagenet_input(textures)
    ends = {"conv1": 2, "conv2": 5, "conv3": 8, "conv4": 10, "conv5": 12, "pool5": 13}
    expected = {name: net.features[:end](inputs) for name, end in ends.items()}
    flat = net.avgpool(expected["pool5"]).flatten(1)
    expected |= {"fc6": net.classifier[:3](flat), "fc7": net.classifier[:6](flat)}
    expected |= {"fc8": net(inputs), None: expected["fc7"], "features.0": net.features[0](inputs)}
    for layer, values in expected.items():
        found = cnn_features(textures, layer=layer, pool=None, device="cpu")
        assert_allclose(found, values.flatten(1), atol=1e-5)
    assert CNNFeatureTransformer().fit_transform(textures).shape == (4, 4096)


def test_a_failed_download_is_an_error(download, textures):
    def refuse(*_, **__):
        raise URLError("no network")

    download(refuse)
    with pytest.raises(OSError, match="weights could not be downloaded"):
        CNNFeatureTransformer().fit_transform(textures)
