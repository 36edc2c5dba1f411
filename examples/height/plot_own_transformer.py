"""
Writing your own transformer
============================

A subclass of :class:`~sk_egoheight.ImageTransformer` describes a batch of grey images. The base
does the rest: it reads files, resizes, goes through each frame of a video, and runs in parallel.
With a ``cache_key`` it also remembers its results, so that cross-validation describes each video
once.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import sk_egoheight as ego


class EdgeBalance(ego.ImageTransformer):
    """For each patch of a grid, the share of its gradient that runs up and down."""

    cache_key = 1  # Raise this after editing the code, or leave it out to cache only the frames.

    # The base follows `size`, `n_jobs` and `memory`. Other parameters are the subclass's own.
    def __init__(self, patch=12, size=(120, 72), n_jobs=None, memory=None):
        self.patch = patch
        self.size = size
        self.n_jobs = n_jobs
        self.memory = memory

    def transform_images(self, images):
        """Map uint8 (n_images, height, width) to (n_images, n_patches)."""
        n_images, height, _ = images.shape
        gradients = np.abs(np.gradient(images.astype(np.float32), axis=(1, 2)))
        patches = gradients.reshape(2, n_images, height // self.patch, self.patch, -1, self.patch)
        down, across = patches.mean(axis=(3, 5))
        return (down / (down + across + 0.1)).reshape(n_images, -1)


# %%
# The same class serves images and videos.

data = ego.make_egoheights(n_people=5, backgrounds=["static"], duration=6, size=(240, 136))
videos = ego.FrameSampler(step=15).fit_transform(data.videos[:2])
print("Images:", EdgeBalance().fit_transform(videos[0]).shape)
print("Videos:", [row.shape for row in EdgeBalance().fit_transform(videos)])

# %%
# It is evaluated like any other method: one person left out, beside the trivial baselines.

pipeline = make_pipeline(ego.FrameSampler(step=15), EdgeBalance(), ego.VideoRegressor(Ridge()))
rows = ego.evaluate_heights(data, {"edge balance": pipeline}).predictions

figure, axes = plt.subplots(1, 3, figsize=(11, 4), layout="constrained")
for ax, (name, own) in zip(axes, rows.groupby("method", sort=False), strict=True):
    ego.HeightErrorDisplay.from_predictions(
        own.height_cm, own.predicted_cm, labels=own.mount, name=name, ax=ax
    )
figure.suptitle("Simulated walks")
plt.show()
