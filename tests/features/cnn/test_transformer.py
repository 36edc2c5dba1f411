import json

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from sk_egoheight import CNNFeatureTransformer, cnn_features, load_model, save_model
from sk_egoheight._utils.pretrained import load_image_processor
from sk_egoheight.persistence import _files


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


class Gain(torch.nn.Module):
    helper = staticmethod(lambda values: values)

    def forward(self, values):
        return self.helper(values)


@pytest.mark.parametrize("as_hook", [False, True])
def test_a_module_with_a_users_code_is_run_afresh(textures, monkeypatch, as_hook):
    module = torch.nn.Sequential(torch.nn.Identity() if as_hook else Gain())
    if as_hook:
        module[0].register_forward_hook(lambda layer, inputs, output: Gain.helper(output))
    before = CNNFeatureTransformer(module).transform(textures)
    monkeypatch.setattr(Gain, "helper", staticmethod(lambda values: 2 * values))
    assert_allclose(CNNFeatureTransformer(module).transform(textures), 2 * before, rtol=1e-5)


def test_a_module_of_torchs_own_layers_is_run_once(module, textures):
    first, second = (CNNFeatureTransformer(module).transform(textures[:, None]) for _ in range(2))
    assert first[0] is second[0]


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


SQUARE = {"height": 32, "width": 32}
TOWER = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
PATCHES = {**TOWER, "image_size": 32, "patch_size": 8, "initializer_range": 0.5}
TWO_TOWERS = {"vision_config": PATCHES, "text_config": {**TOWER, "vocab_size": 8}}
EFFICIENT = {"width_coefficient": 0.1, "depth_coefficient": 0.1, "hidden_dim": 128}
MOBILE = {"hidden_sizes": [8, 8, 8], "neck_hidden_sizes": [8] * 7, "num_attention_heads": 1}
# A model's settings, its processor's type and settings, and the layer to compare.
KINDS = {
    "mobilevit": (MOBILE, "MobileViT", {"size": 32, "crop_size": SQUARE}, "conv_stem"),
    "efficientnet": (
        EFFICIENT,
        "EfficientNet",
        {"size": SQUARE, "rescale_offset": True, "rescale_factor": 2 / 255},
        "embeddings",
    ),
    "vit_mae": (PATCHES, "ViT", {"size": SQUARE}, None),
    "clip": (TWO_TOWERS, "CLIP", {"size": 32, "crop_size": SQUARE}, None),
    "siglip": (TWO_TOWERS, "Siglip", {"size": SQUARE}, None),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_gets_what_its_own_processor_gives(transformers, textures, tmp_path, kind):
    config, processor_type, settings, layer = KINDS[kind]
    torch.manual_seed(0)
    model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **config))
    model.eval().save_pretrained(tmp_path)
    settings = {"image_processor_type": f"{processor_type}ImageProcessor", **settings}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(settings))
    images = textures[:, :32, :32]
    colour = list(np.repeat(images[..., None], 3, axis=3))
    processor = load_image_processor(tmp_path)
    pixels = processor(colour, return_tensors="pt").pixel_values
    with torch.inference_mode():
        if layer:
            expected = model.get_submodule(layer)(pixels)
        elif kind == "vit_mae":
            model.config.mask_ratio = 0.0
            outputs = model(pixels)
            tokens, order = outputs.last_hidden_state, outputs.ids_restore[..., None]
            expected = torch.cat([tokens[:, :1], tokens[:, 1:].take_along_dim(order, 1)], 1)
        else:
            expected = model.get_image_features(pixels).pooler_output

    describe = CNNFeatureTransformer(tmp_path, layer, pool=None)
    doubled = images.repeat(2, axis=1).repeat(2, axis=2)  # The default size is the processor's.
    expected = expected.flatten(1).numpy()
    assert_allclose(describe.transform(doubled), expected, atol=1e-3 * np.abs(expected).max())
    assert describe.transform(images[:, None])[0] is describe.transform(images[:, None])[0]
    state = torch.random.get_rng_state()
    assert np.isfinite(cnn_features(images, tmp_path)).all()
    assert torch.equal(torch.random.get_rng_state(), state)


def test_a_saved_model_keeps_the_range_on_which_it_was_fitted(transformers, tmp_path, monkeypatch):
    (tmp_path / "preprocessor_config.json").write_text('{"image_std": [0.5, 0.5, 0.5]}')
    monkeypatch.setattr(_files, "FORMAT_VERSION", 2)
    save_model(CNNFeatureTransformer(tmp_path, size=(224, 224)), tmp_path / "m")
    loaded = load_model(tmp_path / "m")
    assert (loaded.mean, loaded.std) == ((0.485, 0.456, 0.406), (0.5, 0.5, 0.5))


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
