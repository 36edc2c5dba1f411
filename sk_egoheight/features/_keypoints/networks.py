"""BlazePose's person detector and landmark network, one image at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import expit

from sk_egoheight._utils.threads import thread_budget
from sk_egoheight.features._keypoints.runtime import Network, without_outputs
from sk_egoheight.features._keypoints.weights import DETECTOR, LANDMARKS, read_weights
from sk_egoheight.pose._stick_figure import TWIN_KEYPOINTS

# The landmark at each of the COCO keypoints, then the two that place the next crop.
_LANDMARKS = np.array([0, 2, 5, 7, 8, *range(11, 17), *range(23, 29), 33, 34])
_MIRRORED_LANDMARKS = np.r_[_LANDMARKS[TWIN_KEYPOINTS], _LANDMARKS[-2:]]

# What the networks were trained with.
_DETECTOR_SIDE, _CROP_SIDE, _HEATMAP_SIDE = 224, 256, 64
_CROP_MARGIN = 1.25
_ANCHORS = np.concatenate(
    [
        np.repeat((np.indices((cells, cells))[::-1].reshape(2, -1).T + 0.5) / cells, count, axis=0)
        for cells, count in ((28, 2), (14, 2), (7, 6))
    ]
)
_HEATMAP_WINDOW = np.arange(-3, 4)
_CLEAR_PEAK = 0.5
# The heatmap of a joint in plain view peaks above the second, and that of a guess near the first.
_FAINT_PEAK, _SURE_PEAK = 0.25, 0.63
# The network pulls a joint that is out of the frame to within this many radii of its edge.
_EDGE = 0.25
# Low, since the landmark network has the last word on each candidate.
_LEAST_DETECTION_SCORE = 0.4
_OVERLAP = 0.6  # Bodies overlap if their centres are nearer than this share of their two radii.
_MOST_THREADS = 4  # The networks are too small to gain from more.


class Region(NamedTuple):
    """A square of the image that holds a body, in pixels."""

    centre: np.ndarray  # Between the hips.
    up: np.ndarray  # From there to the body's circumscribed circle, past the head.

    @property
    def radius(self) -> float:
        return float(np.hypot(*self.up))

    def overlaps(self, other: "Region") -> bool:
        distance = np.hypot(*(self.centre - other.centre))
        return bool(distance < _OVERLAP * (self.radius + other.radius))


class Body(NamedTuple):
    """What the landmark network makes of one region."""

    score: float  # That there is a person.
    clarity: float  # The mean peak of the visible keypoints' heatmaps.
    keypoints: np.ndarray  # (17, 3): x and y in pixels, and the confidence.
    world: np.ndarray  # (17, 3): metres from between the hips, on the axes of the crop's camera.
    region: Region  # Where to look in the next frame.


class BlazePose:
    """The two networks. An instance serves one thread."""

    def __init__(self, threads: int) -> None:
        self._detector = Network(read_weights(DETECTOR), threads)
        # The silhouette, which nothing here uses, takes two fifths of the network's time.
        self._landmarks = Network(without_outputs(read_weights(LANDMARKS), ["Identity_2"]), threads)

    def detect(self, image: np.ndarray, box: tuple[int, int, int, int]) -> list[Region]:
        """Return the likely bodies whose faces are in `box`, the likeliest first."""
        left, top, right, bottom = box
        side = max(right - left, bottom - top)
        # Thinning first makes the averaging several times quicker.
        stride = max(1, side // (2 * _DETECTOR_SIDE))
        part = image[top:bottom, left:right]
        scale = _DETECTOR_SIDE / side
        size = np.maximum(np.round(np.array([right - left, bottom - top]) * scale), 1).astype(int)
        if stride > 1:
            part = cv2.resize(part, (2 * size).tolist())
        pixels = np.zeros((_DETECTOR_SIDE, _DETECTOR_SIDE, 3), np.uint8)
        x, y = (_DETECTOR_SIDE - size) // 2
        pixels[y : y + size[1], x : x + size[0]] = cv2.resize(
            part, size.tolist(), interpolation=cv2.INTER_AREA
        )
        self._detector.run(pixels, black=-1)
        scores = expit(self._detector.output("Identity_1")[:, 0])
        kept = np.flatnonzero(scores > _LEAST_DETECTION_SCORE)
        # The face's centre and size, the hips, the circle's top, and two points that go unused.
        raw = self._detector.output("Identity")[kept].reshape(-1, 6, 2)
        points = (raw + (_ANCHORS[kept] * _DETECTOR_SIDE - (x, y))[:, None]) / scale + (left, top)
        scores, regions = scores[kept], []
        while scores.any():
            best = scores.argmax()
            same_face = (
                np.abs(points[:, 0] - points[best, 0]).max(axis=1) * scale
                <= abs(raw[best, 1, 0]) / 2
            )
            centre, crown = np.average(points[:, 2:4], axis=0, weights=scores * same_face)
            regions.append(Region(centre, crown - centre))
            scores[same_face] = 0
        return regions

    def locate(self, image: np.ndarray, region: Region, mirror: bool = False) -> Body:
        """Find the landmarks in `region`. With `mirror`, the network sees it flipped."""
        down = -region.up * (2 * _CROP_MARGIN / _CROP_SIDE)
        axes = np.column_stack([np.array([down[1], -down[0]]) * (-1 if mirror else 1), down])
        origin = region.centre - axes.sum(axis=1) * _CROP_SIDE / 2
        # OpenCV counts from the centre of the first pixel, and the network from its corner.
        to_image = np.column_stack([axes, origin + axes.sum(axis=1) / 2 - 0.5])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        crop = cv2.warpAffine(
            image, to_image, (_CROP_SIDE, _CROP_SIDE), flags=flags, borderMode=cv2.BORDER_REPLICATE
        )
        self._landmarks.run(crop, black=0)

        wanted = _MIRRORED_LANDMARKS if mirror else _LANDMARKS
        raw = self._landmarks.output("Identity").reshape(-1, 5)[wanted].astype(float)
        points, peaks = self._refined(raw[:, :2], wanted)
        pixels = points @ axes.T + origin
        visibility = expit(raw[:, 3:]).min(axis=1)
        margins = np.minimum(pixels, image.shape[1::-1] - pixels).min(axis=1) / region.radius
        visible = (visibility * (margins > 0))[:-2]
        is_in_view = (margins > 0) & ((margins > _EDGE) | (peaks > _SURE_PEAK))
        confidence = is_in_view * np.minimum(
            visibility, np.interp(peaks, (_FAINT_PEAK, _SURE_PEAK), (0.1, 1))
        )
        world = self._landmarks.output("Identity_4").reshape(-1, 3)[wanted[:-2]].astype(float)
        world[:, :2] = world[:, :2] @ axes.T / np.hypot(*down)
        return Body(
            float(self._landmarks.output("Identity_1")[0]),
            float(peaks[:-2] @ visible / max(visible.sum(), 1)),
            np.column_stack([pixels, confidence])[:-2],
            world,
            Region(pixels[-2], pixels[-1] - pixels[-2]),
        )

    def _refined(self, points: np.ndarray, landmarks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Move each point to the centroid of its heatmap nearby, and give that heatmap's peak."""
        cell = _CROP_SIDE / _HEATMAP_SIDE
        cells = (points // cell).astype(int)[..., None] + _HEATMAP_WINDOW
        x, y = cells[:, 0, None, :], cells[:, 1, :, None]
        last = _HEATMAP_SIDE - 1
        logits = self._landmarks.output("Identity_3")[
            y.clip(0, last), x.clip(0, last), landmarks[:, None, None]
        ]
        heat = expit(logits) * ((x >= 0) & (x <= last) & (y >= 0) & (y <= last))
        sums = np.stack([(heat * x).sum(axis=(1, 2)), (heat * y).sum(axis=(1, 2))], axis=1)
        peaks = heat.max(axis=(1, 2))
        is_clear = peaks > _CLEAR_PEAK
        points = points.copy()
        points[is_clear] = cell * sums[is_clear] / heat[is_clear].sum(axis=(1, 2))[:, None]
        return points, peaks


_idle: dict[int, list[BlazePose]] = {}


@contextmanager
def borrowed_networks() -> Iterator[BlazePose]:
    """Lend the networks to one job. Loading them takes as long as ten frames, so they are kept."""
    threads = min(thread_budget(), _MOST_THREADS)
    idle = _idle.setdefault(threads, [])
    try:
        networks = idle.pop()
    except IndexError:
        networks = BlazePose(threads)
    yield networks
    idle.append(networks)
