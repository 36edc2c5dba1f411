"""The first layer: a large 3-D convolution and its max pooling, as one fast operation."""

import math
from threading import Lock
from typing import Any

import numpy as np
import torch
from cachetools import LRUCache, cached
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional

from sk_egoheight._core.fingerprint import fingerprint
from sk_egoheight.nn._convolution import fourier, kernels
from sk_egoheight.nn._convolution.kernels import FILTER_LANES, POOL_STEPS, TAPS
from sk_egoheight.nn._convolution.lanes import NARROW
from sk_egoheight.nn._threads import in_slices

FILTERS = 30
SIDE = 17
POOL = (POOL_STEPS, 2, 2)


def _empty(*shape: int) -> np.ndarray:
    """Allocate through torch, which aligns to cache lines, with room for one vector's overrun."""
    size = math.prod(shape)
    buffer = torch.empty(size + NARROW, dtype=torch.float32, device="cpu").numpy()
    buffer[size:] = 0
    return buffer[:size].reshape(shape)


def _is_cpu_float(tensor: Tensor) -> bool:
    return tensor.device.type == "cpu" and tensor.dtype == torch.float32


# Prediction meets the same weights in every batch: one entry for each stream.
@cached(LRUCache(2), lambda weight, grid: (fingerprint(weight.numpy()), grid), Lock())
def _filter_spectra(weight: Tensor, grid: tuple[int, int]) -> np.ndarray:
    padded = functional.pad(weight[:, 0], (0, 1, 0, 1, 0, 0, 0, FILTER_LANES - FILTERS))
    taps = padded.reshape(FILTER_LANES, -1, TAPS, 2, TAPS, 2).permute(2, 4, 1, 3, 5, 0)
    taps = taps.reshape(TAPS, TAPS, -1)
    size = taps.shape[2]
    spectra = _empty(grid[1] // 2, 3 * grid[0], size)
    matrices = fourier.analysis(grid, (TAPS, TAPS), conjugate=False)
    kernels.transform_filters(taps.numpy(), *matrices, _empty(grid[1], TAPS, size), spectra)
    return spectra


class _ConvolveAndPool(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, clips: Tensor, weight: Tensor, cells: tuple[int, int, int]) -> Tensor:
        padding = (0, -clips.shape[3] % 4, 0, -clips.shape[2] % 4)
        clips = functional.pad(clips, padding) if any(padding) else clips
        pairs = clips.contiguous().numpy().view(np.uint64)
        count, frames, height, width = clips.shape
        grid = rows, columns = height // 2, width // 2
        steps, out_rows, out_columns = (n * size for n, size in zip(cells, POOL, strict=True))
        channels, run, hop = 4 * frames, steps * FILTER_LANES, 4 * (weight.shape[2] // 5)

        spectra = _filter_spectra(weight.detach(), grid)
        matrices = (
            *fourier.analysis(grid, grid, conjugate=True),
            *fourier.synthesis(grid, (out_rows, out_columns)),
        )
        phases = _empty(count, rows, columns, channels)
        maxima = _empty(count, *cells, FILTER_LANES)
        argmax = np.empty(maxima.shape, np.int32)

        def convolve(part: slice) -> None:
            scratch = (
                _empty(columns, rows, channels),
                _empty(3 * rows, channels),
                _empty(3 * rows, run),
                _empty(columns, out_rows, run),
                _empty(out_rows, out_columns, steps, FILTER_LANES),
            )
            kernels.split_phases(pairs[part], phases[part].view(np.uint64))
            kernels.convolve_and_pool(
                phases[part], spectra, hop, matrices, scratch, maxima[part], argmax[part]
            )

        in_slices(convolve, count)
        context.phases, context.span = phases, weight.shape[2]
        context.argmax = np.moveaxis(argmax, -1, 0)[:FILTERS]
        return torch.from_numpy(np.moveaxis(maxima, -1, 1)[:, :FILTERS].copy())

    @staticmethod
    @once_differentiable
    def backward(context: Any, output_gradient: Tensor) -> tuple[None, Tensor, None]:
        upstream = output_gradient.transpose(0, 1).flatten(2).contiguous().numpy()
        argmax = np.ascontiguousarray(context.argmax).reshape(upstream.shape)
        depth = 4 * context.span

        def gather(part: slice) -> np.ndarray:
            sums = _empty(TAPS, TAPS, part.stop - part.start, depth + -depth % NARROW)
            sums.fill(0)
            kernels.add_windows(context.phases, argmax[part], upstream[part], sums)
            return sums[..., :depth]

        taps = torch.from_numpy(np.concatenate(in_slices(gather, FILTERS), axis=2))
        taps = taps.reshape(TAPS, TAPS, FILTERS, -1, 2, 2).permute(2, 3, 0, 4, 1, 5)
        return None, taps.reshape(FILTERS, 1, -1, 2 * TAPS, 2 * TAPS)[..., :SIDE, :SIDE], None


class PooledConv3d(nn.Module):
    """A stream's first layer: 30 kernels of 17 x 17, then max pooling by 13 x 2 x 2.

    Values and gradients are those of ``max_pool3d(conv(clips[:, None]), (13, 2, 2))``. For
    float32 on the CPU the convolution is done by Fourier transform, and the weight gradient
    visits only the one output in 52 that survives the pooling. On other devices, for other types,
    and for an input that needs a gradient, it is done in plain torch.

    Parameters
    ----------
    time_stride : int
        Planes between outputs. A kernel spans five times as many: 4 gives the temporal stream's
        20 x 17 x 17, and 2 the spatial stream's 10 x 17 x 17. The stride in space is 2.

    Attributes
    ----------
    conv : torch.nn.Conv3d
        Holds the weight and the bias.

    Examples
    --------
    >>> PooledConv3d(time_stride=4).output_shape((120, 32, 32))
    (30, 2, 4, 4)
    """

    def __init__(self, time_stride: int) -> None:
        super().__init__()
        self.conv = nn.Conv3d(1, FILTERS, (5 * time_stride, SIDE, SIDE), (time_stride, 2, 2))

    def output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """Return (30, steps, rows, columns) for one clip of shape (planes, height, width)."""
        smallest = tuple(
            kernel + stride * (pool - 1)
            for kernel, stride, pool in zip(
                self.conv.kernel_size, self.conv.stride, POOL, strict=True
            )
        )
        if len(shape) != 3 or any(n < least for n, least in zip(shape, smallest, strict=True)):
            raise ValueError(
                f"A clip needs (planes, height, width) at least {smallest}, not {tuple(shape)}."
            )
        sizes = zip(shape, smallest, self.conv.stride, POOL, strict=True)
        return FILTERS, *((n - least) // (stride * pool) + 1 for n, least, stride, pool in sizes)

    def forward(self, clips: Tensor) -> Tensor:
        """Map (n, planes, height, width) to (n, 30, steps, rows, columns)."""
        cells = self.output_shape(clips.shape[1:])[1:]
        weight, bias = self.conv.parameters()
        # Below two cells a side, the matrices are smaller than the kernels' tiles.
        if (
            clips.requires_grad
            or min(cells[1:]) < 2
            or not all(map(_is_cpu_float, (clips, weight)))
        ):
            # In space and then in time, since MPS has no 3-D pooling before torch 2.9.
            maps = functional.max_pool2d(self.conv(clips[:, None]).flatten(1, 2), POOL[1:])
            maps = maps.flatten(2).unflatten(1, (FILTERS, -1))
            return functional.max_pool2d(maps, (POOL_STEPS, 1)).unflatten(3, cells[1:])
        return _ConvolveAndPool.apply(clips, weight, cells) + bias[:, None, None, None]
