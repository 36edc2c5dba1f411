"""What the regressor and the classifier share."""

import copy
import math
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
    is_classifier,
)
from sklearn.model_selection import GroupShuffleSplit
from sklearn.utils import Tags, check_random_state, check_scalar
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d
from torch.backends import cudnn

from sk_egoheight._core.fingerprint import fingerprint
from sk_egoheight._core.refusals import keep_refusals
from sk_egoheight._core.rows import check_sequences, is_table
from sk_egoheight._utils.devices import resolve_device
from sk_egoheight._utils.faults import raise_together
from sk_egoheight._utils.settings import SharedSetting
from sk_egoheight.aggregation._refusing import RefusingMixin
from sk_egoheight.aggregation._unroll import Unrolled, check_targets
from sk_egoheight.nn import _training
from sk_egoheight.nn._modules import EMBEDDING, Stream, TwoStreamNetwork
from sk_egoheight.nn._threads import map_in_threads, torch_thread_pool

_CLIPS_AT_ONCE = 32  # in prediction; it bounds the memory that a long video takes
_TRAINING_PARAMS = ("epochs", "batch_size", "learning_rate", "augment", "patience")
_MIN_STEPS, _MIN_GRID = 34, 31  # The convolutions and poolings leave nothing of a smaller clip.


def _set_cudnn(flags: tuple[bool, bool]) -> None:
    cudnn.benchmark, cudnn.deterministic = flags


_cudnn = SharedSetting(lambda: (cudnn.benchmark, cudnn.deterministic), _set_cudnn)


class BaseTwoStream(
    RefusingMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator
):
    """Subclasses say how targets are encoded, and what the outputs mean."""

    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    def __init__(
        self,
        *,
        streams: str = "both",
        fusion: int = 50,
        epochs: int = 30,
        batch_size: int = 8,
        learning_rate: float = 2e-3,
        augment: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.2,
        patience: int = 10,
        device: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.streams = streams
        self.fusion = fusion
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.augment = augment
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.patience = patience
        self.device = device
        self.random_state = random_state

    def _encode_targets(self, y: Any) -> tuple[np.ndarray, int]:
        """Return what the loss compares with, one a video, and the number of outputs."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train on clips, each labelled like its video.

        Parameters
        ----------
        X : array-like of shape (n_videos,)
            Rows of shape (n_clips, 3, n_steps, grid, grid), from `OpticalFlowStacker`. Rows of
            shape (n_clips, n_features), or a 2-D `X` with one clip a video, are descriptors: they
            go unscaled to the dense layers.
        y : array-like of shape (n_videos,)
            One target a video.
        groups : array-like of shape (n_videos,), optional
            Early stopping holds out whole groups. Without it, each video is a group.
        """
        self._check_params()
        device = resolve_device(self.device)
        self.__dict__.pop("net_", None)  # An interrupted fit must not look finished.
        videos = Unrolled(self._check_rows(X, reset=True))
        targets, self.n_outputs_ = self._encode_targets(check_targets(self, y))
        check_consistent_length(videos.rows, targets, groups)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        self.held_out_ = self._hold_out(np.arange(len(targets)) if groups is None else groups, seed)
        self.streams_ = list(_training.STREAMS) if self.streams == "both" else [self.streams]

        clips = [clip for row in videos.rows for clip in row]
        targets, held_out = videos.repeat(targets), videos.repeat(self.held_out_)
        examples = _training.Examples(clips, targets, held_out, fingerprint(clips))
        chosen = {name: getattr(self, name) for name in _TRAINING_PARAMS}
        settings = _training.Settings(self.n_outputs_, seed, device, **chosen)
        train = partial(_training.trained_stream, examples=examples, settings=settings)
        with torch_thread_pool(), self._repeatable(), torch.enable_grad():
            streams, histories = zip(*map_in_threads(train, self.streams_), strict=True)
            module = _join(streams, self.fusion)
            if isinstance(module, TwoStreamNetwork):
                _training.train_fusion(module, examples, settings)
        self.history_ = dict(zip(self.streams_, histories, strict=True))
        self._n_features_out = EMBEDDING * len(self.streams_) if is_table(X) else 1
        self.net_ = _training.make_net(module.cpu().eval(), is_classifier(self), "cpu")
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return the 50-unit layer of each clip; with both streams, the two side by side.

        The result is an object array of shape (n_videos,) with float32 rows of shape
        (n_clips, 50 or 100). A 2-D `X` gives a 2-D array.
        """
        videos, features = self._per_clip(X, embed=True)
        return features if is_table(X) else keep_refusals(X, videos.split(features))

    def _per_clip(self, X: Any, embed: bool = False) -> tuple[Unrolled, np.ndarray]:
        """Return the videos, and the linear outputs or the 50-unit layers of all their clips."""
        check_is_fitted(self)
        rows = self._check_rows(X, reset=False)
        device = resolve_device(self.device)
        module = self.net_.module_.eval()
        if device != "cpu":
            module = copy.deepcopy(module).to(device)  # `net_` runs on the CPU, and needs its own.
        layer = module.embed if embed else module

        # No batch spans two videos, so that not even the rounding depends on the other rows.
        batches = [part for row in rows for part in _training.split_evenly(row, _CLIPS_AT_ONCE)]

        def run(clips: np.ndarray) -> np.ndarray:
            inputs = _training.network_inputs(self.streams_, list(clips), device)
            with torch.no_grad():  # Each thread has its own mode.
                return layer(*inputs).cpu().numpy()

        with self._repeatable():
            return Unrolled(rows), np.concatenate(map_in_threads(run, batches))

    def _repeatable(self) -> AbstractContextManager[None]:
        """Keep cuDNN from choosing convolutions by timing, or ones that add in varying order."""
        if self.random_state is None:
            return nullcontext()
        return _cudnn.changed(lambda _: (False, True))

    def _check_params(self) -> None:
        if (streams := self.streams) not in ("both", *_training.STREAMS):
            raise ValueError(f"streams must be 'both', 'temporal' or 'spatial', not {streams!r}")
        if self.fusion not in (50, 1):
            raise ValueError(f"fusion must be 50 or 1, not {self.fusion!r}")
        for name in ("epochs", "batch_size", "patience"):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        for name, most in (("learning_rate", math.inf), ("validation_fraction", 1)):
            bounds = {"min_val": 0, "max_val": most, "include_boundaries": "neither"}
            check_scalar(getattr(self, name), name, Real, **bounds)

    def _check_rows(self, X: Any, reset: bool) -> list[np.ndarray]:
        rows = check_sequences(X, self, reset=reset)
        shape = rows[0].shape[1:]
        if reset:
            _check_clip_shape(shape)
            self.clip_shape_ = shape
        elif shape != self.clip_shape_:
            raise ValueError(f"X has clips of shape {shape}, but fit saw {self.clip_shape_}")
        bad = [n for n, row in enumerate(rows) if not all(np.isfinite(clip).all() for clip in row)]
        raise_together([ValueError(f"row {n} of X contains NaN or infinity") for n in bad])
        return rows

    def _hold_out(self, groups: Any, seed: int) -> np.ndarray:
        if not self.early_stopping:
            return np.zeros(len(groups), bool)
        if (total := len(np.unique(column_or_1d(groups)))) < 2:
            raise ValueError("early_stopping needs two groups or more, but all samples are in one")
        count = int(np.clip(round(self.validation_fraction * total), 1, total - 1))
        splitter = GroupShuffleSplit(1, test_size=count, random_state=seed)
        return np.isin(np.arange(len(groups)), next(splitter.split(groups, groups=groups))[1])

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "net_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if "net_" in state:
            module = state["net_"].module_
            fusion = getattr(module, "fusion", None)
            state["net_"] = {"fusion": fusion, "weights": _training.get_weights(module)}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(dict(state))
        if saved := state.get("net_"):
            sizes = self.clip_shape_, self.n_outputs_
            streams = [_training.empty_stream(name, *sizes) for name in self.streams_]
            module = _join(streams, saved["fusion"])
            _training.set_weights(module, saved["weights"])
            self.net_ = _training.make_net(module.eval(), is_classifier(self), "cpu")


def _join(streams: Sequence[Stream], fusion: int) -> Stream | TwoStreamNetwork:
    return streams[0] if len(streams) == 1 else TwoStreamNetwork(streams[0], streams[1], fusion)


def _check_clip_shape(shape: tuple[int, ...]) -> None:
    if len(shape) == 1:
        return
    if len(shape) != 4 or shape[0] != 3:
        raise ValueError(
            "Each row of X must have shape (n_clips, 3, n_steps, grid, grid), as "
            f"OpticalFlowStacker gives, but its clips have shape {shape}"
        )
    if shape[1] < _MIN_STEPS or min(shape[2:]) < _MIN_GRID:
        least = f"{_MIN_STEPS} steps on a {_MIN_GRID} x {_MIN_GRID} grid"
        raise ValueError(f"The layers need clips of at least {least}, not {shape[1:]}")
