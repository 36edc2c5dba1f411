"""What a small camera does to a clean image: exposure, vignetting, softness, noise and colour."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.random import Generator

from sk_egoheight.datasets._walks.motion import smooth_noise
from sk_egoheight.datasets._walks.stage import Stage

_SETTLING = 0.7  # Seconds that the automatic exposure takes to follow the scene.


def record(rng: Generator, stage: Stage, times: np.ndarray, outdoors: bool) -> Iterator[np.ndarray]:
    """Yield the RGB frames that a camera records at `times`."""
    shape = stage.lens.height, stage.lens.width
    shutter = rng.uniform(0.002, 0.008) if outdoors else rng.uniform(0.008, 0.025)
    target, softness, grain, falloff = rng.uniform([100, 0.35, 1, 0.05], [140, 0.65, 2.8, 0.25])
    drift = target * np.exp(
        0.04 * smooth_noise(rng, times, 1.5) + 0.004 * smooth_noise(rng, times, 0.1)
    )
    rows, columns = (np.linspace(-side, side, side) ** 2 for side in shape)
    vignette = (1 - falloff * (rows[:, None] + columns) / (rows[0] + columns[0])).astype(np.float32)
    # Each frame's noise is a random window on one long draw, which is far cheaper than a new one.
    noise = grain * rng.standard_normal(4 * vignette.size, np.float32)
    # The last row serves the pixels that show nothing.
    tints = np.array([material.tint for material in stage.materials] + [(6, -4)])
    tints = tints + rng.normal(0, 1.5, 2)  # The white balance is a little off.
    tints = np.clip(128 + tints, 0, 255).astype(np.uint8).view(np.uint16).ravel()

    metered = None
    images = stage.images(times, shutter)
    for wanted, elapsed, (luma, owner) in zip(drift, np.gradient(times), images, strict=True):
        luma = cv2.multiply(luma, vignette)
        mean = float(luma[::8, ::8].mean())
        metered = metered or mean
        metered += (mean - metered) * -np.expm1(-elapsed / _SETTLING)
        speckle = noise[rng.integers(3 * luma.size) :][: luma.size].reshape(shape)
        luma = cv2.GaussianBlur(luma, (3, 3), softness)
        # Video range, 16 to 235.
        grey = cv2.addWeighted(luma, 0.86 * wanted / metered, speckle, 0.86, 16, dtype=cv2.CV_8U)
        chroma = tints.take(owner[::2, ::2])[..., None].view(np.uint8)
        chroma = cv2.GaussianBlur(chroma, (3, 3), 0)
        yield cv2.cvtColorTwoPlane(grey, chroma, cv2.COLOR_YUV2RGB_NV12)
