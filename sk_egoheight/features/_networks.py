"""Pretrained networks: loading them, and reading one of their layers."""

import copy
import difflib
import itertools
import math
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from types import FunctionType
from typing import Any

import torch

from sk_egoheight._utils.devices import resolve_device
from sk_egoheight._utils.extras import import_extra

_SETTINGS = (int, float, str, tuple, FunctionType)
_IMAGENET_MEAN, _IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
# The usual names of AlexNet's layers, each taken after its activation.
_ALEXNET_LAYERS = {
    "conv1": "features.1",
    "conv2": "features.4",
    "conv3": "features.7",
    "conv4": "features.9",
    "conv5": "features.11",
    "pool5": "features.12",
    "fc6": "classifier.2",
    "fc7": "classifier.5",
    "fc8": "classifier.6",
}


@dataclass
class Network:
    """A torch module, with what is needed to feed it and to name its layers."""

    module: torch.nn.Module
    mean: tuple[float, ...] = _IMAGENET_MEAN
    std: tuple[float, ...] = _IMAGENET_STD
    aliases: dict[str, str] = field(default_factory=dict)
    default_layer: str = ""
    memory_format: torch.memory_format = torch.contiguous_format


def load_network(model: Any) -> Network:
    """Return the network that `model` names or is. A named one is loaded once per process."""
    if isinstance(model, torch.nn.Module):
        return Network(model)
    if not isinstance(model, str | os.PathLike):
        raise ValueError(
            "model must be 'alexnet', the name or folder of a Hugging Face model, or a torch "
            f"module; got {model!r}."
        )
    if model == "alexnet":
        return _load_alexnet()
    files = sorted(Path(model).glob("*"))
    return _load_hugging_face(os.fspath(model), tuple(file.stat().st_mtime_ns for file in files))


@lru_cache(maxsize=1)
def _load_alexnet() -> Network:
    models = import_extra("torchvision", "alexnet").models
    weights = models.AlexNet_Weights.IMAGENET1K_V1
    try:
        module = models.alexnet(weights=weights, progress=False)
    except OSError as error:
        raise OSError(
            f"AlexNet's weights could not be downloaded ({error}). Save {weights.url} in "
            f"{Path(torch.hub.get_dir(), 'checkpoints')}, or name another model."
        ) from error
    module.to(memory_format=torch.channels_last)
    return Network(
        module, aliases=_ALEXNET_LAYERS, default_layer="fc7", memory_format=torch.channels_last
    )


@lru_cache(maxsize=2)
def _load_hugging_face(name: str, _file_times: tuple[int, ...]) -> Network:
    transformers = import_extra("transformers", "transformers")
    settings, _ = transformers.ImageProcessingMixin.get_image_processor_dict(name)
    module, report = transformers.AutoModel.from_pretrained(
        name, output_loading_info=True, trust_remote_code=False
    )
    # Weights that the checkpoint lacks were drawn at random. Spoil them, so that their use shows.
    for key, parameter in module.named_parameters():
        if key in report["missing_keys"]:
            parameter.data = torch.full_like(parameter, torch.nan)
    module.float().to(memory_format=torch.channels_last)
    normalizes = settings.get("do_normalize", True)
    return Network(
        module,
        mean=tuple(settings.get("image_mean", _IMAGENET_MEAN)) if normalizes else (0, 0, 0),
        std=tuple(settings.get("image_std", _IMAGENET_STD)) if normalizes else (1, 1, 1),
        memory_format=torch.channels_last,
    )


def _tensors(module: torch.nn.Module) -> Iterator[torch.Tensor]:
    return itertools.chain(module.parameters(), module.buffers())


def outline(network: Network) -> list[Any]:
    """List what the network's results depend on: its layers, their settings and their weights."""
    layers = [
        (
            name,
            type(layer).__qualname__,
            getattr(layer.forward, "__func__", None),
            {k: v for k, v in vars(layer).items() if k != "training" and isinstance(v, _SETTINGS)},
            [_as_bytes(v) for v in vars(layer).values() if isinstance(v, torch.Tensor)],
        )
        for name, layer in network.module.named_modules()
    ]
    return [network.mean, network.std, layers, list(map(_as_bytes, _tensors(network.module)))]


def _as_bytes(tensor: torch.Tensor) -> tuple[str, Any]:
    flat = tensor.detach().cpu().reshape(-1).contiguous()
    return repr((tensor.shape, tensor.dtype)), flat.view(torch.uint8).numpy()


class _LayerReachedError(Exception):
    """Carries a layer's output out of the forward pass, which need go no further."""


def _stop(_layer: torch.nn.Module, _inputs: Any, output: Any) -> None:
    raise _LayerReachedError(output)


class LayerReader:
    """Run a network as far as one layer, leaving the user's module as it was."""

    def __init__(self, network: Network, layer: str | None, device: str) -> None:
        device = resolve_device(device)
        self.device, self._format = device, network.memory_format
        self._layer = network.default_layer if layer is None else layer
        # The copy shares the weights, but has its own mode and hooks, so threads cannot collide.
        shared = {id(tensor): tensor.detach().to(device) for tensor in _tensors(network.module)}
        self._module = copy.deepcopy(network.module, shared).eval()
        floats = (tensor.dtype for tensor in _tensors(network.module) if tensor.is_floating_point())
        self._dtype = next(floats, torch.float32)
        layers = dict(self._module.named_modules())
        name = network.aliases.get(self._layer, self._layer)
        if name not in layers:
            known = [*network.aliases, *filter(None, layers)]
            nearest = difflib.get_close_matches(str(name), known, n=10, cutoff=0)
            raise ValueError(f"The model has no layer {layer!r}. The nearest are {nearest}.")
        layers[name].register_forward_hook(_stop)

    @torch.inference_mode()
    def __call__(self, inputs: Any, pool: tuple[int, int] | None) -> Any:
        """Map an array (n, channels, height, width) to the layer's values (n, n_features)."""
        batch = torch.from_numpy(inputs).to(self.device, self._dtype)
        try:
            self._module(batch.contiguous(memory_format=self._format))
        except _LayerReachedError as reached:
            (output,) = reached.args
        else:
            raise ValueError(f"Layer {self._layer!r} never runs. Name one of the layers in it.")
        while not isinstance(output, torch.Tensor):
            output = next(iter(output.values() if isinstance(output, Mapping) else output))
        if pool is not None and output.ndim == 4:
            output = _mean_in_cells(_mean_in_cells(output, 2, pool[0]), 3, pool[1])
        elif pool is not None and output.ndim == 3:
            output = output.mean(dim=1)
        if not output.isfinite().all():
            raise ValueError(
                f"Layer {self._layer!r} gives NaN or infinity, as it does when the model's files "
                "hold no weights for it. Name an earlier layer."
            )
        return output.reshape(len(inputs), -1).float().cpu().numpy()


def _mean_in_cells(maps: Any, axis: int, count: int) -> Any:
    """Pool one axis as `adaptive_avg_pool2d` does, which on MPS needs cells of equal size."""
    size = maps.shape[axis]
    count = min(count, size)
    cells = [(i * size // count, math.ceil((i + 1) * size / count)) for i in range(count)]
    return torch.stack([maps.narrow(axis, low, high - low).mean(axis) for low, high in cells], axis)
