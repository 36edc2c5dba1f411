"""The temporal, spatial and fused networks, as plain torch modules."""

import math

import torch
from torch import Tensor, nn

from sk_egoheight.nn._convolution.layer import PooledConv3d

EMBEDDING = 50


class Stream(nn.Module):
    """The layers that both streams have."""

    def __init__(
        self, input_shape: tuple[int, ...], n_outputs: int, time_stride: int, normalised: bool
    ) -> None:
        super().__init__()
        activation = nn.ELU if normalised else nn.ReLU
        self.convolutions = nn.Sequential()
        width = math.prod(input_shape)
        if len(input_shape) > 1:
            first = PooledConv3d(time_stride)
            filters, steps, *sides = first.output_shape(input_shape)
            if min(sides) < 4:
                raise ValueError(f"The grid must be at least 31 x 31, not {input_shape[1:]}.")
            width = 100 * math.prod((side - 2) // 2 for side in sides)
            # Pooling commutes with a rising activation, but not with batch norm, which follows it.
            self.convolutions = nn.Sequential(
                first,
                activation(),
                *([nn.BatchNorm3d(filters)] if normalised else []),
                nn.Flatten(1, 2),
                nn.Conv2d(filters * steps, 100, 3),
                activation(),
                *([nn.BatchNorm2d(100)] if normalised else []),
                nn.MaxPool2d(2),
                nn.Flatten(),
            )
        self.dense = nn.Sequential(
            nn.Linear(width, 400), activation(), nn.Linear(400, EMBEDDING), activation()
        )
        self.head = nn.Linear(EMBEDDING, n_outputs)

    def embed(self, clips: Tensor) -> Tensor:
        """Return the 50-unit layer, (n, 50), for clips of shape `(n, *input_shape)`."""
        return self.dense(self.convolutions(clips))

    def forward(self, clips: Tensor) -> Tensor:
        """Return the linear outputs, (n, n_outputs), for clips of shape `(n, *input_shape)`."""
        return self.head(self.embed(clips))


class TemporalNetwork(Stream):
    """The stream that sees optical flow, with ReLU activations.

    Its layers are a :class:`PooledConv3d`, 100 kernels of 3 x 3, max pooling by 2 x 2, and dense
    layers of 400, 50 and `n_outputs` units.

    Parameters
    ----------
    input_shape : tuple of int, default=(120, 32, 32)
        Planes, height and width of a clip. Flow x and flow y alternate along the planes. With one
        number, the input is a feature vector and goes straight to the dense layers.
    n_outputs : int, default=1
        One for regression, or one logit for each class.

    Examples
    --------
    >>> TemporalNetwork().convolutions[0].conv
    Conv3d(1, 30, kernel_size=(20, 17, 17), stride=(4, 2, 2))
    """

    def __init__(self, input_shape: tuple[int, ...] = (120, 32, 32), n_outputs: int = 1) -> None:
        super().__init__(input_shape, n_outputs, time_stride=4, normalised=False)


class SpatialNetwork(Stream):
    """The stream that sees grey frames, with ELU activations and batch norm.

    Its layers are those of :class:`TemporalNetwork`, with a first kernel half as long.

    Parameters
    ----------
    input_shape : tuple of int, default=(60, 32, 32)
        Frames, height and width of a clip. With one number, the input is a feature vector and goes
        straight to the dense layers.
    n_outputs : int, default=1
        One for regression, or one logit for each class.

    Examples
    --------
    >>> SpatialNetwork().convolutions[0].conv
    Conv3d(1, 30, kernel_size=(10, 17, 17), stride=(2, 2, 2))
    """

    def __init__(self, input_shape: tuple[int, ...] = (60, 32, 32), n_outputs: int = 1) -> None:
        super().__init__(input_shape, n_outputs, time_stride=2, normalised=True)


class TwoStreamNetwork(nn.Module):
    """Two streams, joined by one linear layer that starts as the mean of their outputs.

    Parameters
    ----------
    temporal : TemporalNetwork
        The stream for flow, usually trained already.
    spatial : SpatialNetwork
        The stream for grey frames, with as many outputs.
    fusion : {50, 1}, default=50
        Join the streams at their 50-unit layers, or at their outputs.

    Attributes
    ----------
    head : torch.nn.Linear
        The joining layer.

    Examples
    --------
    >>> TwoStreamNetwork(TemporalNetwork(), SpatialNetwork(), fusion=50).head
    Linear(in_features=100, out_features=1, bias=True)
    """

    def __init__(self, temporal: Stream, spatial: Stream, fusion: int = 50) -> None:
        super().__init__()
        if fusion not in (1, EMBEDDING):
            raise ValueError(f"fusion must be 50 or 1, not {fusion!r}.")
        self.temporal, self.spatial, self.fusion = temporal, spatial, fusion
        weights = [temporal.head.weight.detach(), spatial.head.weight.detach()]
        bias = (temporal.head.bias + spatial.head.bias).detach()
        if fusion == 1:
            weights, bias = [torch.eye(len(bias)).to(bias)] * 2, torch.zeros_like(bias)
        weight = torch.cat(weights, dim=1)
        self.head = nn.Linear(weight.shape[1], len(bias), device="meta")
        self.head.weight, self.head.bias = nn.Parameter(weight / 2), nn.Parameter(bias / 2)

    def embed(self, flow: Tensor, grey: Tensor) -> Tensor:
        """Return both 50-unit layers side by side, (n, 100), the temporal one first."""
        return torch.cat([self.temporal.embed(flow), self.spatial.embed(grey)], dim=1)

    def joined(self, flow: Tensor, grey: Tensor) -> Tensor:
        """Return what the joining layer sees: (n, 100), or (n, 2 * n_outputs) for fusion 1."""
        if self.fusion == EMBEDDING:
            return self.embed(flow, grey)
        return torch.cat([self.temporal(flow), self.spatial(grey)], dim=1)

    def forward(self, flow: Tensor, grey: Tensor) -> Tensor:
        """Return the linear outputs, (n, n_outputs), from each stream's batch of the same clips."""
        return self.head(self.joined(flow, grey))
