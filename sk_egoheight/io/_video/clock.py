"""The time at which each frame is shown, and the rate at which it was captured."""

import math
from contextlib import suppress

import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from sk_egoheight.io._video.container import is_open_ended, is_raw
from sk_egoheight.io._video.packets import Packets

CLOCK_JUMP = 10.0  # seconds; in MPEG streams FFmpeg too takes a longer gap for a join
_TICK_RATE = 1000  # Hz; a raw stream that states this or more gives its time base, not its rate
# Ordinary footage is tagged 24 to 60, and plays at another rate in dim light or after an export.
_SLOW_MOTION_FPS, _SLOW_MOTION_FACTOR = 90, 2.5
_TIME_LAPSE_FPS, _TIME_LAPSE_FACTOR = 15, 1.5


def timestamps(container: InputContainer, packets: Packets) -> np.ndarray:
    """Each packet's timestamp. AVI stores only the order of decoding."""
    return packets.dts if container.format.name == "avi" else packets.pts


def recordings(container: InputContainer, packets: Packets) -> np.ndarray:
    """Number the recordings that a file was joined from. Each restarts the clock."""
    shown = np.flatnonzero(~packets.is_hidden & ~np.isnan(packets.pts))
    restarts = np.zeros(len(packets.pts), bool)
    restarts[shown[1:]] = packets.is_key[shown[1:]] & (np.diff(packets.pts[shown]) < 0)
    if is_open_ended(container):
        restarts[shown[1:]] |= np.diff(packets.dts[shown]) < 0
    return np.cumsum(restarts & (container.format.name != "avi"))


def frame_times(
    container: InputContainer, stream: VideoStream, packets: Packets, frames: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Time the frames, given by packet in the order shown. Some may come back repeated."""
    stamps, recording = timestamps(container, packets).copy(), recordings(container, packets)
    is_known = ~np.isnan(stamps[frames])
    # FFmpeg makes up the timestamps of a raw stream, except in MPEG-4, which holds its own.
    is_synthesised = is_raw(container) and stream.codec_context.name != "mpeg4"
    if is_synthesised or is_known.sum() < min(2, len(frames)):
        rate = stream.codec_context.framerate if is_synthesised else stream.guessed_rate
        fps = float(rate) if rate and rate < _TICK_RATE else math.nan
        return frames, np.arange(len(frames)) / fps
    # XviD marks its own delay at the start with one-byte packets, which stand for no frame.
    delay = int(np.cumprod(packets.size[frames[0] + 1 :] == 1).sum())
    stamps[frames[0]] = stamps[frames[0] + delay]
    # A frame that is marked as not coded repeats the picture before it.
    repeats = np.flatnonzero(np.isnan(packets.shows_picture) & ~packets.is_hidden)
    repeats = np.setdiff1d(repeats[repeats > frames[0] + delay], frames)
    slots = np.append(
        frames[is_known], repeats[is_known.all() & (stamps[repeats] > stamps[frames[0]])]
    )
    # Sorted, since AVI and files made from a raw stream are stamped in the order of decoding.
    order = np.lexsort((stamps[slots], recording[slots]))
    if is_known.all():
        frames, is_known = frames[np.cumsum(order < len(frames)) - 1], np.ones(len(slots), bool)
    tick = float(stream.time_base or math.nan)
    jump = CLOCK_JUMP / tick if is_open_ended(container) else math.inf
    return frames, _continuous(stamps[slots[order]], is_known, jump) * tick


def _continuous(stamps: np.ndarray, is_known: np.ndarray, jump: float) -> np.ndarray:
    """Count from 0, close the clock's jumps back or far ahead, and fill in what is not known."""
    known, every = np.flatnonzero(is_known), np.arange(len(is_known))
    steps = np.diff(stamps) / np.diff(known)
    usual = np.median(steps[steps > 0]) if (steps > 0).any() else 0.0
    is_join = (steps < 0) | (steps > usual + jump)
    stamps[1:] += np.cumsum(is_join * (usual - steps) * np.diff(known))
    stamps = np.interp(every, known, stamps) + usual * (every - every.clip(known[0], known[-1]))
    return stamps - stamps[0]


def capture_rate(container: InputContainer, stream: VideoStream) -> float | None:
    """Android's tag, which remuxing may move or put in capitals."""
    tags = {key.lower(): value for key, value in (stream.metadata | container.metadata).items()}
    with suppress(KeyError, ValueError):
        if 0 < (rate := float(tags["com.android.capture.fps"])) < math.inf:
            return rate
    return None


def is_retimed(capture_fps: float, fps: float) -> bool:
    """Whether footage captured at one rate and played at another is slow motion or time-lapse."""
    if capture_fps >= _SLOW_MOTION_FPS:
        return capture_fps > _SLOW_MOTION_FACTOR * fps
    return capture_fps <= _TIME_LAPSE_FPS and fps > _TIME_LAPSE_FACTOR * capture_fps
