"""The two-stream network, beside the same layers with a plain `torch.nn.Conv3d`."""

from collections.abc import Callable, Iterator
from functools import partial
from unittest.mock import patch

import numpy as np
import torch
from torch.nn import functional

from benchmarks.speed._timing import Comparison
from sk_egoheight import (
    PooledConv3d,
    SpatialNetwork,
    TemporalNetwork,
    TwoStreamNetwork,
    TwoStreamRegressor,
)
from sk_egoheight.nn._convolution.layer import POOL
from sk_egoheight.nn._threads import torch_thread_pool


def _plain_forward(layer: PooledConv3d, clips: torch.Tensor) -> torch.Tensor:
    return functional.max_pool3d(layer.conv(clips[:, None]), POOL)


def _against_plain(name: str, work: Callable[[], object], **options: float) -> Comparison:
    def plain() -> None:
        # The peer runs as a plain script would: one stream at a time, on all of torch's threads.
        with (
            patch.object(PooledConv3d, "forward", _plain_forward),
            patch.object(torch, "set_num_threads"),
            patch.object(torch, "get_num_threads", lambda: 1),
        ):
            work()

    return Comparison(name, "The same layers with `torch.nn.Conv3d`", work, plain, **options)


def _training_step(batch_size: int) -> Callable[[], None]:
    network = TwoStreamNetwork(TemporalNetwork(), SpatialNetwork())
    optimiser = torch.optim.AdamW(network.parameters(), fused=True)
    flow, grey = torch.randn(batch_size, 120, 32, 32), torch.randn(batch_size, 60, 32, 32)
    targets = torch.randn(batch_size, 1)

    @torch_thread_pool()  # As in `fit`.
    def step() -> None:
        optimiser.zero_grad()
        functional.mse_loss(network(flow, grey), targets).backward()
        optimiser.step()

    return step


def _clips(n_videos: int) -> tuple[np.ndarray, np.ndarray]:
    """Five clips a video. The time does not depend on the values."""
    rng = np.random.default_rng(0)
    return rng.random((n_videos, 5, 3, 60, 32, 32), np.float32), rng.uniform(85, 188, n_videos)


def _estimator(
    n_fitted: int, n_predicted: int, repeats: int, device: str = "cpu"
) -> Iterator[Comparison]:
    videos, heights = _clips(n_fitted)
    where = f", on {device}" * (device != "cpu")
    model = TwoStreamRegressor(epochs=3, device=device, random_state=0)
    name = f"`TwoStreamRegressor.fit`, {5 * n_fitted} clips, 3 epochs{where}"
    yield _against_plain(name, partial(model.fit, videos, heights), repeats=repeats)
    fitted = TwoStreamRegressor(epochs=1, device=device).fit(videos[:2], heights[:2])
    name = f"`TwoStreamRegressor.predict`, {5 * n_predicted} clips{where}"
    yield _against_plain(name, partial(fitted.predict, videos[:n_predicted]))


def headline() -> Iterator[Comparison]:
    yield from _estimator(24, 12, repeats=1)


def further() -> Iterator[Comparison]:
    if torch.cuda.is_available():
        yield from _estimator(24, 12, repeats=3, device="cuda")
    yield from _estimator(3, 1, repeats=3)
    for size, threads in ((4, None), (16, 1), (16, None), (64, None)):
        name = f"Two-stream training step, {size} clips" + ", one thread" * (threads == 1)
        yield _against_plain(name, _training_step(size), threads=threads)
