"""A layer of a pretrained network as a descriptor."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sk_egoheight._utils.pairs import check_pair
from sk_egoheight.features._base import GreyLevelTransformer, call_with_params
from sk_egoheight.features._checks import check_grey_batch

# A processor is fastest when a batch's activations stay in its cache, a GPU when it is kept busy.
_PIXELS_AT_ONCE = {"cpu": 2**19, "gpu": 2**22}


def cnn_features(
    images: ArrayLike,
    model: Any = "alexnet",
    layer: str | None = None,
    *,
    pool: tuple[int, int] | None = (2, 2),
    mean: Sequence[float] | None = None,
    std: Sequence[float] | None = None,
    device: str = "auto",
) -> np.ndarray:
    """Run a batch of images through a pretrained network, as far as one of its layers.

    Weights that cannot be had are an error: random ones never stand in.

    Parameters
    ----------
    images : array-like of shape (n_images, height, width)
        Grey images of a size that the model takes. Each of its channels gets the same grey.
    model : str, path or torch.nn.Module, default="alexnet"
        ``"alexnet"`` (extra `alexnet`), the name or folder of a Hugging Face model (extra
        `transformers`), or a module, which is run in evaluation mode and left unchanged.
    layer : str, optional
        A name from the model's ``named_modules()``. AlexNet also has ``"conv1"`` to ``"conv5"``,
        ``"pool5"`` and ``"fc6"`` to ``"fc8"``. The default is ``"fc7"`` for AlexNet, the image
        embedding for CLIP and its kind, and the first output for any other model.
    pool : (int, int) or None, default=(2, 2)
        Average feature maps down to this grid, and a sequence of tokens to one.
        None keeps every value.
    mean, std : sequence of float, optional
        One value per input channel, by which grey from 0 to 1 is normalised. The defaults are
        what a Hugging Face model's image processor does, and otherwise ImageNet's three.
    device : str, default="auto"
        A torch device. ``"auto"`` takes CUDA where there is one.

    Returns
    -------
    ndarray of shape (n_images, n_features), float32

    Examples
    --------
    >>> import numpy as np, torch
    >>> from sk_egoheight import cnn_features
    >>> white = np.full((1, 4, 4), 255, np.uint8)
    >>> cnn_features(white, torch.nn.MaxPool2d(4), mean=[0.5], std=[0.25])
    array([[2.]], dtype=float32)
    """
    from sk_egoheight.features._cnn.networks import LayerReader, load_network

    grey = check_grey_batch(images)
    grid = None if pool is None else check_pair(pool, "pool")
    network = load_network(model)
    offsets = np.array(network.mean if mean is None else mean, np.float32).reshape(-1, 1, 1)
    scales = np.array(network.std if std is None else std, np.float32).reshape(-1, 1, 1)
    if len(offsets) != len(scales) or not (scales > 0).all():
        raise ValueError("mean and std need one value for each channel, and std must be above 0.")
    if not len(grey):
        raise ValueError("images holds no image.")
    read = LayerReader(network, layer, device)
    step = max(1, _PIXELS_AT_ONCE["cpu" if read.device == "cpu" else "gpu"] // grey[0].size)
    parts = (grey[start : start + step, None] for start in range(0, len(grey), step))
    return np.concatenate(
        [read((part / np.float32(255) - offsets) / scales, grid) for part in parts]
    )


class CNNFeatureTransformer(GreyLevelTransformer):
    """Describe images, or each frame of videos, by a layer of a pretrained network.

    The network is never trained here, and random weights never stand in for missing ones.
    Cached results follow the weights, so a module may be trained further between calls. One that
    holds a layer or a hook of your own is run afresh each time.

    Parameters
    ----------
    model : str, path or torch.nn.Module, default="alexnet"
        ``"alexnet"``, the name or folder of a Hugging Face model, or a module.
    layer : str, optional
        A layer's name, as :func:`cnn_features` takes it.
    pool : (int, int) or None, default=(2, 2)
        Average feature maps down to this grid, and a sequence of tokens to one.
        None keeps every value.
    mean, std : sequence of float, optional
        One value per input channel, by which grey from 0 to 1 is normalised. The defaults are
        what a Hugging Face model's image processor does, and otherwise ImageNet's three.
    size : (int, int), "auto" or None, default="auto"
        Height and width to which whole images are resized. ``"auto"`` is the size that a Hugging
        Face model's image processor gives, and 224 x 224 for any other model.
    device : str, default="auto"
        A torch device. ``"auto"`` takes CUDA where there is one.
    n_jobs : int, optional
        Rows described at once.
    memory : str or path, optional
        A folder that keeps the results between runs.

    Examples
    --------
    >>> import numpy as np, torch
    >>> from sk_egoheight import CNNFeatureTransformer
    >>> module = torch.nn.Sequential(torch.nn.Conv2d(3, 5, 3), torch.nn.ReLU())
    >>> describe = CNNFeatureTransformer(module, layer="0", size=16)
    >>> describe.fit_transform(np.zeros((2, 90, 160), np.uint8)).shape
    (2, 20)
    """

    def __init__(
        self,
        model: Any = "alexnet",
        layer: str | None = None,
        *,
        pool: tuple[int, int] | None = (2, 2),
        mean: Sequence[float] | None = None,
        std: Sequence[float] | None = None,
        size: tuple[int, int] | str | None = "auto",
        device: str = "auto",
        n_jobs: int | None = None,
        memory: Any = None,
    ) -> None:
        self.model = model
        self.layer = layer
        self.pool = pool
        self.mean = mean
        self.std = std
        self.size = size
        self.device = device
        self.n_jobs = n_jobs
        self.memory = memory

    def _cache_params(self) -> dict[str, Any]:
        from sk_egoheight.features._cnn.networks import load_network

        network = load_network(self.model)
        return super()._cache_params() | {"model": network.digest or network.module}

    def _resizing(self) -> dict[str, Any]:
        from sk_egoheight.features._cnn.networks import load_network

        is_auto = isinstance(self.size, str) and self.size == "auto"
        return {"size": load_network(self.model).size} if is_auto else super()._resizing()

    def transform_images(self, images: np.ndarray) -> np.ndarray:
        """Describe a batch (n_images, height, width) as (n_images, n_features)."""
        return call_with_params(cnn_features, images, self)
