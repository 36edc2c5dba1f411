"""Finding people with a pretrained object detector."""

from functools import lru_cache
from typing import Any

import numpy as np

from sk_egoheight._core.fingerprint import file_signatures
from sk_egoheight._utils.extras import import_extra
from sk_egoheight._utils.pretrained import load_image_processor
from sk_egoheight.preprocessing._person.silhouette import Box

_LEAST_SCORE = 0.7  # The detector's probability that a box holds a person.
_STAGES = range(1, 5)  # of a ResNet


def _native_resnet_names() -> dict[str, str]:
    """Map the names of a timm ResNet-50's weights to those of the same net in transformers."""
    names = {}
    for number, (old, new) in enumerate([("conv", "convolution"), ("bn", "normalization")]):
        names[rf"\.model\.{old}1\."] = f".model.embedder.embedder.{new}."
        for stage in _STAGES:
            block, same = rf"\.layer{stage}\.(\d+)\.", rf".encoder.stages.{stage - 1}.layers.\1."
            names[rf"{block}downsample\.{number}\."] = f"{same}shortcut.{new}."
            names |= {rf"{block}{old}{k + 1}\.": f"{same}layer.{k}.{new}." for k in range(3)}
    return names


@lru_cache(maxsize=1)
def _load(name: str, _files: tuple[Any, ...]) -> tuple[Any, Any, list[int]]:
    transformers = import_extra("transformers", "transformers")
    config, options = transformers.AutoConfig.from_pretrained(name), {}
    # DETR names a backbone from timm, which would bring torchvision with it.
    backbone = getattr(config, "backbone_config", None)
    if (
        getattr(backbone, "backbone", None) == "resnet50"
        and getattr(backbone, "output_stride", None) is None
    ):
        config.backbone_config = transformers.ResNetConfig(out_indices=list(_STAGES))
        options = {"key_mapping": _native_resnet_names()}
    model, report = transformers.AutoModelForObjectDetection.from_pretrained(
        name, config=config, use_safetensors=True, output_loading_info=True, **options
    )
    if report["missing_keys"]:
        raise ValueError(f"{name}: it has no weights for {min(report['missing_keys'])}")
    people = [label for label, kind in model.config.id2label.items() if kind.lower() == "person"]
    if not people:
        raise ValueError(f"{name}: this detector has no class named 'person'")
    return load_image_processor(name), model.eval(), people


def detect_subject(image: np.ndarray, detector: str) -> Box | None:
    """Return the box of the largest person in an RGB image, or None."""
    import torch

    processor, model, people = _load(detector, file_signatures(detector))
    inputs = processor(images=image.copy(), input_data_format="channels_last", return_tensors="pt")
    with torch.inference_mode():
        outputs = model(**inputs)
    found = processor.post_process_object_detection(outputs, _LEAST_SCORE, [image.shape[:2]])[0]
    boxes = found["boxes"].numpy()[np.isin(found["labels"].numpy(), people)]
    if not len(boxes):
        return None
    return tuple(boxes[(boxes[:, 2:] - boxes[:, :2]).prod(axis=1).argmax()].tolist())
