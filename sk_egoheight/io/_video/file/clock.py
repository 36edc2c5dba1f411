"""The time at which each frame is shown, and the rate at which it was captured."""

import math
from contextlib import suppress

import numpy as np

from sk_egoheight.io._video.file.container import VideoFile
from sk_egoheight.io._video.file.scan import Scan

CLOCK_JUMP = 10.0  # seconds; in MPEG streams FFmpeg too takes a longer gap for a join
_TICK_RATE = 1000  # Hz; a raw stream that states this or more gives its time base, not its rate
# Ordinary footage is tagged 24 to 60, and plays at another rate in dim light or after an export.
_SLOW_MOTION_FPS, _SLOW_MOTION_FACTOR = 90, 2.5
_TIME_LAPSE_FPS, _TIME_LAPSE_FACTOR = 15, 1.5


def recordings(scan: Scan) -> np.ndarray:
    """Number the recordings that a file was joined from. Each restarts the clock."""
    shown = np.flatnonzero(~scan.is_hidden & ~np.isnan(scan.pts))
    restarts = np.zeros(len(scan.pts), bool)
    restarts[shown[1:]] = scan.is_key[shown[1:]] & (np.diff(scan.pts[shown]) < 0)
    if scan.file.is_open_ended:
        restarts[shown[1:]] |= np.diff(scan.dts[shown]) < 0
    return np.cumsum(restarts & (scan.file.format != "avi"))


def frame_times(scan: Scan, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Time the frames, given by packet in the order shown. Some may come back repeated."""
    file, stream = scan.file, scan.file.stream
    stamps = np.array(scan.dts if file.format == "avi" else scan.pts)  # AVI stores no other.
    is_known = ~np.isnan(stamps[frames])
    # FFmpeg makes up the timestamps of a raw stream, except in MPEG-4, which holds its own.
    is_synthesised = file.is_raw and stream.codec_context.name != "mpeg4"
    if is_synthesised or is_known.sum() < min(2, len(frames)):
        rate = stream.codec_context.framerate if is_synthesised else stream.guessed_rate
        fps = float(rate) if rate and rate < _TICK_RATE else math.nan
        return frames, np.arange(len(frames)) / fps
    # XviD marks its own delay at the start with one-byte packets, which stand for no frame.
    delay = int(np.cumprod(scan.size[frames[0] + 1 :] == 1).sum())
    stamps[frames[0]] = stamps[frames[0] + delay]
    # A frame that is marked as not coded repeats the picture before it.
    repeats = np.flatnonzero(np.isnan(scan.shows_picture) & ~scan.is_hidden)
    repeats = np.setdiff1d(repeats[repeats > frames[0] + delay], frames)
    slots = np.append(
        frames[is_known], repeats[is_known.all() & (stamps[repeats] > stamps[frames[0]])]
    )
    # Sorted, since AVI and files made from a raw stream are stamped in the order of decoding.
    order = np.lexsort((stamps[slots], recordings(scan)[slots]))
    if is_known.all():
        frames, is_known = frames[np.cumsum(order < len(frames)) - 1], np.ones(len(slots), bool)
    jump = CLOCK_JUMP / file.tick if file.is_open_ended else math.inf
    return frames, _continuous(stamps[slots[order]], is_known, jump) * file.tick


def _continuous(stamps: np.ndarray, is_known: np.ndarray, jump: float) -> np.ndarray:
    """Count from 0, close the clock's jumps back or far ahead, and fill in what is not known."""
    known, every = np.flatnonzero(is_known), np.arange(len(is_known))
    steps = np.diff(stamps) / np.diff(known)
    usual = np.median(steps[steps > 0]) if (steps > 0).any() else 0.0
    is_join = (steps < 0) | (steps > usual + jump)
    stamps[1:] += np.cumsum(is_join * (usual - steps) * np.diff(known))
    stamps = np.interp(every, known, stamps) + usual * (every - every.clip(known[0], known[-1]))
    return stamps - stamps[0]


def capture_rate(file: VideoFile) -> float | None:
    """Android's tag, which remuxing may move or put in capitals."""
    tags = file.stream.metadata | file.container.metadata
    tags = {key.lower(): value for key, value in tags.items()}
    with suppress(KeyError, ValueError):
        if 0 < (rate := float(tags["com.android.capture.fps"])) < math.inf:
            return rate
    return None


def is_retimed(capture_fps: float, fps: float) -> bool:
    """Whether footage captured at one rate and played at another is slow motion or time-lapse."""
    if capture_fps >= _SLOW_MOTION_FPS:
        return capture_fps > _SLOW_MOTION_FACTOR * fps
    return capture_fps <= _TIME_LAPSE_FPS and fps > _TIME_LAPSE_FACTOR * capture_fps
