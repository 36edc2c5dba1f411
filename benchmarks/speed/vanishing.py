"""Vanishing points, against OpenCV's line detector with RANSAC for three directions."""

import cv2
import numpy as np

from benchmarks._data import REAL_DATA
from benchmarks.speed._timing import Comparison
from sk_egoheight import VanishingPointTransformer, find_vanishing_point, read_frames

FOV = 60
PEER = "OpenCV line segment detector + RANSAC in NumPy"


def peer(image, detector, guesses=600):
    """Return the best of as many guesses as ours makes, with no refinement and no edges."""
    scale = min(640 / max(image.shape), 1)
    image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    ends = detector.detect(image)[0].reshape(-1, 2, 2) - np.divide(image.shape[::-1], 2)
    lengths = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
    longest = np.argsort(-lengths)[:128]
    focal = max(image.shape) / 2 / np.tan(np.radians(FOV / 2))
    rays = np.dstack([ends[longest], np.full((len(longest), 2), focal)])
    planes = np.cross(rays[:, 0], rays[:, 1])
    planes /= np.linalg.norm(planes, axis=1, keepdims=True)
    a, b, c = planes[np.random.default_rng(0).integers(len(planes), size=(3, guesses))]
    first = np.cross(a, b) + 1e-9
    second = np.cross(first, c) + 1e-12
    axes = np.stack([first, second, np.cross(first, second)])
    axes /= np.linalg.norm(axes, axis=2, keepdims=True)
    inliers = np.abs(axes @ planes.T).min(axis=0) < 0.015
    return axes[:, (inliers @ lengths[longest]).argmax()]


def further():
    office = REAL_DATA / "office"
    frames, _ = read_frames(office)
    large = np.array([cv2.resize(frame, (1920, 1080)) for frame in frames[::4]])
    detector = cv2.createLineSegmentDetector()
    yield Comparison(
        "find_vanishing_point, 10 real frames of 518 x 294",
        PEER,
        lambda: [find_vanishing_point(frame, FOV) for frame in frames[::10]],
        lambda: [peer(frame, detector) for frame in frames[::10]],
        threads=1,
    )
    for images, label in [(frames, "100 real frames of 518 x 294"), (large, "25 frames of 1080p")]:
        yield Comparison(
            f"VanishingPointTransformer, {label}",
            PEER,
            lambda images=images: VanishingPointTransformer(FOV).fit_transform(images),
            lambda images=images: [peer(image, detector) for image in images],
            threads=1,
        )
