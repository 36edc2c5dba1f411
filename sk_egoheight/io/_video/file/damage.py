"""Noticing a half-copied file, or data lost inside one. FFmpeg plays both without complaint."""

import mmap
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import BinaryIO

import av
import numpy as np

from sk_egoheight.io._video.errors import VideoError, broken_at, damaged
from sk_egoheight.io._video.file.clock import CLOCK_JUMP
from sk_egoheight.io._video.file.container import VideoFile, open_video
from sk_egoheight.io._video.file.scan import Scan
from sk_egoheight.io._video.file.structure import (
    asf_break,
    boxes,
    declared_size,
    elements,
    mpeg_breaks,
)
from sk_egoheight.io._video.images import check_not_heif
from sk_egoheight.io._video.limits import MAX_FRAMES

_MISSING_SECONDS = 0.5  # Sound may outlast the picture by less.
_ZEROED_TAIL_BYTES = 512  # No index or packet ends with a whole sector of zeros.
_ZEROS = bytes(256)  # H.264 and HEVC escape their zeros, so no picture holds this many.
_STRAY_BYTES = 4096  # A cut packet, or a recorder's trailer, is shorter than this.
_CHUNK_BYTES = 2**22
_PARSER_DELAY = 2  # packets by which the report of a break can come before the break
_GAP_STEPS = 1.5  # usual steps between timestamps, beyond which a frame may be missing
_AVI_FLAGS_OFFSET, _AVI_HAS_INDEX = 44, 0x10
_LOG_LOCK = Lock()


def check_complete(path: str) -> None:
    """Compare the file's size with the size that its container declares."""
    size = os.path.getsize(path)
    if size == 0:
        raise VideoError(f"{path}: the file is empty")
    check_not_heif(path)
    with open(path, "rb") as file:
        declared = declared_size(file, size)
    if declared > size:
        raise VideoError(
            f"{path}: the file is truncated: {1 - size / declared:.0%} of it is missing "
            f"({declared - size:,} of {declared:,} bytes)"
        )


def listed_packets(video: VideoFile) -> int:
    """The packets in an AVI's own index. Ask before reading, which adds to it."""
    return sum(e.size > 0 for e in video.stream.index_entries) if video.format == "avi" else 0


def check_no_loss(scan: Scan, listed: int) -> None:
    """Check each format by what it offers. `listed` comes from `listed_packets`."""
    video = scan.file
    with open(video.path, "rb") as file:
        match video.format:
            case "avi":
                _check_count(file, scan, listed)
            case "matroska":
                for _ in elements(file):
                    pass
            case "mov":
                _check_fragments(file)
            case "mpegts" | "mpeg":
                _check_mpeg(file, scan)
            case "asf":
                with _mapped(file) as data:
                    if position := asf_break(data):
                        raise broken_at(video.path, position)
                _check_log(scan)
            case "h264" | "hevc":
                with _mapped(file) as data:
                    if (start := data.find(_ZEROS)) >= 0:  # Some cameras pad their frames.
                        _warn(video.path, f"zeros from byte {start:,} may stand for lost frames")
            case "flv" | "mxf" | "nut" | "ogg":
                _check_log(scan)
        _check_flags(scan)
        if not video.is_open_ended:
            _check_ends(file, scan)


def _warn(path: str, cause: str) -> None:
    warnings.warn(f"{path}: {cause}", stacklevel=1)


def _mapped(file: BinaryIO) -> mmap.mmap:
    return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _gaps(scan: Scan) -> np.ndarray:
    """Mark the steps between timestamps that skip a frame, yet are too short for a join."""
    steps = np.diff(scan.dts) * scan.file.tick
    usual = np.median(steps[steps > 0]) if (steps > 0).any() else np.inf
    return (steps > _GAP_STEPS * usual) & (steps < CLOCK_JUMP)


def _check_flags(scan: Scan) -> None:
    """The demuxer flags a loss, but also the place where a recording ends or the next begins."""
    is_gap = _gaps(scan)
    for number in np.flatnonzero(scan.is_corrupt[:-_PARSER_DELAY]):
        near = slice(number, number + _PARSER_DELAY)
        if is_gap[near].any() or not scan.is_key[1:][near].any():
            raise damaged(scan.file.path, f"data is missing near frame {number}")
    if scan.is_corrupt.any():
        _warn(scan.file.path, f"the recording breaks off near frame {scan.is_corrupt.argmax()}")


def _check_ends(file: BinaryIO, scan: Scan) -> None:
    """Catch a start with no key frame, and a copy that reserved its whole size and then stopped."""
    if lost := np.count_nonzero((scan.shows_picture * ~scan.is_hidden)[: scan.start]):
        _warn(file.name, f"{lost} frames before the first key frame are left out")
    stamps = np.fmax(scan.pts, scan.dts) * scan.file.tick
    declared = (scan.file.container.duration or 0) / av.time_base
    missing = declared - (np.fmax.reduce(stamps) - np.fmin.reduce(stamps))
    file.seek(max(0, os.path.getsize(file.name) - _ZEROED_TAIL_BYTES))
    if missing > _MISSING_SECONDS and not any(file.read()):
        raise VideoError(
            f"{file.name}: the file is truncated: {missing:.1f} s of {declared:.1f} s are missing"
        )


def _check_count(file: BinaryIO, scan: Scan, listed: int) -> None:
    """AVI counts frames for a clock, so a loss leaves no gap and makes all after it early."""
    found, in_header = len(scan.size), scan.file.stream.frames
    file.seek(_AVI_FLAGS_OFFSET)
    is_index_lost = found > listed and int.from_bytes(file.read(1)) & _AVI_HAS_INDEX
    if is_index_lost and in_header <= MAX_FRAMES:  # Otherwise the header is only a hint.
        found, listed = int(scan.dts[-1]) + 1, in_header
    if found < listed:
        raise damaged(file.name, f"{listed - found} of its {listed} frames are missing")


def _check_fragments(file: BinaryIO) -> None:
    """A fragmented MP4 lists its frames as it goes, so a broken box hides all after it."""
    size, stops = os.path.getsize(file.name), {name: stop for name, _, stop in boxes(file)}
    end = file.seek(max(stops.values(), default=0))
    if b"moof" in stops and end + 8 < size and not file.read(8)[4:].isalnum():
        file.seek(end)
        while chunk := file.read(_CHUNK_BYTES):
            if chunk.strip(b"\0"):  # Cameras that reserve space leave only zeros.
                raise broken_at(file.name, end)
        _warn(file.name, f"the last {1 - end / size:.0%} of the file is empty")


def _check_mpeg(file: BinaryIO, scan: Scan) -> None:
    """A few stray bytes with no gap in time are a join. More of them have replaced frames."""
    with _mapped(file) as data:
        size, breaks = len(data), list(mpeg_breaks(data, scan.file.format == "mpegts"))
    has_gap = _gaps(scan).any()
    for start, stop in breaks:
        is_long = stop - start > _STRAY_BYTES
        is_inside = start > 0 and stop < size
        if (is_long and stop < size) or (is_inside and has_gap):
            raise broken_at(file.name, start)
        if is_long:  # Cameras that reserve space leave zeros, or older data, after a stream.
            _warn(file.name, f"the last {1 - start / size:.0%} of the file is empty or unreadable")
        elif is_inside:
            _warn(file.name, f"the recording breaks off at byte {start:,}")


def _check_log(scan: Scan) -> None:
    """A gap in time is a loss if the demuxer complains, and otherwise a variable rate."""
    container = scan.file.container
    end = ((container.start_time or 0) + (container.duration or 0)) / av.time_base
    steps = np.diff(scan.dts[~np.isnan(scan.dts)] * scan.file.tick, append=end)
    if len(steps) < 2 or steps.max() < _GAP_STEPS * np.median(steps):
        return
    with _ffmpeg_log() as log, open_video(scan.file.path) as video:
        # Warnings about a header are harmless, but MXF has no variable rate to explain a gap.
        if video.format != "mxf":
            log[:] = [entry for entry in log if entry[0] <= av.logging.ERROR]
        for _ in video.packets():
            pass
        if any(source == video.format for _, source, _ in log):
            raise damaged(video.path, f"data is missing near frame {steps.argmax()}")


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
