"""Pretrained networks: loading them, and reading one of their layers."""

import copy
import difflib
import io
import itertools
import math
import os
import pickle
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from types import FunctionType
from typing import Any

import torch

from sk_egoheight._core.fingerprint import file_signatures, fingerprint
from sk_egoheight._utils.devices import resolve_device
from sk_egoheight._utils.extras import import_extra
from sk_egoheight.features._cnn.hugging_face import (
    load_pretrained,
    measure_processor,
    run_on_images,
)

_LIBRARIES = {"kernels", "numpy", "timm", "torch", "torchvision", "transformers"}
_LIBRARIES |= sys.stdlib_module_names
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
    size: tuple[int, int] = (224, 224)
    aliases: dict[str, str] = field(default_factory=dict)
    default_layer: str = ""
    memory_format: torch.memory_format = torch.contiguous_format
    config: str | None = None  # Says what a model is made of, where a library built it.

    @cached_property
    def digest(self) -> str | None:
        """What changes when the results do, or None if a user's code has a part in them."""
        parts = self.module if self.config is None else (self.config, [*_tensors(self.module)])
        state = io.BytesIO()
        try:
            _LibraryPickler(state).dump(parts)
        except (pickle.PickleError, AttributeError, TypeError, RuntimeError):
            return None
        return fingerprint([state.getvalue(), self.mean, self.std, self.size])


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
    return _load_hugging_face(os.fspath(model), file_signatures(model))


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
def _load_hugging_face(name: str, _files: tuple[Any, ...]) -> Network:
    module = load_pretrained(name)
    inputs = measure_processor(name, module.config)
    config = module.config.to_json_string()
    return Network(module, **inputs, memory_format=torch.channels_last, config=config)


def _tensors(module: torch.nn.Module) -> Iterator[torch.Tensor]:
    return itertools.chain(module.parameters(), module.buffers())


class _LibraryPickler(pickle.Pickler):
    """Writes all of a module's state, with a digest for each tensor, and refuses a user's code."""

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            flat = value.detach().cpu().reshape(-1).contiguous()
            return fingerprint([repr((value.shape, value.dtype)), flat.view(torch.uint8).numpy()])
        is_code = isinstance(value, type | FunctionType)
        if is_code and value.__module__.partition(".")[0] not in _LIBRARIES:
            raise pickle.PicklingError(f"{value} may be edited")
        return None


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
        if name:
            layers[name].register_forward_hook(_stop)

    @torch.inference_mode()
    def __call__(self, inputs: Any, pool: tuple[int, int] | None) -> Any:
        """Map an array (n, channels, height, width) to the layer's values (n, n_features)."""
        batch = torch.from_numpy(inputs).to(self.device, self._dtype)
        try:
            output = run_on_images(self._module, batch.contiguous(memory_format=self._format))
        except _LayerReachedError as reached:
            (output,) = reached.args
        else:
            if self._layer:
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
