"""The descriptors on a real walk, beside scikit-image, OpenCV, scikit-learn and plain torch."""

from collections.abc import Callable, Iterator
from functools import partial

import cv2
import numpy as np
import torch
from scipy import fft
from skimage import feature, filters
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.pipeline import make_pipeline

import sk_egoheight as ego
from benchmarks._data import REAL_WALK
from benchmarks.speed._timing import Comparison
from sk_egoheight._utils.extras import import_extra

GABOR_BANK = [(0.25 / 2**scale, turn * np.pi / 8) for scale in range(4) for turn in range(8)]


def _frames() -> np.ndarray:
    return ego.read_frames(REAL_WALK, size=(270, 480))[0]


def headline() -> Iterator[Comparison]:
    frames = _frames()
    yield from _hog(frames[:100], "`HOGTransformer`", ego.HOGTransformer().fit_transform)
    yield _bag_of_words(frames, 1, MiniBatchKMeans)


def further() -> Iterator[Comparison]:
    frames = _frames()
    yield from _hog(frames[:10], "`HOGTransformer`", ego.HOGTransformer().fit_transform)
    for count in (10, 100):
        yield from _hog(frames[:count], "`hog`", ego.hog)
    for step, k_means in ((12, KMeans), (12, MiniBatchKMeans), (1, KMeans)):
        yield _bag_of_words(frames, step, k_means)
    for area in (_gist, _others, _networks):
        yield from area(frames)


def _resized(frames: np.ndarray, height: int, width: int) -> list[np.ndarray]:
    return [cv2.resize(frame, (width, height), interpolation=cv2.INTER_AREA) for frame in frames]


def _hog(frames: np.ndarray, name: str, describe: Callable) -> Iterator[Comparison]:
    work = f"{name}, {len(frames)} frames of 480 x 270, one thread"
    row = partial(Comparison, work, ours=partial(describe, frames), threads=1, repeats=5)
    yield row(
        "`skimage.feature.hog`, timed on 10 frames",
        theirs=lambda: np.stack([feature.hog(frame) for frame in frames[:10]]),
        peer_scale=len(frames) / 10,
    )
    if hasattr(cv2, "HOGDescriptor"):
        yield row("OpenCV 4 `HOGDescriptor`", theirs=partial(_opencv_hog, frames))


def _opencv_hog(frames: np.ndarray) -> np.ndarray:
    descriptor = cv2.HOGDescriptor((480, 264), (24, 24), (8, 8), (8, 8), 9)
    return np.stack([descriptor.compute(frame[:264]) for frame in frames])


def _bag_of_words(frames: np.ndarray, step: int, k_means: type[KMeans]) -> Comparison:
    strips = [frames[:, :, left : left + 135] for left in (0, 115, 230, 345)]
    windows = np.concatenate([_resized(strip, 128, 64) for strip in strips])[::step]
    ours = make_pipeline(ego.HarrisSIFTTransformer(), ego.BagOfVisualWords(random_state=0))
    return Comparison(
        f"Harris descriptors and 60 words, {len(windows):,} windows of 64 x 128",
        f"OpenCV SIFT at the same corners, `{k_means.__name__}`",
        partial(ours.fit_transform, windows),
        partial(_opencv_bag, windows, k_means(60, n_init=1, random_state=0)),
        repeats=3 if len(windows) < 200 else 1,
    )


def _opencv_bag(windows: np.ndarray, k_means: KMeans) -> np.ndarray:
    sift, sets = cv2.SIFT.create(), []
    for window in windows:
        corners = cv2.goodFeaturesToTrack(window, 100, 1e-3, 3, useHarrisDetector=True)
        # At this size SIFT's patch is 18 pixels wide, as ours is.
        keypoints = [cv2.KeyPoint(x, y, 3, 0) for x, y in corners.reshape(-1, 2).tolist()]
        sets.append(sift.compute(window, keypoints)[1])
    words = np.split(k_means.fit_predict(np.vstack(sets)), np.cumsum(list(map(len, sets)))[:-1])
    return np.stack([np.bincount(found, minlength=60) / len(found) for found in words])


def _gist(frames: np.ndarray) -> Iterator[Comparison]:
    small = np.stack(_resized(frames[:100], 128, 128))
    yield Comparison(
        "`gist`, 10 images of 128 x 128",
        "`skimage.filters.gabor`, timed on 1 image and only the 16 finest of the 32 filters",
        partial(ego.gist, small[:10]),
        lambda: [_pool(np.hypot(*filters.gabor(small[0] / 255, *f))) for f in GABOR_BANK[:16]],
        peer_scale=10,
        repeats=1,
    )
    spectra = np.stack([fft.fft2(filters.gabor_kernel(*f), (192, 192)) for f in GABOR_BANK])
    yield Comparison(
        "`GISTTransformer`, 100 frames of 480 x 270",
        "scikit-image's Gabor kernels through `scipy.fft`",
        partial(ego.GISTTransformer().fit_transform, frames[:100]),
        partial(_fourier_gist, frames[:100], spectra.astype(np.complex64)),
    )


def _pool(magnitudes: np.ndarray) -> np.ndarray:
    return magnitudes.reshape(-1, 4, 32, 4, 32).mean(axis=(2, 4))


def _fourier_gist(frames: np.ndarray, spectra: np.ndarray) -> list[np.ndarray]:
    padded = (np.pad(image, 32, "symmetric").astype("f4") for image in _resized(frames, 128, 128))
    return [_pool(abs(fft.ifft2(fft.fft2(image) * spectra)[:, 64:, 64:])) for image in padded]


def _others(frames: np.ndarray) -> Iterator[Comparison]:
    sift = cv2.SIFT.create(200, contrastThreshold=0.02)
    yield Comparison(
        "`SIFTTransformer`, 30 frames of 480 x 270",
        "`cv2.resize` and OpenCV SIFT",
        partial(ego.SIFTTransformer().fit_transform, frames[:30]),
        lambda: [sift.detectAndCompute(frame, None) for frame in _resized(frames[:30], 240, 240)],
    )
    yield Comparison(
        f"`PixelTransformer`, {len(frames)} frames of 480 x 270",
        "`cv2.resize` by area",
        partial(ego.PixelTransformer().fit_transform, frames),
        lambda: np.reshape(_resized(frames, 32, 32), (len(frames), -1)) / np.float32(255),
    )
    yield Comparison(
        "`HOFTransformer`, 2 s of 480 x 270",
        "OpenCV's fastest DIS flow and `numpy.bincount`",
        partial(ego.HOFTransformer().fit_transform, [ego.Video(frames[:60], fps=30)]),
        partial(_opencv_hof, frames[:60:2]),
    )


def _opencv_hof(frames: np.ndarray) -> list[np.ndarray]:
    matcher = cv2.DISOpticalFlow.create(cv2.DISOpticalFlow_PRESET_ULTRAFAST)
    first_bins = 8 * np.add.outer(np.arange(270) * 4 // 270 * 4, np.arange(480) // 120)
    histograms = []
    for index in range(len(frames) - 1):
        flow = matcher.calc(frames[index], frames[index + 1], None)
        length, angle = cv2.cartToPolar(*cv2.split(flow))
        bins = first_bins + (angle * (4 / np.pi)).astype(int) % 8
        histograms.append(np.bincount(bins.ravel(), length.ravel(), 128))
    return histograms


def _networks(frames: np.ndarray) -> Iterator[Comparison]:
    name = "microsoft/resnet-50"
    model = import_extra("transformers", "transformers").AutoModel.from_pretrained(name)

    @torch.inference_mode()
    def plain() -> object:
        grey = torch.from_numpy(np.stack(_resized(frames[:16], 224, 224)))[:, None]
        return model(((grey / 255 - 0.45) / 0.225).repeat(1, 3, 1, 1), output_hidden_states=True)

    for layer, words in ((None, "last"), ("encoder.stages.1", "second")):
        yield Comparison(
            f"`CNNFeatureTransformer`, ResNet-50's {words} stage, 16 frames",
            "the Hugging Face model's own call",
            partial(
                ego.CNNFeatureTransformer(name, layer, device="cpu").fit_transform, frames[:16]
            ),
            plain,
            repeats=2,
        )
