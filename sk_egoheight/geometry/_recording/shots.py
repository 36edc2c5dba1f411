"""Dividing a recording at its cuts, and around the spans in which it shows nothing new."""

import itertools
from typing import Any, NamedTuple

import cv2
import numpy as np

from sk_egoheight._core.cache import map_cached
from sk_egoheight.geometry._camera import Floats, Images, Integers
from sk_egoheight.geometry._footage import (
    MIN_SIDE,
    classify,
    sample_between,
    split_evenly,
    thumbnail,
)
from sk_egoheight.geometry._odometry.tracking import track_corners
from sk_egoheight.geometry._signals import runs
from sk_egoheight.io._video.frames import read_frames
from sk_egoheight.io._video.source import Video

MIN_SECONDS = 2.0  # Anything briefer is part of what lies around it.
_KINDS = ("changing", "frozen", "blank")
_CHANGE_SPIKE = 1.4  # times the change in the frames before; less is no sign of a cut
_RECENT = 4  # frames
_COMPARED_SIDE = 64  # pixels, at which a cut changes far more than any motion


class Shot(NamedTuple):
    indices: Integers
    kind: str  # as `classify` names most of its frames


def find_shots(video: Video, indices: Integers, times: Floats, **work: Any) -> list[Shot]:
    """Divide these frames, given every frame's time. `work` is `n_jobs` and `memory`."""
    pieces = [(video, piece) for piece in split_evenly(indices)]
    scans = map_cached(_scan, pieces, label="Finding cuts", **work)
    kinds, cuts = np.concatenate([scans[0][:, :1], *(scan[:, 1:] for scan in scans)], axis=1)
    times = times[indices]
    # A few frozen or black frames are a hitch within a shot.
    for run in runs(kinds > 0):
        is_brief = times[run[-1]] - times[run[0]] < MIN_SECONDS and len(run) < len(kinds)
        kinds[run] = 0 if is_brief else np.bincount(kinds[run]).argmax()
    starts = (np.diff(kinds) != 0) | (np.diff(times) > MIN_SECONDS) | (cuts[1:] > 0)
    places = np.flatnonzero(starts) + 1
    brackets = [(video, np.arange(indices[i - 1], indices[i] + 1)) for i in places]
    firsts = map_cached(_first_after_cut, brackets, label="Placing cuts", **work)
    spans = itertools.pairwise([indices[0], *firsts, indices[-1] + 1])
    return [
        Shot(sample_between(video, *span), _KINDS[kind])
        for span, kind in zip(spans, kinds[[0, *places]], strict=True)
    ]


def _first_after_cut(bracket: tuple[Video, Integers]) -> int:
    """Return which of these consecutive frames differs most from the one before it."""
    video, indices = bracket
    if len(indices) == 2:
        return int(indices[1])
    frames = read_frames(video, indices=indices, max_side=_COMPARED_SIDE)[0]
    return int(indices[1 + np.abs(np.diff(frames.astype(np.int16), axis=0)).sum((1, 2)).argmax()])


def _scan(piece: tuple[Video, Integers]) -> Integers:
    """Return two rows: each frame's kind, and whether a cut comes just before it."""
    found, changes, before = [], [0.0], None
    for _, frame, kind in classify(*piece):
        is_cut = False
        if kind == "changing":
            if before is not None:
                changes.append(_change(before, frame))
                is_spike = changes[-1] > _CHANGE_SPIKE * np.median(changes[-1 - _RECENT : -1])
                is_cut = bool(is_spike) and _tracks_end(before, frame)
            before = frame
        found.append((_KINDS.index(kind), is_cut))
    return np.array(found).T


def _change(before: Images, after: Images) -> float:
    """Return the share of the picture that no translation explains."""
    before, after = (cv2.pyrDown(thumbnail(frame)) for frame in (before, after))
    top, left = before.shape[0] // 6, before.shape[1] // 6
    middle = before[top : len(before) - top, left : before.shape[1] - left]
    return 1 - cv2.minMaxLoc(cv2.matchTemplate(after, middle, cv2.TM_CCOEFF_NORMED))[1]


def _tracks_end(before: Images, after: Images) -> bool:
    if min(before.shape) < MIN_SIDE:
        return False
    return bool(np.isnan(track_corners(np.stack([before, after])).parallax[1]))
