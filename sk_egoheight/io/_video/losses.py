"""Noticing data lost inside a file, where a demuxer skips ahead to what it can read."""

import mmap
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from sk_egoheight.io._video.clock import CLOCK_JUMP
from sk_egoheight.io._video.container import open_stream, read_packets
from sk_egoheight.io._video.errors import broken_at, damaged
from sk_egoheight.io._video.limits import MAX_FRAMES
from sk_egoheight.io._video.packets import Packets
from sk_egoheight.io._video.structure import asf_break, boxes, matroska_elements, mpeg_breaks

_ZEROS = bytes(256)  # H.264 and HEVC escape their zeros, so no picture holds this many.
_STRAY_BYTES = 4096  # A cut packet, or a recorder's trailer, is shorter than this.
_CHUNK_BYTES = 2**22
_PARSER_DELAY = 2  # packets by which the report of a break can come before the break
_GAP_STEPS = 1.5  # usual steps between timestamps, beyond which a frame may be missing
_AVI_FLAGS_OFFSET, _AVI_HAS_INDEX = 44, 0x10
_LOG_LOCK = Lock()


def listed_packets(container: InputContainer, stream: VideoStream) -> int:
    """The packets in an AVI's own index. Ask before reading, which adds to it."""
    is_avi = container.format.name == "avi"
    return sum(entry.size > 0 for entry in stream.index_entries) if is_avi else 0


def check_no_loss(
    path: str, container: InputContainer, stream: VideoStream, packets: Packets, listed: int
) -> None:
    """Check each format by what it offers. `listed` comes from `listed_packets`."""
    with open(path, "rb") as file:
        match container.format.name.partition(",")[0]:
            case "avi":
                _check_count(path, file, stream, packets, listed)
            case "matroska":
                for _ in matroska_elements(path, file):
                    pass
            case "mov":
                _check_fragments(path, file)
            case "mpegts" | "mpeg" as name:
                _check_mpeg(path, file, name == "mpegts", _gaps(stream, packets))
            case "asf":
                with _mapped(file) as data:
                    if position := asf_break(data):
                        raise broken_at(path, position)
                _check_gaps(path, container, stream, packets)
            case "h264" | "hevc":
                with _mapped(file) as data:
                    start = data.find(_ZEROS)
                if start >= 0:  # Some cameras pad their frames.
                    _warn(path, f"zeros from byte {start:,} may stand for lost frames")
            case "flv" | "mxf" | "nut" | "ogg":
                _check_gaps(path, container, stream, packets)
    _check_breaks(path, stream, packets)


def _check_breaks(path: str, stream: VideoStream, packets: Packets) -> None:
    """The demuxer flags a loss, but also the place where a recording ends or the next begins."""
    is_gap = _gaps(stream, packets)
    for number in np.flatnonzero(packets.is_corrupt[:-_PARSER_DELAY]):
        near = slice(number, number + _PARSER_DELAY)
        if is_gap[near].any() or not packets.is_key[1:][near].any():
            raise damaged(path, f"data is missing near frame {number}")
    if packets.is_corrupt.any():
        _warn(path, f"the recording breaks off near frame {packets.is_corrupt.argmax()}")


def _gaps(stream: VideoStream, packets: Packets) -> np.ndarray:
    """Mark the steps between timestamps that skip a frame, yet are too short for a join."""
    steps = np.diff(packets.dts) * float(stream.time_base or 0)
    usual = np.median(steps[steps > 0]) if (steps > 0).any() else np.inf
    return (steps > _GAP_STEPS * usual) & (steps < CLOCK_JUMP)


def _warn(path: str, cause: str) -> None:
    warnings.warn(f"{path}: {cause}", stacklevel=1)


def _check_count(
    path: str, file: BinaryIO, stream: VideoStream, packets: Packets, listed: int
) -> None:
    """AVI counts frames for a clock, so a loss leaves no gap and makes all after it early."""
    found = len(packets.size)
    file.seek(_AVI_FLAGS_OFFSET)
    is_index_lost = found > listed and int.from_bytes(file.read(1)) & _AVI_HAS_INDEX
    if is_index_lost and stream.frames <= MAX_FRAMES:  # Otherwise the header is only a hint.
        found, listed = int(packets.dts[-1]) + 1, stream.frames
    if found < listed:
        raise damaged(path, f"{listed - found} of its {listed} frames are missing")


def _check_fragments(path: str, file: BinaryIO) -> None:
    """A fragmented MP4 lists its frames as it goes, so a broken box hides all after it."""
    size, end, is_fragmented = os.path.getsize(path), 0, False
    for name, _, stop in boxes(file, 0, size):
        end, is_fragmented = stop, is_fragmented or name == b"moof"
    file.seek(end + 4)
    if is_fragmented and end + 8 < size and not file.read(4).isalnum():
        _check_rest_is_empty(path, file, end)


def _mapped(file: BinaryIO) -> mmap.mmap:
    return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _check_mpeg(path: str, file: BinaryIO, is_transport: bool, gaps: np.ndarray) -> None:
    """A few stray bytes with no gap in time are a join. More of them have replaced frames."""
    with _mapped(file) as data:
        size, breaks = len(data), list(mpeg_breaks(data, is_transport))
    for start, stop in breaks:
        is_long = stop - start > _STRAY_BYTES
        is_inside = start > 0 and stop < size
        if (is_long and stop < size) or (is_inside and gaps.any()):
            raise broken_at(path, start)
        if is_long:  # Cameras that reserve space leave zeros, or older data, after a stream.
            _warn(path, f"the last {1 - start / size:.0%} of the file is empty or unreadable")
        elif is_inside:
            _warn(path, f"the recording breaks off at byte {start:,}")


def _check_rest_is_empty(path: str, file: BinaryIO, start: int) -> None:
    """Cameras that reserve space for a stream leave zeros after it."""
    file.seek(start)
    while chunk := file.read(_CHUNK_BYTES):
        if chunk.strip(b"\0"):
            raise broken_at(path, start)
    _warn(path, f"the last {1 - start / file.tell():.0%} of the file is empty")


def _check_gaps(
    path: str, container: InputContainer, stream: VideoStream, packets: Packets
) -> None:
    """A gap in time is a loss if the demuxer complains, and otherwise a variable rate."""
    end = (container.start_time or 0) + (container.duration or 0)
    stamps = packets.dts[~np.isnan(packets.dts)] * float(stream.time_base or 0)
    steps = np.diff(stamps, append=end / av.time_base)
    if len(steps) < 2 or steps.max() < _GAP_STEPS * np.median(steps):
        return
    with _ffmpeg_log() as log, open_stream(path) as (container, stream):
        # Warnings about a header are harmless, but MXF has no variable rate to explain a gap.
        if container.format.name != "mxf":
            log[:] = [entry for entry in log if entry[0] <= av.logging.ERROR]
        for _ in read_packets(container, stream):
            pass
        if any(source == container.format.name for _, source, _ in log):
            raise damaged(path, f"data is missing near frame {steps.argmax()}")


@contextmanager
def _ffmpeg_log() -> Iterator[list[tuple[int, str, str]]]:
    """Collect this thread's warnings. The settings are the whole process's, so put them back."""
    with _LOG_LOCK, av.logging.Capture() as log:
        level, skips_repeats = av.logging.get_level(), av.logging.get_skip_repeated()
        av.logging.set_level(av.logging.WARNING)
        av.logging.set_skip_repeated(False)
        try:
            yield log
        finally:
            av.logging.set_level(level)
            av.logging.set_skip_repeated(skips_repeats)
