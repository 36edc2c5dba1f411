"""Training one stream, and the layer that joins two."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from skorch import NeuralNet
from skorch.callbacks import Callback, EarlyStopping, LRScheduler
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR
from torch.utils.data import IterableDataset

from sk_egoheight._core.cache import map_cached
from sk_egoheight._utils.progress import track
from sk_egoheight.nn._inputs import input_shape, stream_input
from sk_egoheight.nn._modules import SpatialNetwork, Stream, TemporalNetwork, TwoStreamNetwork

STREAMS = {"temporal": TemporalNetwork, "spatial": SpatialNetwork}
Weights = dict[str, np.ndarray]

_WEIGHT_DECAY = 0.1
# A first-layer kernel has thousands of weights that see nearly the same values. It starts smaller
# than the other layers and takes smaller steps, or it would stay noise.
_FIRST_LAYER_SHARE = 0.1
_WARM_UP = 0.1  # the share of the epochs over which the learning rate rises to its peak
_HUBER_DELTA = 0.3  # standard deviations of the targets, beyond which the loss is linear
_FUSION_BATCH = 64  # clips; the joining layer is linear, so it needs few steps
_FUSION_RATE = 0.05  # over the number of inputs, since fewer have larger weights to move


@dataclass(frozen=True)
class Settings:
    """All that decides a stream's weights, apart from the data."""

    n_outputs: int
    seed: int
    device: str
    epochs: int
    batch_size: int
    learning_rate: float
    augment: bool
    patience: int


@dataclass(frozen=True)
class Examples:
    """Views of the clips, a target for each, and which are held out for early stopping."""

    clips: Sequence[np.ndarray]
    targets: np.ndarray
    held_out: np.ndarray
    digest: str

    def _cache_params(self) -> tuple[Any, ...]:
        return self.digest, self.targets, self.held_out


@dataclass
class _Batches(IterableDataset):
    """One epoch of batches of nearly equal size, shuffled if there is a generator."""

    load: Callable[[np.ndarray], np.ndarray]
    indices: np.ndarray
    targets: np.ndarray
    size: int
    rng: np.random.Generator | None = None

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
        order = self.rng.permutation(self.indices) if self.rng else self.indices
        for batch in split_evenly(order, self.size):
            yield torch.from_numpy(self.load(batch)), torch.from_numpy(self.targets[batch])


def split_evenly(items: np.ndarray, max_size: int) -> list[np.ndarray]:
    """Split into the fewest parts of at most `max_size` items, so that none is tiny or dropped."""
    return np.array_split(items, math.ceil(len(items) / max_size))


def empty_stream(name: str, clip_shape: tuple[int, ...], n_outputs: int) -> Stream:
    """Build a stream with unset weights, drawing nothing from torch's global generator."""
    with torch.device("meta"):
        return STREAMS[name](input_shape(name, clip_shape), n_outputs).float()


def get_weights(module: nn.Module) -> Weights:
    """Copy a module's state into numpy arrays."""
    return {name: value.cpu().numpy().copy() for name, value in module.state_dict().items()}


def set_weights(module: nn.Module, weights: Weights) -> None:
    """Give a module its own copy of the weights, on the CPU."""
    module.load_state_dict({name: torch.tensor(w) for name, w in weights.items()}, assign=True)


def trained_stream(
    name: str, examples: Examples, settings: Settings
) -> tuple[Stream, list[dict[str, float]]]:
    """Return a stream and its losses by epoch, training it only if this process has not yet."""
    params = {"name": name, "settings": settings}
    [(weights, history)] = map_cached(_train_stream, [examples], params, n_jobs=1, label="Training")
    stream = empty_stream(name, examples.clips[0].shape, settings.n_outputs)
    set_weights(stream, weights)
    return stream.eval(), [dict(epoch) for epoch in history]


def _train_stream(
    examples: Examples, name: str, settings: Settings
) -> tuple[Weights, list[dict[str, float]]]:
    # Each stream has a generator of its own, so it is the same alone and beside the other.
    rng = np.random.default_rng([settings.seed, list(STREAMS).index(name)])
    stream = empty_stream(name, examples.clips[0].shape, settings.n_outputs)
    _initialise(stream, rng)

    def batches(chosen: np.ndarray, rng: np.random.Generator | None) -> _Batches:
        def load(batch: np.ndarray) -> np.ndarray:
            clips = [examples.clips[index] for index in batch]
            return stream_input(name, clips, rng if settings.augment else None)

        return _Batches(load, np.flatnonzero(chosen), examples.targets, settings.batch_size, rng)

    validation = batches(examples.held_out, None) if examples.held_out.any() else None
    training = batches(~examples.held_out, rng)
    history = _optimise(stream, training, validation, settings, f"Training the {name} stream")
    return get_weights(stream), history


def _initialise(stream: Stream, rng: np.random.Generator) -> None:
    stream.to_empty(device="cpu")
    for layer in stream.modules():
        if isinstance(layer, nn.BatchNorm2d | nn.BatchNorm3d):
            layer.reset_parameters()
        elif isinstance(layer, nn.Conv3d | nn.Conv2d | nn.Linear):
            share = _FIRST_LAYER_SHARE if isinstance(layer, nn.Conv3d) else 1
            bound = share / math.sqrt(layer.weight[0].numel())
            for values in layer.parameters():
                values.detach().numpy()[...] = rng.uniform(-bound, bound, values.shape)


def train_fusion(network: TwoStreamNetwork, examples: Examples, settings: Settings) -> None:
    """Train the joining layer on the frozen streams' outputs for the training clips.

    Augmented clips are new to the streams, so the one that has only memorised gets less weight.
    """
    rng = np.random.default_rng([settings.seed, len(STREAMS)])
    indices = np.flatnonzero(~examples.held_out)
    network.eval().to(settings.device)
    joined, augmenting = [], rng if settings.augment else None
    with torch.no_grad():
        for batch in split_evenly(indices, settings.batch_size):
            clips = [examples.clips[index] for index in batch]
            inputs = network_inputs(STREAMS, clips, settings.device, augmenting)
            joined.append(network.joined(*inputs).cpu().numpy())
    features, targets = np.concatenate(joined), examples.targets[indices]
    batches = _Batches(features.__getitem__, np.arange(len(indices)), targets, _FUSION_BATCH, rng)
    settings = replace(settings, learning_rate=_FUSION_RATE / network.head.in_features)
    _optimise(network.head, batches, None, settings, "Joining the streams")


def network_inputs(
    names: Iterable[str], clips: Sequence[np.ndarray], device: str, rng: Any = None
) -> list[Tensor]:
    """Return one batch of the clips for each named stream."""
    return [torch.from_numpy(stream_input(name, clips, rng)).to(device) for name in names]


def _as_given(batches: _Batches, batch_size: int) -> _Batches:
    """Stand in for DataLoader, which draws from torch's global generator."""
    return batches


def make_net(module: nn.Module, classify: bool, device: str, **options: Any) -> NeuralNet:
    """Wrap a module in skorch, keeping its weights."""
    return NeuralNet(
        module,
        criterion=nn.CrossEntropyLoss() if classify else nn.SmoothL1Loss(beta=_HUBER_DELTA),
        optimizer=torch.optim.AdamW,
        optimizer__weight_decay=_WEIGHT_DECAY,
        optimizer__fused=True,
        iterator_train=_as_given,
        iterator_valid=_as_given,
        device=device,
        verbose=0,
        **options,
    ).initialize()


@dataclass
class _Monitor(Callback):
    """Moves the progress bar, counts the finished epochs, and stops a run that has diverged."""

    bar: Iterator[int]
    finished: int = 0

    def on_epoch_begin(self, net: NeuralNet, **_: Any) -> None:
        next(self.bar)

    def on_epoch_end(self, net: NeuralNet, **_: Any) -> None:
        if not np.isfinite(net.history[-1, "train_loss"]):
            raise ValueError(f"Training diverged. Lower learning_rate ({net.lr}).")
        self.finished += 1


def _optimise(
    module: nn.Module,
    training: _Batches,
    validation: _Batches | None,
    settings: Settings,
    label: str,
) -> list[dict[str, float]]:
    def rate_factor(epoch: int) -> float:
        done = (epoch + 0.5) / settings.epochs
        return min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))

    rate = settings.learning_rate
    stopper = EarlyStopping(patience=settings.patience, threshold=0, load_best=True)
    with closing(epoch for epoch in track(range(settings.epochs), label)) as bar:
        callbacks = [monitor := _Monitor(bar), LRScheduler(LambdaLR, lr_lambda=rate_factor)]
        net = make_net(
            module,
            training.targets.dtype.kind == "i",
            settings.device,
            lr=rate,
            max_epochs=settings.epochs,
            train_split=lambda _: (training, validation),
            optimizer__param_groups=[("*.conv.weight", {"lr": _FIRST_LAYER_SHARE * rate})],
            callbacks=callbacks if validation is None else [*callbacks, stopper],
        ).partial_fit(training)
    # skorch swallows Ctrl-C, which is also how its early stopping ends a run.
    if monitor.finished < settings.epochs and stopper.misses_ < settings.patience:
        raise KeyboardInterrupt
    losses = ("train_loss", "valid_loss")
    return [{key: float(epoch[key]) for key in losses if key in epoch} for epoch in net.history]
