"""Choosing the subject among all that moves in a video, by outline, colours and size."""

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby, product
from typing import Self

import cv2
import numpy as np

from sk_egoheight.preprocessing._person.dynamic import BOXY, boxiness
from sk_egoheight.preprocessing._person.silhouette import Box, Silhouette

# Bins of Y, Cr and Cb, and the range of the last two. Each bin leaks into its neighbours.
_BINS, _CHROMA, _LEAK = (6, 10, 10), (88, 168), 0.15
_Y, _CR, _CB = (_LEAK ** np.subtract.outer(range(n), range(n)) ** 2 for n in _BINS)
# Bhattacharyya coefficients of colours that go on with a track, and that resume one after a gap.
_LINKED, _SAME = 0.8, 0.9
_RIM = 1.5  # pixels; the rim of a silhouette takes on the colours behind it
_STRIDE = 0.5  # of its length, by which a silhouette may have moved on at a low frame rate
_MEMORY = 0.8  # The weight of a track's colours so far, against its latest.
_N_VIEWS = 16  # of a track, by which it is known again
_SIZE_RATIO = 2  # A track that stays this much smaller than the subject ever is, is another.
_GROWTH = 1.15  # in area, by which two things in one outline show
_LEAST_MASS = 0.1  # of the larger one's; a smaller thing hardly changes its outline
_APART = 0.1  # of the longer one's length; nearer blobs may be parts of one body
_UPRIGHT = 1.1  # height over width; someone in a wheelchair has more, and a dog less
_LYING_WEIGHT = 0.25  # against something upright of the same area


@dataclass(eq=False)
class Detection:
    """What is kept of a silhouette."""

    index: int
    box: Box
    area: int
    mass: float
    colours: np.ndarray  # The root of a histogram.
    boxiness: float

    @classmethod
    def of(cls, found: Silhouette, frame: np.ndarray, index: int) -> Self:
        left, top, right, bottom = map(int, found.box)
        mask, pixels = (each[top:bottom, left:right] for each in (found.mask, frame))
        pixels = cv2.cvtColor(
            cv2.convertScaleAbs(pixels, alpha=1 / found.gain), cv2.COLOR_RGB2YCrCb
        )
        luma, *chroma = cv2.split(pixels)
        channels = [luma, *(each.clip(_CHROMA[0], _CHROMA[1] - 1) for each in chroma)]
        counts = cv2.calcHist(channels, [0, 1, 2], mask, _BINS, (0, 256, *_CHROMA, *_CHROMA))
        counts = _Y @ (_CR @ counts.reshape(_BINS) @ _CB).reshape(len(_Y), -1)
        colours = np.sqrt(counts.ravel() / counts.sum()).astype(np.float32)
        outlines = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        return cls(
            index, found.box, cv2.countNonZero(mask), found.mass, colours, boxiness(outlines)
        )

    @property
    def length(self) -> float:
        return max(self.box[2] - self.box[0], self.box[3] - self.box[1])

    @property
    def slack(self) -> float:
        """How much less alike its colours may be, since more of a small silhouette is rim."""
        return _RIM / math.sqrt(self.area)


Track = list[Detection]


def find_subject(detections: list[Detection]) -> Track:
    """Return the subject's detections, but for those that hold something else too."""
    joined = _joined(_link(detections))
    tracks = _link([each for each in detections if each not in joined])
    # Before they are pooled, or a dog in the subject's colours would count as the subject lying.
    tracks = [track for track in tracks if _is_upright(track) or not _travels(track)]
    claims = {_claim(identity): identity for identity in _identities(tracks)}
    return claims[max(claims)] if any(claims) else []


def _gap(a: Detection, b: Detection) -> float:
    return max(a.box[0] - b.box[2], b.box[0] - a.box[2], a.box[1] - b.box[3], b.box[1] - a.box[3])


def _link(detections: list[Detection]) -> list[Track]:
    """Chain the detections that stay near from frame to frame and keep their colours."""
    tracks: list[Track] = []
    live: list[tuple[Track, np.ndarray]] = []
    for index, group in groupby(detections, lambda each: each.index):
        new = list(group)
        pairs = [
            (usual @ each.colours / np.linalg.norm(usual) + each.slack, track, usual, each)
            for (track, usual), each in product(live, new)
            if _gap(track[-1], each) < _STRIDE * each.length
        ]
        live = []
        for similarity, track, usual, each in sorted(pairs, key=lambda pair: -pair[0]):
            if similarity > _LINKED and each in new and track[-1].index == index - 1:
                track.append(each)
                new.remove(each)
                live.append((track, _MEMORY * usual + (1 - _MEMORY) * each.colours))
        for each in new:
            tracks.append([each])
            live.append((tracks[-1], each.colours))
    return tracks


def _joined(tracks: list[Track]) -> set[Detection]:
    """Find the outlines into which two tracks run, forwards or backwards in time."""
    track_of = {each: track for track in tracks for each in track}
    frames = defaultdict(list)
    for each in sorted(track_of, key=lambda each: -each.mass):
        frames[each.index].append(each)

    def touching(each: Detection, step: int) -> Track:
        near = [other for other in frames[each.index + step] if _gap(other, each) < 0]
        return [other for other in near if other.mass > _LEAST_MASS * near[0].mass]

    def are_two(parts: Track) -> bool:
        return len(parts) > 1 and _were_apart(track_of[parts[0]], track_of[parts[1]])

    joined: set[Detection] = set()
    for step in (1, -1):
        limits: dict[Detection, float] = {}  # The area above which an outline still holds both.
        for each in sorted(track_of, key=lambda each: step * each.index):
            parents = touching(each, -step)
            inherited = [
                limits[p] for p in parents if p in limits and not are_two(touching(p, step))
            ]
            limit = min(inherited, default=np.inf)
            if are_two(parents):
                limit = _GROWTH * max(parent.area for parent in parents)
            if each.area > limit:
                limits[each] = limit
        joined.update(limits)
    return joined


def _were_apart(a: Track, b: Track) -> bool:
    first, second = (
        track[max(other[0].index - track[0].index, 0) :] for track, other in ((a, b), (b, a))
    )
    pairs = zip(first, second, strict=False)
    return min(len(first), len(second)) > 2 and any(
        _gap(p, q) > _APART * max(p.length, q.length) for p, q in pairs
    )


def _identities(tracks: list[Track]) -> list[Track]:
    """Pool the tracks that look alike and are not in view together."""
    identities: list[tuple[dict[int, Detection], list[np.ndarray], float]] = []
    for track in sorted(tracks, key=lambda track: -sum(each.area for each in track)):
        views = [each.colours for each in track[:: -(-len(track) // _N_VIEWS)]]
        lengths = [each.length for each in track]
        least = _SAME - np.median([each.slack for each in track])
        for by_frame, known, least_length in identities:
            if (
                max(lengths) * _SIZE_RATIO > least_length
                and sum(each.index in by_frame for each in track) < len(track) / 2
                and np.median(np.inner(views, known[: 4 * _N_VIEWS]).max(axis=1)) > least
            ):
                by_frame |= {each.index: each for each in track if each.index not in by_frame}
                known += views
                break
        else:
            by_frame = {each.index: each for each in track}
            identities.append((by_frame, views, float(np.quantile(lengths, 0.1))))
    return [list(by_frame.values()) for by_frame, *_ in identities]


def _is_upright(track: Track) -> bool:
    """Whether it ever is. Half way into the frame a car is too, so small outlines do not count."""
    areas, boxes = np.array([each.area for each in track]), np.array([each.box for each in track])
    widths, heights = (boxes[:, 2:] - boxes[:, :2]).T
    return bool((heights > _UPRIGHT * widths)[areas > np.median(areas) * 3 / 4].any())


def _travels(track: Track) -> bool:
    centres = [(each.box[0] + each.box[2]) / 2 for each in track]
    return bool(np.ptp(centres) > np.median([each.length for each in track]) / 2)


def _claim(track: Track) -> float:
    """Return the area over all frames, or 0 for what is no person.

    A person who travels is upright at times, unlike a car or a dog. One who stays may lie, but is
    not a rectangle like a door or a screen.
    """
    areas, is_upright = np.array([each.area for each in track]), _is_upright(track)
    is_whole = areas >= np.median(areas)
    is_boxy = np.median(np.array([each.boxiness for each in track])[is_whole]) > BOXY
    if not (is_upright if _travels(track) else not is_boxy):
        return 0
    return areas.sum() * (1 if is_upright else _LYING_WEIGHT)
