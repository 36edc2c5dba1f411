import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from sk_egoheight import CNNFeatureTransformer, cnn_features


def imagenet_input(images):
    grey = torch.from_numpy(images)[:, None] / 255
    mean, std = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    return (grey - mean) / std


@pytest.fixture
def module():
    layers = torch.nn.Conv2d(3, 4, 5, 4), torch.nn.BatchNorm2d(4), torch.nn.ReLU(inplace=True)
    return torch.nn.Sequential(*layers, torch.nn.Dropout())


def test_a_layer_is_read_before_the_next_overwrites_it(module, textures):
    found = cnn_features(textures, module, "1", pool=None)
    expected = module.eval()[:2](imagenet_input(textures)).detach().flatten(1)
    assert found.min() < 0
    assert_allclose(found, expected, atol=1e-5)


def test_the_module_is_left_as_it_was(module, textures):
    found = cnn_features(textures, module, pool=(1, 1))
    assert module.training
    assert not module[1].running_mean.any()
    expected = module.eval()(imagenet_input(textures)).detach().mean(dim=(2, 3))
    assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("on_disk", [False, True])
def test_the_cache_follows_weights_and_settings(module, textures, tmp_path, on_disk):
    describe = CNNFeatureTransformer(module, "0", size=None, memory=tmp_path if on_disk else None)
    before = describe.fit_transform(textures)
    module[0].bias.data += 1
    assert_allclose(describe.transform(textures), before + 1, atol=1e-5)
    module[0].stride = (9, 9)
    assert_allclose(describe.transform(textures), cnn_features(textures, module, "0"))


def test_threads_give_the_same_values(module, textures):
    found = CNNFeatureTransformer(module, size=None, n_jobs=2).fit_transform(textures[:, None])
    assert_allclose(np.vstack(found), cnn_features(textures, module), atol=1e-5)


def test_an_unknown_layer_lists_those_that_exist(module, textures):
    with pytest.raises(ValueError, match=r"no layer 'fc7'.*'3'"):
        cnn_features(textures, module, "fc7")


@pytest.fixture(scope="module")
def transformers():
    return pytest.importorskip("transformers")


def test_real_resnet_weights_give_the_model_s_own_values(transformers, textures):
    try:
        model = transformers.AutoModel.from_pretrained("microsoft/resnet-50")
    except OSError:
        pytest.skip("the model hub cannot be reached")
    with torch.inference_mode():
        expected = model(imagenet_input(textures[:2]), output_hidden_states=True)
    for layer, pool, values in [
        (None, (1, 1), expected.pooler_output),
        ("encoder.stages.1", None, expected.hidden_states[2]),
    ]:
        describe = CNNFeatureTransformer("microsoft/resnet-50", layer, pool=pool, size=None)
        assert_allclose(describe.fit_transform(textures[:2]), values.flatten(1), atol=1e-3)


def test_a_layer_that_the_files_lack_never_gives_random_values(transformers, textures, tmp_path):
    config = transformers.ViTConfig(
        hidden_size=8, num_hidden_layers=1, num_attention_heads=1, image_size=(96, 128)
    )
    transformers.ViTModel(config, add_pooling_layer=False).save_pretrained(tmp_path)
    (tmp_path / "preprocessor_config.json").write_text('{"do_normalize": false}')
    assert cnn_features(textures, tmp_path).shape == (4, 8)
    with pytest.raises(ValueError, match="no weights for it"):
        cnn_features(textures, tmp_path, "pooler")


def test_a_device_that_cannot_be_used_is_named():
    with pytest.raises(ValueError, match="device='gpu' cannot be used"):
        cnn_features(np.zeros((1, 4, 4), np.uint8), torch.nn.MaxPool2d(4), device="gpu")


@pytest.mark.parametrize("pool", [(2, 2), (3, 5), (99, 1)])
def test_uneven_cells_are_pooled_without_the_operation_that_mps_refuses(module, pool, monkeypatch):
    images = np.random.default_rng(0).integers(0, 256, (2, 29, 53), np.uint8)
    maps = module.eval()(imagenet_input(images)).detach()
    expected = torch.nn.functional.adaptive_avg_pool2d(maps, (min(pool[0], 7), pool[1]))
    monkeypatch.delattr(torch.nn.functional, "adaptive_avg_pool2d")
    assert maps.shape[2:] == (7, 13)
    assert_allclose(cnn_features(images, module, pool=pool), expected.flatten(1), atol=1e-5)
