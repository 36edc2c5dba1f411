"""What Hugging Face's vision models need that a plain torch module does not."""

from typing import Any

import numpy as np
import torch

from sk_egoheight._utils.extras import import_extra
from sk_egoheight._utils.pretrained import load_image_processor

_GEOMETRIC_STEPS = ("do_resize", "do_center_crop", "do_pad", "do_thumbnail", "do_align_long_axis")
_USUAL_SIDE = 224


def load_pretrained(name: str) -> Any:
    """Load a model. Weights that its files lack become NaN, so that their use shows."""
    module, report = import_extra("transformers", "transformers").AutoModel.from_pretrained(
        name, output_loading_info=True, trust_remote_code=False
    )
    for key, parameter in module.named_parameters():
        if key in report["missing_keys"]:
            parameter.data = torch.full_like(parameter, torch.nan)
    return module.float().to(memory_format=torch.channels_last)


def measure_processor(name: str, config: Any) -> dict[str, Any]:
    """Return the `size`, `mean` and `std` that the model's own image processor amounts to.

    Its settings do not tell: some processors ignore theirs, and others normalise twice. So it is
    run on every grey level, once. That is also much quicker than running it on every frame.
    """
    processor = load_image_processor(name)
    channels = getattr(config, "num_channels", 3)

    def process(grey: np.ndarray) -> np.ndarray:
        image = np.repeat(grey[None], channels, axis=0)
        inputs = processor(image, input_data_format="channels_first", return_tensors="pt")
        return np.asarray(inputs.get("pixel_values", ()), float)

    size = process(np.zeros((_USUAL_SIDE, _USUAL_SIDE), np.uint8)).shape[-2:]
    for step in _GEOMETRIC_STEPS:
        if hasattr(processor, step):
            setattr(processor, step, False)
    levels = process(np.arange(256, dtype=np.uint8).reshape(16, 16))
    if levels.shape != (1, channels, 16, 16):
        raise ValueError(f"{name}: this model does not take whole images, one at a time")
    black, white = levels[0, :, 0, 0], levels[0, :, -1, -1]
    std = 1 / (white - black)
    return {"size": size, "mean": tuple(-black * std), "std": tuple(std)}


def run_on_images(module: Any, batch: torch.Tensor) -> Any:
    """Run a module on all of each image and on nothing else. It may be altered, so give a copy."""
    if hasattr(module, "get_image_features"):  # CLIP and its kind also have a tower for text.
        features = module.get_image_features(pixel_values=batch)
        return getattr(features, "pooler_output", features)
    config: Any = getattr(module, "config", None)
    if getattr(config, "model_type", None) == "vit_mae":
        # It hides and shuffles patches at random, even in evaluation. Rising noise keeps the order.
        config.mask_ratio = 0.0
        rows, columns = np.floor_divide(batch.shape[2:], config.patch_size)
        noise = torch.arange(rows * columns, device=batch.device).expand(len(batch), -1)
        return module(batch, noise=noise)
    return module(batch)
